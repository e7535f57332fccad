"""What lies between the finger pads, and which other grasps are like a given one."""

from itertools import product

import numpy as np

from cpgen_isaac.annotation.demo_geometry import DemoGeometry, transform_points
from cpgen_isaac.annotation.symmetries import best_symmetry, keeps_surface, roll_symmetry, upright_axis
from cpgen_isaac.demo.skills import Slack, Symmetry
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.distance_field import DistanceField

_PAD = np.array(list(product((-0.006, 0.0, 0.006), [0.0], (-0.006, 0.0, 0.006))))  # Where rays cross the tool's y = 0.
_SLIDES = np.arange(1, 13) * 0.005  # m
_LEAST_SLIDE = 0.02  # m in all. Less is not worth the search.
_ALONG_AN_AXIS = np.cos(np.radians(15))  # The fingers can slide only along one of the body's own axes.
_SAME_PLACE = 0.015  # m: a half turn that moves the tool less than this is the gripper's own flip.
# Two grasps are alike if, between them, the faces under the pads differ by less than these (m).
_SAME_SLOPE, _SAME_CENTRE = 0.0035, 0.003
_LEAST_WIDTH = 0.004  # m added to a grasp's width, so that the ratio of two thin ones does not blow up.


def faces(field: DistanceField, T_body_tool: np.ndarray, opening: float) -> np.ndarray:
    """Where (..., 9, 2) along the tool's y nine spots on each pad would meet a body, or NaN."""
    across = np.linspace(-opening, opening, 2 * round(opening / 0.001) + 1)
    points = transform_points(T_body_tool, (_PAD[:, None] + np.outer(across, (0, 1, 0))).reshape(-1, 3))
    inside = field.distance(points, 0.001).reshape(*T_body_tool.shape[:-1], len(_PAD), -1) < 0.0005
    ends = np.stack([across[inside.argmax(-1)], across[::-1][inside[..., ::-1].argmax(-1)]], -1)
    return np.where(inside.any(-1)[..., None], ends, np.nan)


def pad_contacts(geometry: DemoGeometry, body: str, step: int) -> int:
    """How many of the pads' spots have the body between them. Closed fingers that only push it have none."""
    T_body_tool = pose.relative(geometry.T_world_body[body][step], geometry.demo.T_world_tool[step])
    low, high = faces(geometry.fields[body], T_body_tool, geometry.task.cell.robot_model.gripper.travel).T
    return int(((low < 0.002) & (high > -0.002)).sum())


def width_between_pads(geometry: DemoGeometry, body: str, before: int, step: int) -> float:
    """How far apart the pads stop on a body at `step`, if they close from where they are at step `before`."""
    T_body_tool = pose.relative(geometry.T_world_body[body][step], geometry.demo.T_world_tool[step])
    met = np.ma.masked_invalid(faces(geometry.fields[body], T_body_tool, geometry.opening(before))).compressed()
    return float(np.ptp(met)) if len(met) else 0.0


class GraspAnalysis:
    """The fingers come to `body` as they are at step `before`, and have settled on it at `step`."""

    def __init__(self, geometry: DemoGeometry, body: str, before: int, step: int) -> None:
        self._geometry, self._body, self._step = geometry, body, step
        self._field, self._opening = geometry.fields[body], max(geometry.opening(before), 0.01)
        self._T_body_tool = pose.relative(geometry.T_world_body[body][step], geometry.demo.T_world_tool[step])
        self._faces = faces(self._field, self._T_body_tool, self._opening)

    def symmetries(self) -> tuple[Symmetry, ...]:
        geometry, body = self._geometry, self._body
        link = geometry.bodies[body].link
        T_world_body = geometry.T_world_body[body][self._step]

        def works(turns: np.ndarray) -> np.ndarray:
            if geometry.demo.gripper[self._step] > 0:  # The fingers spread inside it.
                return keeps_surface(self._field, self._field.points, turns)
            return self._alike(pose.compose(turns, self._T_body_tool))

        if link and link.kind == "slide":
            return ()
        if link:  # A knob may be taken from any side.
            about = best_symmetry(geometry, body, "xyz".index(link.axis), works, centre=np.array(link.pivot))
        else:
            about = best_symmetry(geometry, body, upright_axis(T_world_body), works)
        if about and about.order == 2:
            tool = self._T_body_tool[:3]
            if np.linalg.norm(pose.apply(about.turns[1], tool) - tool) < _SAME_PLACE:
                about = None  # The gripper's own flip is always tried.
        rolls = None if link else roll_symmetry(geometry, body, T_world_body, works)
        return tuple(filter(None, (rolls, about)))

    def slack(self) -> Slack | None:
        """Half of the way that the fingers could slide along a bar or a fin."""
        along = np.abs(pose.rotate(self._T_body_tool, np.eye(3)[0]))
        if along.max() < _ALONG_AN_AXIS:
            return None
        shifts = np.multiply.outer(np.outer((-1, 1), _SLIDES), np.eye(3)[along.argmax()])
        alike = self._alike(pose.compose(pose.make(shifts), self._T_body_tool), share=1.0, widths=1.1)
        low, high = alike.cumprod(1).sum(1) * _SLIDES[0] / 2
        span = {"xyz"[along.argmax()]: (round(-low, 3) + 0.0, round(high, 3))}
        return Slack.model_validate(span) if low + high >= _LEAST_SLIDE else None

    def _alike(self, T_body_tool: np.ndarray, share: float = 0.6, widths: float = 1.8) -> np.ndarray:
        """Whether (...) the pads would meet faces of the same slope, as well centred and about as far apart.

        `share` of the pads' spots must still meet the body, and its width may change by a factor of `widths`.
        """
        found = faces(self._field, T_body_tool, self._opening)
        changes, met = np.ma.masked_invalid(found - self._faces), np.ma.masked_invalid(self._faces)
        if not met.count():
            return np.zeros(T_body_tool.shape[:-1], bool)
        width = float(np.diff(met).mean()) + _LEAST_WIDTH
        ratio = 1 + (changes[..., 1] - changes[..., 0]).mean(-1) / width
        enough_contact = changes.count((-1, -2)) >= share * met.count()
        same_slope = (changes.max(-2) - changes.min(-2)).max(-1) < _SAME_SLOPE
        centred = np.abs(changes.mean((-1, -2))) < _SAME_CENTRE
        same_width = np.maximum(ratio, 1 / ratio) < widths
        fits = np.nan_to_num(np.abs(found)).max((-1, -2)) < self._opening
        alike = enough_contact & same_slope & centred & same_width & fits
        return np.ma.filled(alike, False)
