"""The cell file's `robot` key: how to reach the real arm, and the limits on its motion."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from cpgen_isaac.schema import Schema


class Robot(Schema):
    address: Annotated[str, Field(pattern=r"^[\w.-]+$")] | None = None  # Of the control box. There is no default.
    max_speed: Annotated[float, Field(gt=0, le=1)] = 0.6  # m/s. A faster command is slowed to this.
    max_turn_rate: Annotated[float, Field(gt=0, le=2.5)] = 2.0  # rad/s
    max_step: Annotated[float, Field(gt=0, le=0.3)] = 0.1  # m from one action to the next. A longer one stops the arm.
    max_turn_step: Annotated[float, Field(gt=0, le=1.6)] = 0.8  # rad
    max_force: Annotated[float, Field(gt=0, le=80)] = 35.0  # N, the most that the controller's spring pulls with.
    stop_force: Annotated[float, Field(gt=0, le=100)] = 60.0  # N, measured at the tool, which stops the arm.
    stiffness: Annotated[float, Field(ge=200, le=3000)] = 2000.0  # N/m
    turn_stiffness: Annotated[float, Field(ge=10, le=150)] = 80.0  # Nm/rad

    @model_validator(mode="after")
    def _can_push(self) -> Self:
        if self.stop_force <= self.max_force:
            raise ValueError(f"`stop_force` must be above `max_force`, which is {self.max_force:g} N")
        return self
