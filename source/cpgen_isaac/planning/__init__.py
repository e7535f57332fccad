"""Collision checking, motion planning and timing."""
