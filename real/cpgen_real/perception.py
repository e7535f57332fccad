"""From the cameras' frames to the images that a policy sees."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from cpgen_isaac.dataset.layout import IMAGES, image_names
from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry import pose
from cpgen_isaac.policy.info import PolicyInfo
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.task.task import Task
from cpgen_real.camera.crop import Crop
from cpgen_real.camera.frame import Frame
from cpgen_real.camera.observer import Observer, stored_depth
from cpgen_real.camera.posture import Posture
from cpgen_real.camera.registration import Registration
from cpgen_real.labels.labeller import Labeller, Pointer
from cpgen_real.likeness import Measures, TrainingRange, measure, shortfalls
from cpgen_real.masks.clicks import ask_clicks, ask_objects
from cpgen_real.masks.fast import ColourMask
from cpgen_real.masks.sam import sam_masks
from cpgen_real.rig import Rig
from cpgen_real.servo import Measurement

_LABELS = ("front_labels", "front_fine_labels", "wrist_labels")
_FINE_DEPTH = "front_fine_depth"
_KINDS = ("_depth", "_mask", "_labels", "_rgb")  # How the name of an image ends.


def more_images(info: PolicyInfo) -> tuple[str, ...]:
    """What a policy reads besides the images of its `obs`."""
    names = dict.fromkeys((*info.inputs, *info.more_images))
    return tuple(name for name in names if name.endswith(_KINDS) and name not in IMAGES[info.shown])


class Sample(NamedTuple):
    """Both cameras' frames, and the robot as it was when the wrist camera's was taken."""

    frames: Mapping[str, Frame]
    reading: Measurement
    at_front: Measurement | None = None  # When the front camera's was, if that is another time.


def sample_at_rest(rig: Rig) -> Sample:
    return Sample(rig.frames(), Measurement(rig.clock.now(), rig.arm.read(), rig.gripper.width))


class Perception:
    """The images of `obs`, and `more` by their names in a dataset. Labels are of `objects`, in a task's order.

    If `masks` is sam, SAM makes the labels if there are any. Otherwise it takes over the masks at the first `prompt`.
    The front images are as the camera of `trained_in` would see them, wherever the real one turns out to be.
    """

    def __init__(
        self,
        rig: Rig,
        obs: str,
        masks: str = "fast",
        device: str = "cpu",
        more: Sequence[str] = (),
        objects: Sequence[str] = (),
        point: Pointer = ask_objects,
        trained_in: Cell | None = None,
        optional: Sequence[str] = (),
    ) -> None:
        self.cell = cell = _with_front_of(rig.cell, trained_in or rig.cell)
        lenses = {name: camera.lens for name, camera in rig.cameras.items()}
        offered = [name for name in (_FINE_DEPTH, *_LABELS) if name in image_names(cell, "depth_seg")]
        if lacking := [name for name in more if name not in offered]:
            raise UserError(
                f"the policy reads {', '.join(lacking)}, and the robot gives only {', '.join([*IMAGES[obs], *offered])}"
            )
        self._rig, self._more, self._point = rig, more, point
        labelled = any(name in _LABELS for name in more)
        fine = labelled or _FINE_DEPTH in more
        self.observe, self.registration = Observer(cell, obs, lenses), Registration(rig.cell, lenses["front"], fine)
        self._fine = Crop("front", lenses["front"], (fine and cell.cameras.fine("front")) or cell.cameras.front)
        trackers = sam_masks(device) if masks == "sam" and (labelled or obs == "depth_seg") else {}
        self._crops = {"front": self._fine, "wrist": Crop("wrist", lenses["wrist"], cell.cameras.wrist)}
        self.labeller = Labeller(cell, self._crops, objects, trackers.get("front"), optional) if labelled else None
        self._trackers = {} if labelled else trackers
        self.trained_on: TrainingRange | None = None

    @classmethod
    def for_policy(
        cls, rig: Rig, info: PolicyInfo, task: Task | None, masks: str, device: str, point: Pointer = ask_objects
    ) -> Self:
        """Without a `task`, the objects are the checkpoint's, and nothing is known of how they looked in training."""
        card, objects = info.card, list(task.objects) if task else []
        if card and not task:
            objects = [name for name, _ in card.sources[0].objects]
        trained_in = card.cell if card else None
        optional = task.distractors.among if task and task.distractors else ()
        perception = cls(rig, info.shown, masks, device, more_images(info), objects, point, trained_in, optional)
        if task and perception.labeller:
            stored = card.sources[0].settings.get("scale_ranges", {}) if card else {}
            ranges = {name: tuple(stored.get(name, own)) for name, own in task.scale_ranges.items()}
            perception.trained_on = TrainingRange(replace(task, cell=perception.cell, scale_ranges=ranges))
        return perception

    def __call__(
        self, frames: Mapping[str, Frame], reading: Measurement, at_front: Measurement | None = None
    ) -> dict[str, np.ndarray]:
        """The images (H, W, C) of a `Sample`, as a dataset stores them."""
        arms = {"front": self._posture(at_front or reading), "wrist": self._posture(reading)}
        self.registration.update(frames["front"], arms["front"], (at_front or reading).arm.speed)
        self._aim(frames["front"])
        images = self.observe(frames)
        if _FINE_DEPTH in self._more:
            images[_FINE_DEPTH] = stored_depth(frames["front"], self._fine)
        if self.labeller:
            labels, camera = self.labeller(frames, arms), self.cell.cameras.front
            coarse = cv2.resize(labels["front"], (camera.width, camera.height), interpolation=cv2.INTER_NEAREST_EXACT)
            drawn = dict(zip(_LABELS, (coarse, labels["front"], labels["wrist"]), strict=True))
            images |= {name: drawn[name][..., None] for name in self._more if name in drawn}
        return images

    def prompt(self) -> list[str]:
        """Look at the table before a trial, with the operator's help if need be. Returns any warnings.

        Raises `Unclear` if the objects must be set out or pointed at again.
        """
        for name, tracker in self._trackers.items():
            frame = self._rig.cameras[name].latest()
            tracker.prompt(frame, ask_clicks(name, frame.colour))
            self.observe.masks[name] = tracker
        return self.start(sample_at_rest(self._rig))

    def start(self, sample: Sample) -> list[str]:
        """Find the front camera, and then the objects. It returns and raises as `prompt` does."""
        frames, arm = sample.frames, self._register(sample)
        warnings = [problem] if (problem := self.registration.problem) else []
        if self.labeller:
            warnings += self.labeller.start(frames, arm, self._point)
            warnings += self.differences(self.measure(sample)[1])
        return warnings

    def measure(self, sample: Sample) -> tuple[dict[str, np.ndarray], dict[str, Measures]]:
        """Each camera's labels (H, W) with the robot at rest, and what the front camera has of each object."""
        assert self.labeller
        labels = self.labeller(sample.frames, dict.fromkeys(sample.frames, self._posture(sample.reading)))
        seen = self._fine.depth(sample.frames["front"]), self.labeller.space, self.cell
        return labels, {name: measure(labels["front"] == label, *seen) for label, name in self.labeller.names.items()}

    def differences(self, found: Mapping[str, Measures]) -> list[str]:
        """A sentence for each way in which the objects are unlike those that the policy was trained on."""
        return self.trained_on.differences(found) if self.trained_on else shortfalls(found)

    def colours(self, frames: Mapping[str, Frame]) -> dict[str, np.ndarray]:
        """Each camera's picture (H, W, 3), cropped as its labels are."""
        return {name: crop.nearest(frames[name].colour) for name, crop in self._crops.items()}

    def table_is_empty(self) -> bool:
        """It finds the front camera too. Without labels, the table is taken to be empty."""
        sample = sample_at_rest(self._rig)
        arm = self._register(sample)
        return not self.labeller or self.labeller.table_is_empty(sample.frames, arm)

    def _register(self, sample: Sample) -> Posture:
        arm = self._posture(sample.reading)
        self.registration.start(sample.frames["front"], arm)
        self._aim(sample.frames["front"])
        if isinstance(mask := self.observe.masks["wrist"], ColourMask):
            mask.adapt(sample.frames["wrist"])
        return arm

    def _posture(self, reading: Measurement) -> Posture:
        return Posture(self.cell, reading.arm.joints, reading.width)

    def _aim(self, frame: Frame) -> None:
        T_device_view = pose.relative(self.registration.T_base_camera, self.cell.cameras.front.pose)
        for crop in (self._fine, self.observe.crops["front"]):
            crop.aim(frame, T_device_view)


def _with_front_of(cell: Cell, other: Cell) -> Cell:
    placed = other.cameras.front.model_dump(include={"position", "orientation"})
    cameras = cell.cameras.model_copy(update={"front": cell.cameras.front.model_copy(update=placed)})
    return cell.model_copy(update={"cameras": cameras})
