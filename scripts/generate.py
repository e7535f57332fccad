"""`isaaclab.sh -p scripts/generate.py --task ...` does what `cpgen generate --task ...` does."""

import sys

from cpgen_isaac.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["generate", *sys.argv[1:]]))
