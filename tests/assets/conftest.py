"""A process holds one build at a time, so a fixture that yields one has the scope of a class."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent))  # For sim_helpers.
