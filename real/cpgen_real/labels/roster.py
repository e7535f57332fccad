"""What a run knows of its objects, by which it recognises them before each trial."""

from collections.abc import Collection, Mapping
from itertools import permutations

import numpy as np

from cpgen_isaac.dataset.layout import BACKGROUND, ROBOT
from cpgen_isaac.geometry import pose
from cpgen_isaac.robot.cell import Table
from cpgen_real.labels.foreground import TABLE_LIKE, FrontPicture, Pixels
from cpgen_real.labels.palette import STRAY, Palette, among
from cpgen_real.labels.things import ALIKE, LEAST_PIXELS, Things, Unclear, match, span

_STANDING = 0.005  # m. A thing whose points are this high on average is no mark on the table.
_RIVAL = 0.2  # A thing with this share of the largest one's pixels might be the object instead.
_KNOWN = 0.2  # A thing with under this share of its pixels in the objects' colours is a new one.
_GROWTH, _SLACK = 1.5, 0.03  # An object reaches this many times its span from its middle, and this many metres.
_UNSEEN = 10.0  # m: how far an object that was not found counts as being from a thing that has its colours.
_ALL_THERE = 0.9  # A thing may hold an object if it has the colours of this share of the object's pixels.


class Roster:
    """`names` are the objects', by label. It teaches `palette` their colours, and `learnt` has the pixels it used."""

    def __init__(
        self, names: Mapping[int, str], table: Table, palette: Palette, optional: Collection[str] = ()
    ) -> None:
        self._needed = [label for label, name in names.items() if name not in optional]  # The rest may be absent.
        self.names, self._table, self._palette = names, table, palette
        self.learnt: dict[int, Pixels] = {}
        self.warnings: list[str] = []  # About the latest survey.
        self.flat = np.empty(0, int)  # The colours of the objects that are too flat for depth to show.
        self.stray_points = np.empty((0, 3))
        self._colours: dict[int, np.ndarray] = {}

    @property
    def table_like(self) -> set[int]:
        return {label for label, each in self.learnt.items() if self._palette.share(BACKGROUND, each.bins) > TABLE_LIKE}

    def survey(self, picture: FrontPicture) -> Things:
        """Learn the table and the robot anew, since the light may have changed, and see what else is there."""
        self.warnings = []
        self._palette.forget([ROBOT, STRAY])
        for label, colours in self._colours.items():
            self._palette.learn(label, colours)
        picture.learn_table(self._palette, self.flat)
        picture.learn_robot(self._palette)
        return Things(picture.everything(self._palette))

    def share_out(self, things: Things, found: Mapping[int, Pixels]) -> dict[int, Pixels]:
        """What was `found` of each object, with any pieces of it that lie apart. The label 0 gets all that is none.

        A thing is no object if each of those is elsewhere or has other colours. The colours of such strays are learnt.
        """

        def distance(label: int, thing: Pixels) -> float:
            """Infinite if the thing cannot be part of that object."""
            if label not in found:
                return _UNSEEN if self._shows(label, thing) else np.inf
            apart = float(np.linalg.norm(thing.points.mean(0) - found[label].points.mean(0)))
            reach = _GROWTH * max(span(each[label].points) for each in (found, self.learnt)) + _SLACK
            return apart if apart < reach and self._palette.share(label, thing.bins) > _KNOWN else np.inf

        pixels, labels = things.pixels, [*self.learnt, BACKGROUND]
        owners = np.full(len(pixels), -1)
        for label, each in found.items():
            owners[np.isin(pixels.indices, each.indices)] = label
        for thing in things.separate:
            rows = np.isin(pixels.indices, thing.indices)
            if (owners[rows] < 0).all():
                distances = {label: distance(label, thing) for label in self.learnt}
                nearest = min(distances, key=distances.__getitem__)
                owners[rows] = BACKGROUND if distances[nearest] == np.inf else nearest if nearest in found else -1
        shares = {label: pixels[owners == label] for label in labels}
        self.stray_points = shares[BACKGROUND].points
        self._palette.learn(STRAY, shares[BACKGROUND].bins)
        return shares

    def recognise(self, picture: FrontPicture, things: Things) -> dict[int, Pixels] | None:
        """The objects that stand apart from all else. None if the operator has to point."""
        if len(self.learnt) < len(self.names) > 1:
            return None
        if (matched := match(things.separate, self.learnt, self._palette)) is None:
            return None
        found = {label: things.separate[index] for label, index in matched.items()}
        for (label, learnt), (other, _) in permutations(self.learnt.items(), 2):
            if label in self._needed and label not in found and self._palette.share(other, learnt.bins) > ALIKE:
                raise Unclear(
                    f"the {self.names[label]} has the colour of the {self.names[other]}, and is not in sight by "
                    "itself. Set the two apart, where the front camera sees both"
                )
        lost = [label for label in self._needed if label not in found and not self._shows(label, things.pixels)]
        if len(lost) == 1 and (new := self._newcomer(things)):  # It has been swapped for one of another colour.
            if (label := lost[0]) in self.learnt:
                name = self.names[label]
                self.warnings.append(f"the {name} is not in sight, so a thing of another colour is taken for it")
            self.learn(picture, {label: new})
            found[label] = new
        return self._other_sides(picture, found) if self.learnt else None

    def _shows(self, label: int, pixels: Pixels) -> bool:
        return (self._palette.owners(pixels.bins) >> label & 1).sum() >= LEAST_PIXELS

    def _newcomer(self, things: Things) -> Pixels | None:
        """The one thing that stands on the table, has no object's colours and was no stray before, if there is one."""
        new = [
            thing
            for thing in things.separate
            if self.stands(thing)
            and all(self._palette.share(label, thing.bins) < _KNOWN for label in self.learnt)
            and not (len(self.stray_points) and self._was_stray(thing))
        ]
        return new[0] if new and all(len(thing) < _RIVAL * len(new[0]) for thing in new[1:]) else None

    def stands(self, thing: Pixels) -> bool:
        return bool(pose.apply(pose.inverse(self._table.pose), thing.points)[:, 2].mean() > _STANDING)

    def _was_stray(self, thing: Pixels) -> bool:
        return bool(np.linalg.norm(self.stray_points - thing.points.mean(0), axis=1).min() < span(thing.points) / 2)

    def learn(self, picture: FrontPicture, found: Mapping[int, Pixels]) -> None:
        for label, pixels in found.items():
            if len(pixels) < LEAST_PIXELS:
                raise Unclear(
                    f"the front camera has only {len(pixels)} points of the {self.names[label]}. Set it in plain view"
                )
        for label, pixels in found.items():
            self.learnt[label], self._colours[label] = pixels, picture.own_colours(pixels, self._palette)
            self._palette.learn(label, self._colours[label])

    def _other_sides(self, picture: FrontPicture, found: Mapping[int, Pixels]) -> dict[int, Pixels]:
        """Add, for this trial, the colours that the objects show only now. Returns them less any that they touch."""
        parted = dict(found)
        for label, thing in found.items():
            for other in self._colours.keys() - found.keys():
                if among(self._colours[other], thing.bins).mean() > _ALL_THERE:
                    parted[label] = parted[label][self._palette.owners(parted[label].bins) >> other & 1 == 0]
        parted = {label: thing for label, thing in parted.items() if len(thing)}
        for label, thing in parted.items():
            self._palette.learn(label, np.append(self._colours[label], picture.own_colours(thing, self._palette)))
        return parted
