"""Check, calibrate and drive a real Franka with RealSense cameras."""

COMMANDS = ("check", "calibrate", "replay", "evaluate")
