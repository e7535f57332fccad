"""`isaaclab.sh -p scripts/record_twin.py --output_dir ...` does what `cpgen twin record --output_dir ...` does."""

import sys

from cpgen_isaac.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["twin", "record", *sys.argv[1:]]))
