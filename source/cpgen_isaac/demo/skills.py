"""`skills.yaml`: which steps of a source demo are skills, and what each one acts on."""

import math
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import yaml
from pydantic import Field, model_validator

from cpgen_isaac.dataset.output import new_file
from cpgen_isaac.demo.source import Reading
from cpgen_isaac.geometry import pose
from cpgen_isaac.schema import Mistake, Schema, Vector
from cpgen_isaac.schema.units import in_radians, too_long

GRIPPER = "gripper"
MAX_TURNS = 72
TOP_SPEED = 0.5  # m/s
_HARDEST_PRESS = 40.0  # N. More would push any load out of the fingers.
_FURTHEST = 1.0  # m, from an object's origin to a point of it, or from a recorded tool frame to ours.


def _unless_set(description: str | None = None, **limits: Any) -> Any:
    """A key that is left out of a skill's text when unset, so that the digests in older datasets still match."""
    return Field(None, exclude_if=lambda value: value is None, description=description, **limits)


class Symmetry(Schema):
    """Turns of the reference or the actor, about one of its own axes, under which the skill works as well."""

    of: Literal["reference", "actor"] = "reference"
    axis: Literal["x", "y", "z"] = "z"
    through: Vector = (0.0, 0.0, 0.0)
    order: Annotated[int, Field(ge=2, le=36)] | None = None  # This many equal turns,
    angles: Annotated[tuple[float, ...], Field(max_length=36)] = ()  # or these, in degrees.

    @model_validator(mode="after")
    def _has_turns(self) -> Self:
        if bool(self.order) == bool(self.angles):
            raise ValueError("give either `order` or `angles`")
        return self

    @property
    def turns(self) -> np.ndarray:
        """Poses (n, 7), the identity first."""
        degrees = np.arange(self.order) * 360 / self.order if self.order else [0, *filter(None, self.angles)]
        rotations = np.radians(degrees)[:, None] * np.eye(3)["xyz".index(self.axis)]
        return pose.compose(pose.make(self.through, rotations), pose.make(np.negative(self.through)))


class Slack(Schema):
    """How far (m) the whole motion may be shifted along the reference's axes, and still do its job."""

    x: tuple[float, float] = (0.0, 0.0)
    y: tuple[float, float] = (0.0, 0.0)
    z: tuple[float, float] = (0.0, 0.0)

    @model_validator(mode="after")
    def _holds_zero(self) -> Self:
        if not all(-0.5 <= low <= 0 <= high <= 0.5 for low, high in (self.x, self.y, self.z)):
            raise ValueError("each range is [low, high] in metres, with -0.5 <= low <= 0 <= high <= 0.5")
        return self

    @property
    def shifts(self) -> np.ndarray:
        """A grid (n, 3) over the region, zero included."""
        fractions = np.array([0.0, 0.15, 0.5, 1.0])
        return np.array(list(product(*(np.unique(np.outer(span, fractions)) for span in (self.x, self.y, self.z)))))


