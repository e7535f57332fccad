"""`python scripts/real_eval.py --checkpoint ...` does what `cpgen real evaluate --checkpoint ...` does."""

import sys

from cpgen_isaac.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["real", "evaluate", *sys.argv[1:]]))
