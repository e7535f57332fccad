"""Both cameras' labels through a run: learning the objects, finding them before each trial, and following them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import cv2
import numpy as np

from cpgen_isaac.dataset.layout import BACKGROUND, FIRST_OBJECT, ROBOT
from cpgen_isaac.errors import UserError
from cpgen_isaac.raster.scene_meshes import robot_mesh
from cpgen_isaac.robot.cell import Cell
from cpgen_real.camera.crop import Crop
from cpgen_real.camera.frame import Frame
from cpgen_real.camera.posture import Posture
from cpgen_real.labels.balls import NO_BALLS
from cpgen_real.labels.foreground import FrontPicture, Pixels
from cpgen_real.labels.front import label_front
from cpgen_real.labels.palette import MOST_OBJECTS, Palette
from cpgen_real.labels.roster import Roster
from cpgen_real.labels.silhouette import AS_REGISTERED, Silhouette
from cpgen_real.labels.space import FrontSpace
from cpgen_real.labels.things import Things, Unclear
from cpgen_real.labels.tracks import Track
from cpgen_real.labels.wrist import WristLabels
from cpgen_real.masks.clicks import Click, click_on
from cpgen_real.masks.sam import SamMask

# From the front camera's picture (H, W, 3) and the objects' names to the clicks on each.
Pointer = Callable[[np.ndarray, Sequence[str]], list[list[Click]]]

_MOST_GAIN = 1.6  # A table whose colour has changed by more is another table, and not in another light.
_CLICK_SLACK = 3  # Pixels of the labelled image, by which a click may miss.


class Labeller:
    """Call `start` before each trial. Until then, no object is labelled. With `sam`, that labels the front camera.

    `crops` give the images that are labelled: the front camera's finest, and the wrist camera's. The `optional` objects
    may be left out of a trial, once they have been pointed at.
    """

    def __init__(
        self,
        cell: Cell,
        crops: Mapping[str, Crop],
        objects: Sequence[str],
        sam: SamMask | None = None,
        optional: Sequence[str] = (),
    ) -> None:
        if not objects:
            raise UserError("the policy reads objects' labels, and nothing says what the objects are. Give --task")
        if len(objects) > MOST_OBJECTS:
            raise UserError(f"{MOST_OBJECTS} objects can be labelled at most, and the task has {len(objects)}")
        self.names, self.crops, self._sam = dict(enumerate(objects, FIRST_OBJECT)), crops, sam
        self.space = FrontSpace(cell, cell.cameras.fine("front") or cell.cameras.front)
        self._mesh, self._palette = robot_mesh(cell, "cpu"), Palette()
        self._wrist = WristLabels(cell, self._mesh)
        self._roster, self._table_like = Roster(self.names, cell.table, self._palette, optional), set[int]()
        self._tracks: dict[int, Track] = {}
        self._first_table: np.ndarray | None = None  # Its colour when the objects were first looked for.
        self._gains = np.ones(3)

    def __call__(self, frames: Mapping[str, Frame], arms: Mapping[str, Posture]) -> dict[str, np.ndarray]:
        """Each camera's labels (H, W). `arms` have the robot as it was when each camera's frame was taken."""
        arm = arms["front"]
        picture, colour = self._picture(frames, arm), self.crops["wrist"].nearest(frames["wrist"].colour)
        if not self._tracks:
            return {"front": np.zeros(picture.depth.shape, np.uint8), "wrist": np.zeros(colour.shape[:2], np.uint8)}
        front, tracks = self._label_front(frames["front"], picture, arm), list(self._tracks.values())
        wrist = self._wrist(colour, arms["wrist"], picture, self._palette, tracks, self._table_like)
        return {"front": front, "wrist": wrist}

    def not_held(self) -> np.ndarray:
        """Balls (N, 5) that fill all that was last seen on the table, but for what the fingers have closed on."""
        return np.vstack([NO_BALLS, *(track.unless_held for track in self._tracks.values())])

    def table_is_empty(self, frames: Mapping[str, Frame], arm: Posture) -> bool:
        _, things = self._survey(frames, arm)
        return not any(map(self._roster.stands, things.separate))

    def start(self, frames: Mapping[str, Frame], arm: Posture, point: Pointer) -> list[str]:
        """Find the objects, wherever they have been put. `point` is called only if there is no other way to know them.

        Returns any warnings, and raises `Unclear` if they cannot be made out.
        """
        roster, self._tracks = self._roster, {}
        picture, things = self._survey(frames, arm)
        if self._sam:
            found = self._find_by_sam(self._sam, frames["front"], picture, things, point)
        elif (recognised := roster.recognise(picture, things)) is not None:
            found = recognised
        elif not things.separate:
            raise Unclear("the front camera sees nothing on the table")
        else:
            clicks = point(frames["front"].colour, list(self.names.values()))
            roster.flat = self._flat_colours(clicks, picture)
            things = roster.survey(picture)
            found = self._pointed_at(clicks, things)
            roster.learn(picture, found)

        self._park(roster.share_out(things, found), arm)
        labels = self._label_front(frames["front"], picture, arm)
        self._park({label: _measured(picture, labels == label) for label in self.names}, arm)
        self._table_like = roster.table_like
        self._wrist.start()
        return list(roster.warnings)

    def _park(self, seen: Mapping[int, Pixels], arm: Posture) -> None:
        self._tracks |= {label: Track(label, pixels, self.space, self._palette, arm) for label, pixels in seen.items()}

    def _label_front(self, frame: Frame, picture: FrontPicture, arm: Posture) -> np.ndarray:
        picture.learn_robot(self._palette)
        picture.learn_shadows(self._palette)
        if not self._sam:
            return label_front(picture, self._palette, list(self._tracks.values()), arm)
        labels = self._by_sam(self._sam, frame, picture)
        for label in self.names:
            self._tracks[label].move_on(arm, labels == BACKGROUND, labels == ROBOT)
            self._tracks[label].see(_measured(picture, labels == label))
        return labels

    def _picture(self, frames: Mapping[str, Frame], arm: Posture) -> FrontPicture:
        frame, crop, space = frames["front"], self.crops["front"], self.space
        depth = crop.depth(frame)
        robot = Silhouette(self._mesh, arm, space.lens, space.T_base_camera, depth, AS_REGISTERED)
        return FrontPicture(space, cv2.transform(crop.nearest(frame.colour), np.diag(self._gains)), depth, robot)

    def _survey(self, frames: Mapping[str, Frame], arm: Posture) -> tuple[FrontPicture, Things]:
        """The image's colours are first scaled so that the table has those that it had at first, in any light."""
        self._gains = np.ones(3)
        picture = self._picture(frames, arm)
        if (bare := picture.bare_table).any():
            table = np.median(picture.colour[bare], 0) + 1
            self._first_table = table if self._first_table is None else self._first_table
            if np.abs(np.log(self._first_table / table)).max() < np.log(_MOST_GAIN):
                self._gains = self._first_table / table
                picture = self._picture(frames, arm)
        return picture, self._roster.survey(picture)

    def _flat_colours(self, clicks: Sequence[Sequence[Click]], picture: FrontPicture) -> np.ndarray:
        places = [self.crops["front"].place(click.x, click.y) for each in clicks for click in each if click.inside]
        pixels = [int(at @ (1, self.space.lens.width)) for at in places if at is not None]
        return picture.bins.take(np.array([pixel for pixel in pixels if picture.lies_flat(pixel)], int))

    def _pointed_at(self, clicks: Sequence[Sequence[Click]], things: Things) -> dict[int, Pixels]:
        rows, others = {name: list[int]() for name in self.names.values()}, list[int]()
        places = self.space.lens.grid.reshape(-1, 2)[things.pixels.indices]
        for name, click in ((name, click) for name, each in zip(rows, clicks, strict=True) for click in each):
            at = self.crops["front"].place(click.x, click.y)
            misses = np.empty(0) if at is None else np.linalg.norm(places - at, axis=1)
            if misses.min(initial=np.inf) <= _CLICK_SLACK:
                (rows[name] if click.inside else others).append(int(misses.argmin()))
            elif click.inside:
                raise Unclear(
                    f"the {name} cannot be made out at {click.x},{click.y}. It must be in the workspace and in the "
                    "policy's view, clear of the robot, and opaque. Click on a part whose colour is not the table's"
                )
        return dict(zip(self.names, things.pointed_at(rows, others), strict=True))

    def _find_by_sam(
        self, sam: SamMask, frame: Frame, picture: FrontPicture, things: Things, point: Pointer
    ) -> dict[int, Pixels]:
        """SAM loses what is moved between trials, so it starts each anew, from where the colours put the objects."""
        try:
            found = self._roster.recognise(picture, things) or {}
        except Unclear:
            found = {}
        if len(found) == len(self.names):
            sam.prompt(frame, [self._clicks_on(found[label]) for label in self.names])
        else:
            clicks = point(frame.colour, list(self.names.values()))
            with suppress(Unclear):  # SAM may still make out what depth and colour cannot.
                found = self._pointed_at(clicks, things)
                clicks = [own + self._clicks_on(found[label]) for label, own in zip(self.names, clicks, strict=True)]
            sam.prompt(frame, clicks)
        labels = self._by_sam(sam, frame, picture)
        found = {label: _measured(picture, labels == label) for label in self.names}
        self._roster.learn(picture, found)
        return found

    def _clicks_on(self, thing: Pixels) -> list[Click]:
        """In the widest part of its upper half, and of its lower. Given one click, SAM may take only one face."""
        mask = thing.mask(self.space.shape).astype(bool)
        upper = np.arange(len(mask))[:, None] <= np.median(mask.nonzero()[0])
        halves = [half for half in (mask & upper, mask & ~upper) if half.any()]
        return [Click(*self.crops["front"].source(*click_on(half)[:2])) for half in halves]

    def _by_sam(self, sam: SamMask, frame: Frame, picture: FrontPicture) -> np.ndarray:
        numbers = self.crops["front"].nearest(sam.numbers(frame))
        return np.where(numbers > 0, numbers + (FIRST_OBJECT - 1), picture.silhouette.drawn * ROBOT).astype(np.uint8)


def _measured(picture: FrontPicture, mask: np.ndarray) -> Pixels:
    return picture.pixels(mask, mask & picture.inside)
