"""The real Franka and its RealSense cameras, and recording digital twins. Nothing here imports Isaac Lab."""
