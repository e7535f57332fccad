"""Make assets of real objects: scan them with a RealSense, or import their meshes."""

COMMANDS = ("board", "record", "build", "import", "update", "sample")
