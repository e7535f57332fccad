"""Asset folders: objects that were scanned or imported. A task uses one through `load_asset`."""

from cpgen_isaac.assets.folder import load_asset

__all__ = ["load_asset"]