class Skill(Schema):
    name: str = ""
    steps: tuple[int, int]  # The first step, and one past the last.
    via: tuple[int, ...] | None = _unless_set()  # Of the steps in between, the only ones to follow.
    reference: str  # The actor's own name stands for the place where it lay at the start.
    goal: str | None = _unless_set()  # The body at which a motion ends that starts at the reference.
    actor: str = GRIPPER
    keypoints: Annotated[tuple[Vector, ...], Field(max_length=64)] | None = None  # In the actor's nominal frame.
    symmetries: Annotated[tuple[Symmetry, ...], Field(max_length=3)] = ()
    slack: Slack | None = None
    speed: Annotated[float, Field(ge=0.01, le=TOP_SPEED, description="m/s")] = 0.15
    # Whether the actor is hung on the reference by its keypoints. None: the geometry of each scene decides.
    hangs: bool | None = None
    # "demo": nothing is quicker than in the demo. "brisk": no pause is kept. None: those are kept that look meant.
    timing: Literal["demo", "brisk"] | None = _unless_set()
    # The force on a surface that the actor touches. 0: the path alone is followed. None: a light touch.
    press: float | None = _unless_set("N", ge=0, le=_HARDEST_PRESS)
    lines_up: bool | None = _unless_set()  # Whether what is dragged is turned to its goal. None: if it docks.
    may_touch: tuple[str, ...] | None = _unless_set()  # Bodies that the plan need not keep clear of.

    @model_validator(mode="after")
    def _only_an_object_hangs(self) -> Self:
        if self.hangs and self.actor.lower() == GRIPPER:
            raise ValueError("hangs: only a held object can be hung up. Name it as the `actor`")
        return self

    @model_validator(mode="after")
    def _keypoints_fix_a_pose(self) -> Self:
        if self.keypoints is not None:
            points = np.reshape(self.keypoints, (-1, 3))
            if len(points) < 3 or np.linalg.matrix_rank(points - points[0], tol=1e-3) < 2:
                raise ValueError("keypoints: give three or more that are not on one line")
            if np.abs(points).max() > _FURTHEST:
                raise ValueError("keypoints: one lies over 1 m from the actor's origin. The unit is the metre")
        return self

    @model_validator(mode="after")
    def _few_enough_turns(self) -> Self:
        if (count := math.prod(len(symmetry.turns) for symmetry in self.symmetries)) > MAX_TURNS:
            raise ValueError(f"symmetries: together they make {count} turns, and {MAX_TURNS} is the most")
        return self

    @property
    def title(self) -> str:
        return self.name or f"{self.actor} to {self.reference}"

    @property
    def puts_back(self) -> bool:
        """Whether the motion is relative to where the actor lay at the start."""
        return self.reference == self.actor

    def fingerprint(self) -> str:
        """All that bears on the demos, as text. Datasets store a digest of it, so the same skill must keep its text.

        `hangs: true` gives the demos that the geometry alone would, so only `hangs: false` is part of it.
        """
        return self.model_dump_json(exclude={"name"} if self.hangs is False else {"name", "hangs"})

    @property
    def followed(self) -> np.ndarray:
        """The steps that the motion goes through."""
        start, stop = self.steps
        if self.via is None:
            return np.arange(start, stop)
        return np.unique([start, *(step for step in self.via if start < step < stop), stop - 1])


class Skills(Reading):
    skills: Annotated[tuple[Skill, ...], Field(min_length=1)]

    def implausible(self) -> Iterator[Mistake]:
        if self.tool:
            yield from ((("tool", "position"), why) for why in too_long(self.tool.position, _FURTHEST))
        for index, skill in enumerate(self.skills):
            for number, symmetry in enumerate(skill.symmetries):
                place = ("skills", index, "symmetries", number)
                yield from (((*place, "through"), why) for why in too_long(symmetry.through, _FURTHEST))
                yield from (((*place, "angles"), why) for why in in_radians(symmetry.angles))


def skills_yaml(annotation: Skills, comment: str = "") -> str:
    """The text of a skills.yaml: a line for each key, and none for a default."""
    content = annotation.model_dump(mode="json", exclude_defaults=True)
    entries = content.pop("skills")
    for entry in entries:
        if "symmetries" in entry:  # The axis reads better said, even where it is the default.
            entry["symmetries"] = [{"axis": "z"} | symmetry for symmetry in entry["symmetries"]]
    header = [*(f"# {line}" for line in comment.splitlines()), *_lines(content), "skills:"]
    return "\n".join(header) + "".join("\n  - " + "\n    ".join(_lines(entry)) + "\n" for entry in entries)


def write_skills(path: Path, annotation: Skills, comment: str = "") -> None:
    """Write or replace a skills.yaml, atomically."""
    with new_file(path) as stream:
        stream.write(skills_yaml(annotation, comment).encode())


def _lines(entry: dict[str, Any]) -> list[str]:
    style: dict[str, Any] = {"default_flow_style": True, "sort_keys": False, "allow_unicode": True, "width": math.inf}
    return [yaml.safe_dump({key: value}, **style).strip()[1:-1] for key, value in entry.items()]
