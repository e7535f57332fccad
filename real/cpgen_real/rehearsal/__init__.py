"""A stand-in for the hardware, behind the real client libraries: franky-sim, MuJoCo and RealSense's software device."""

import os

os.environ.setdefault("MUJOCO_GL", "egl")  # MuJoCo reads it on import. EGL needs no display.
