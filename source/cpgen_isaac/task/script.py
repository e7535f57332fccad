"""The arm that a task's `script` drives once through the task, to record its scripted source demo."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel


def pointing_down(position: ArrayLike, yaw: float = 0.0, tilt: float = 0.0) -> np.ndarray:
    """A tool pose that points along -z, its fingers closing along y; tilted about y, then turned about z (degrees)."""
    return pose.from_rpy(position, np.pi, np.radians(tilt), np.radians(yaw))


class Script(ABC):
    """The arm that a task's `script` drives. Each move is a straight line, and nothing is planned.

    Poses are (7,) arrays in the robot's base frame, lengths are in metres, and speeds are in m/s. A `mark` is a label:
    the recorder prints the step at which the move that carries it ends.
    """

    models: Mapping[str, ObjectModel]  # As shaped in the source scene.
    tool: np.ndarray  # The last pose commanded.
    gripper = 1.0  # The last command: +1 open, -1 closed.
    _held: str | None = None

    @abstractmethod
    def move(self, T_base_tool: np.ndarray, speed: float = 0.15, mark: str = "") -> None:
        """Move straight to a pose, and bring the fingers to `gripper`."""

    @abstractmethod
    def at(self, name: str, T_object_frame: np.ndarray) -> np.ndarray:
        """A pose given in the frame that an object has now."""

    @abstractmethod
    def wait(self, seconds: float, mark: str = "") -> None:
        """Keep still."""

    def shift(self, offset: ArrayLike) -> None:
        """Move by `offset` (3,) along the base's axes, without turning."""
        self.move(pose.compose(pose.make(offset), self.tool))

    def back_off(self, distance: float, mark: str = "") -> None:
        """Move back along the tool's own axis."""
        self.move(pose.compose(self.tool, pose.make((0, 0, -distance))), mark=mark)

    def carry(self, T_base_object: np.ndarray, speed: float = 0.15, mark: str = "") -> None:
        """Move so that the object named in `close` or `pick` comes to a pose."""
        assert self._held, "carry needs an object in the hand"
        self.move(
            pose.compose(T_base_object, pose.relative(self.at(self._held, pose.IDENTITY), self.tool)), speed, mark
        )

    def close(self, held: str | None = None) -> None:
        """Close the fingers. Name the object that they then hold, if it is to be carried."""
        self._held, self.gripper = held, -1.0
        self.move(self.tool)

    def open(self, command: float = 1.0) -> None:
        """Open the fingers: fully at 1, and less at a lower command."""
        self._held, self.gripper = None, command
        self.move(self.tool)

    def approach(self, T_base_tool: np.ndarray, distance: float = 0.06, mark: str = "") -> None:
        """Come to a pose along the tool's axis. `mark` is where that begins."""
        self.move(pose.compose(T_base_tool, pose.make((0, 0, -distance))), mark=mark)
        self.move(T_base_tool)

    def pick(self, name: str, T_base_tool: np.ndarray, distance: float = 0.06, lift: float = 0.05) -> None:
        """A whole grasp skill: approach, close and lift."""
        self.approach(T_base_tool, distance, mark=f"grasp {name} starts")
        self.close(name)
        self.move(pose.compose(pose.make((0, 0, lift)), self.tool), mark=f"grasp {name} ends")

    def place(
        self, T_base_object: np.ndarray, height: float = 0.04, retreat: float = 0.06, opening: float = 1.0
    ) -> None:
        """A whole placing skill: lower the held object from above, open and back off."""
        name = self._held
        self.carry(pose.compose(pose.make((0, 0, height)), T_base_object), mark=f"place {name} starts")
        self.carry(T_base_object, speed=0.1)
        self.open(opening)
        self.back_off(retreat, mark=f"place {name} ends")
