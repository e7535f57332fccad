"""Scanning an object that stands on the ChArUco board: recording views of it, and fusing them."""
