"""The keypoint solver (Eq. 2)."""
