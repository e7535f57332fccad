"""CoACD as a program: pickled arguments in, pickled vertices of the parts out.

It has a process of its own because it ends the process on a mesh that it cannot cut, does not stop for Ctrl-C, and
breaks a later import of Open3D.
"""

import os
import pickle
import sys

if __name__ == "__main__":
    import coacd

    with os.fdopen(os.dup(1), "wb") as results:
        os.dup2(2, 1)
        vertices, triangles, options = pickle.load(sys.stdin.buffer)
        coacd.set_log_level("error")
        pickle.dump([part for part, _ in coacd.run_coacd(coacd.Mesh(vertices, triangles), **options)], results)
