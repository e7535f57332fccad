"""A stand-in for the hardware, behind the real client libraries: franky-sim, MuJoCo and RealSense's software device."""

import logging
import os

os.environ.setdefault("MUJOCO_GL", "egl")  # MuJoCo reads it on import. EGL needs no display.
logging.getLogger("OpenGL.acceleratesupport").setLevel(logging.ERROR)  # It warns of an add-on that is not needed.
