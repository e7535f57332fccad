"""`python -m cpgen_isaac` is `cpgen`."""

from cpgen_isaac.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
