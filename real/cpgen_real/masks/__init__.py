"""Masks of the robot and the objects: by depth and colour, or by SAM 2.1."""
