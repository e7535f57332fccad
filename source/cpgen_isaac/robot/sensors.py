"""The cell file's `realsense` key: which devices the cameras are, and their calibration."""

from cpgen_isaac.schema import Schema


class Sensor(Schema):
    serial: str | None = None


class RealSense(Schema):
    front: Sensor = Sensor()
    wrist: Sensor = Sensor()
