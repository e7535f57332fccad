"""The one description of an object, from which come its USD, its planning obstacles and its mass."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.part import Part
from cpgen_isaac.geometry.shape import ShapeTransform, reshaped_parts, reshaped_surface
from cpgen_isaac.geometry.surface import Surface
from cpgen_isaac.schema import Vector

MAX_BODIES = 31  # In a scene: the planner gives each a bit of an int32.
_STORED_ONLY_IF_SET = ("visual", "relative_density", "patches")  # So that a model without them keeps its digest.


@dataclass(frozen=True, eq=False)
class Link:
    """A drawer, lid or lever, jointed to its object. At joint position 0 its frame is the object's."""

    parts: tuple[Part, ...]
    kind: Literal["slide", "hinge"]
    axis: Literal["x", "y", "z"]  # In the object's frame.
    limits: tuple[float, float]  # The lowest and the highest joint position, in m or rad.
    pivot: Vector = (0.0, 0.0, 0.0)  # A point on a hinge's axis.
    start: float = 0.0  # The joint position at a reset.
    damping: float = 0.0  # N per m/s, or N·m per rad/s.
    dry_friction: float = 0.0  # N, or N·m.
    visual: Surface | None = None
    relative_density: float | None = None  # Its density over its object's. None: the same.

    def pose_at(self, position: ArrayLike) -> np.ndarray:
        """`T_object_link` (..., 7) at joint positions (...)."""
        motion = np.asarray(position)[..., None] * np.eye(3)["xyz".index(self.axis)]
        if self.kind == "slide":
            return pose.make(motion)
        return pose.compose(pose.make(self.pivot, motion), pose.make(np.negative(self.pivot)))

    def stretch(self, shape: ShapeTransform) -> float:
        """The factor by which `shape` multiplies joint positions: a slide grows with its object, a hinge does not."""
        return shape.scales["xyz".index(self.axis)] if self.kind == "slide" else 1.0

    def reshaped(self, shape: ShapeTransform) -> "Link":
        low, high, start = (self.stretch(shape) * position for position in (*self.limits, self.start))
        parts, pivot = reshaped_parts(self.parts, shape), tuple(shape(np.array(self.pivot)))
        visual = self.visual and reshaped_surface(self.visual, shape)
        return replace(self, parts=parts, limits=(low, high), start=start, pivot=pivot, visual=visual)


@dataclass(frozen=True, eq=False)
class ObjectModel:
    """An object made of convex parts. A `fixed` one stays where the reset puts it.

    `sites` are named points, such as a hole or a tip, in the object's frame. Cameras see the `visual` surface, or
    the parts if there is none.
    """

    parts: tuple[Part, ...]
    density: float = 1000.0  # kg/m³
    friction: float = 1.0
    fixed: bool = False
    links: Mapping[str, Link] = field(default_factory=dict)
    sites: Mapping[str, Vector] = field(default_factory=dict)
    visual: Surface | None = None

    def __post_init__(self) -> None:
        # The simulator orders an object's joints by name, and so does every array of joint positions.
        object.__setattr__(self, "links", dict(sorted(self.links.items())))

    def reshaped(self, shape: ShapeTransform) -> "ObjectModel":
        return replace(
            self,
            parts=reshaped_parts(self.parts, shape),
            links={name: link.reshaped(shape) for name, link in self.links.items()},
            sites={name: tuple(shape(np.array(site))) for name, site in self.sites.items()},
            visual=self.visual and reshaped_surface(self.visual, shape),
        )

    @cached_property
    def parts_at_start(self) -> tuple[Part, ...]:
        """Every part in the object's frame, with the joints where a reset puts them."""
        moved = (part.moved(link.pose_at(link.start)) for link in self.links.values() for part in link.parts)
        return (*self.parts, *moved)

    @cached_property
    def vertices(self) -> np.ndarray:
        """The vertices (V, 3) of `parts_at_start`."""
        return np.concatenate([part.vertices for part in self.parts_at_start])

    @property
    def volume(self) -> float:
        """The mass over the density: where parts overlap, both count, and a link counts by its relative density."""
        shares = (link.relative_density or 1.0 for link in self.links.values() for _ in link.parts)
        weights = (*(1.0 for _ in self.parts), *shares)
        return sum(part.volume * weight for part, weight in zip(self.parts_at_start, weights, strict=True))

    @cached_property
    def digest(self) -> str:
        """The name under which a dataset stores this model."""
        return hashlib.sha256(self.to_json().encode()).hexdigest()[:16]

    def to_json(self) -> str:
        def stored(fields: list[tuple[str, Any]]) -> dict[str, Any]:
            return {key: value for key, value in fields if value is not None or key not in _STORED_ONLY_IF_SET}

        return json.dumps(asdict(self, dict_factory=stored), default=np.ndarray.tolist)

    @classmethod
    def from_json(cls, text: str) -> "ObjectModel":
        def with_parts(stored: dict[str, Any]) -> dict[str, Any]:
            parts = (Part(**part | {"vertices": np.array(part["vertices"])}) for part in stored["parts"])
            visual = Surface.from_stored(stored["visual"]) if stored.get("visual") else None
            return stored | {"parts": tuple(parts), "visual": visual}

        stored = with_parts(json.loads(text))
        links = {name: Link(**with_parts(link)) for name, link in stored.pop("links").items()}
        return cls(**stored, links=links)


@dataclass(frozen=True, eq=False)
class Body:
    """One rigid piece of a scene: an object, such as `cabinet`, or one of its links, such as `cabinet.drawer`."""

    owner: str
    model: ObjectModel
    link: Link | None = None

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.link.parts if self.link else self.model.parts

    @property
    def visual(self) -> Surface | None:
        return self.link.visual if self.link else self.model.visual

    @property
    def free(self) -> bool:
        """Whether it can be picked up."""
        return not (self.model.fixed or self.link)

    @property
    def bounds(self) -> np.ndarray:
        """The lowest and the highest corner (2, 3) of its bounding box, in its own frame."""
        vertices = np.concatenate([part.vertices for part in self.parts])
        return np.stack([vertices.min(0), vertices.max(0)])


def bodies_of(models: Mapping[str, ObjectModel]) -> dict[str, Body]:
    """Each object followed by its links. Every array over bodies is in this order."""
    bodies = {}
    for name, model in models.items():
        bodies[name] = Body(name, model)
        bodies |= {f"{name}.{key}": Body(name, model, link) for key, link in model.links.items()}
    return bodies
