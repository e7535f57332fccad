"""The cell file's `robot` key: how to reach the real arm, and the limits on its motion."""

from cpgen_isaac.schema import Schema


class Robot(Schema):
    address: str | None = None
