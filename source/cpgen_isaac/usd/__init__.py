"""Object models and the robot as USD. Import this only after the simulator has started."""
