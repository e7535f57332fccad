"""Reading a skill's path as 0.2.0 did, for the datasets that it began. They store a digest of that path."""

import numpy as np

from cpgen_isaac.demo import ends
from cpgen_isaac.demo.constraint import GripperSegment
from cpgen_isaac.demo.motion import SkillMotion
from cpgen_isaac.demo.recording import MOVED, Recording
from cpgen_isaac.demo.waypoints import LEVER, Track
from cpgen_isaac.geometry import pose


class OldRecording(Recording):
    """Every hinge has the same lever, and every link the same least travel."""

    def bounds(self, name: str) -> np.ndarray:
        return self.bodies[name].bounds

    def least_travel(self, link: str) -> float:
        return MOVED

    def _lever(self, link: str) -> float:
        joint = self.bodies[link].link
        return LEVER if joint and joint.kind == "hinge" else 1.0


class OldSkillMotion(SkillMotion):
    """Only the empty hand pushes, all loops are cut out, and the two ends take no account of what is near."""

    def _is_pushed(self) -> bool:
        body = self._recording.bodies[self._skill.reference]
        return body.free and not (body.model.links or self._grips or self._events)

    def _longest_loop(self, segment: GripperSegment) -> float:
        return np.inf

    def _approach_start(self, path: Track, segment: GripperSegment) -> int:
        return ends.approach_start(pose.apply(path.T, self._centre), self._bounds, as_near=0)

    def _departure_stop(self, path: Track, segment: GripperSegment) -> int:
        return ends.departure_stop(self._T_reference_tool[path.places.astype(int), :3])

    def _lift_is_blocked(self, lifted: Track, segment: GripperSegment) -> bool:
        return False

    def _step_off(self, path: Track, segment: GripperSegment) -> np.ndarray:
        return path.T[:0]
