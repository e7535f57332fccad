"""Diffusion Policy: what it sees, its network, training and checkpoints. Nothing here imports Isaac Lab."""
