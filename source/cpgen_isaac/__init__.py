"""CP-Gen for Isaac Lab: from one demonstration, many over new object poses and shapes."""

__version__ = "0.2.0"
