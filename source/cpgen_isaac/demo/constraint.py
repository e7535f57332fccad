"""Keypoint-trajectory constraints, and their adaptation to new shapes.

Eq. 1 gives the targets: the actor's keypoints k, in the reference object's frame O, at each step t:

    ᴼkᵢ(t) = ᴼT_W(t) · ᵂT_A(t) · ᴬkᵢ

A new shape X then moves them to X(ᴼkᵢ), and a held object's own shape moves its keypoints to X_A(ᴬkᵢ).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np

from cpgen_isaac.demo import ends
from cpgen_isaac.demo.pivot import find_pivot
from cpgen_isaac.demo.skills import GRIPPER, Skill
from cpgen_isaac.demo.waypoints import coordinates
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.part import Part, centre_of
from cpgen_isaac.geometry.shape import Scale, ShapeTransform
from cpgen_isaac.task.scene import Scene

# Opposite corners of each finger pad. They spread equally in every direction, so no scaling turns the gripper.
GRIPPER_KEYPOINTS = 0.008 * np.array([[1, 1, 1], [-1, 1, -1], [1, -1, -1], [-1, -1, 1]])
GRIPPER_FLIP = pose.make(rotation=(0, 0, np.pi))
_SAME_PLACE = 0.008  # m. A little over half the way between two waypoints.
_ONE_WALL = 0.15  # Normals that spread by less than this share fix a position in one direction only.
_STILL = 0.001  # A link or an object that moves less than this (m, rad or of a quaternion) has not moved.


@dataclass(frozen=True)
class GripperSegment:
    """Waypoints `start` to `stop` - 1, over which the gripper's command does not change.

    A segment starts at the pose where the one before it ends.
    """

    start: int
    stop: int
    closed: bool
    command: float  # The gripper's, in the source demo.
    grips: str | None  # The body between the closed fingers.
    holds: bool  # Whether that body is free, and so moves with the tool.


@dataclass(frozen=True, eq=False)
class Walls:
    """The K points of a goal against which a stroke leaves its reference, in the goal's frame."""

    reference: str
    points: np.ndarray  # (K, 3)
    normals: np.ndarray  # (K, 3) level, and out of the goal.
    towards: np.ndarray  # (K, 3) the direction of each wall, in the reference's frame.
    room: np.ndarray  # (K,) m from each to the reference's outline.


@dataclass(frozen=True, eq=False)
class Docking:
    """For what is dragged up to, into or through its goal. From the waypoint `lined_up` on, it follows the goal."""

    lined_up: int
    T_goal_reference: np.ndarray  # As the skill starts.
    way: np.ndarray  # (W, 3) of the reference's pivot or else its middle, in the goal's frame.


def extent(parts: Sequence[Part], directions: np.ndarray) -> np.ndarray:
    """How far (K,) a body reaches from its middle, in each of the directions (K, 3)."""
    return ((np.vstack([part.vertices for part in parts]) - centre_of(parts)) @ directions.T).max(0)


@dataclass(frozen=True, eq=False)
class Stroke:
    """A point travels from the reference to the goal, between the waypoints `first` and `last`.

    That point is the middle of a reference that moves, or else the middle of the actor's keypoints. What is struck goes
    on by itself, and what is rubbed is slid along by a touch from above.
    """

    moves: Literal["pushed", "struck", "rubbed", "gripped", "actor"]
    goal: str | None  # None: the table.
    first: int
    last: int
    centre: np.ndarray  # (3,) the middle of the reference, as it was in the demo.
    end: np.ndarray  # (3,) where the point ends, in the frame of the goal as it was in the demo, or of the base.
    goal_bounds: np.ndarray  # (2, 3)
    goal_shape: ShapeTransform
    T_world_reference: np.ndarray  # As the skill starts. The world's z is up.
    half_width: float = 0.0  # m, of the face that pushes.
    docking: Docking | None = None
    walls: Walls | None = None

    @property
    def keeps_heading(self) -> bool:
        """Whether the actor takes the reference as it lies. If not, it is turned to face the goal."""
        return self.moves in ("gripped", "rubbed")

    def end_in(self, scene: Scene) -> np.ndarray:
        """`end` in a scene. A reference that ends against the goal does so whatever its size."""
        end, walls = self.on_goal_in(scene, self.end), self.walls
        if walls is None:
            return end
        wanted = extent(scene.bodies[walls.reference].parts, walls.towards) + walls.room
        found = ((end - self.on_goal_in(scene, walls.points)) * walls.normals).sum(1)
        return end + np.linalg.lstsq(walls.normals, wanted - found, rcond=_ONE_WALL)[0]

    def on_goal_in(self, scene: Scene, points: np.ndarray) -> np.ndarray:
        """Points (..., 3) on the goal's shape in a scene. Their distance from its bounding box is kept."""
        if self.goal is None:
            return points
        shape = scene.objects[self.goal.partition(".")[0]].shape
        stand_off = ends.stand_offs(points, self.goal_bounds)
        return shape(self.goal_shape.invert(points - stand_off)) + stand_off


@dataclass(frozen=True, eq=False)
class Constraint:
    """One skill, as W waypoints of the actor in the frame of its reference body, on the source demo's shapes."""

    skill: Skill
    keypoints: np.ndarray  # (K, 3) on the actor's nominal shape.
    T_reference_actor: np.ndarray  # (W + 1, 7). The extra pose is where a released actor came to rest.
    segments: Sequence[GripperSegment]
    link_positions: Mapping[str, np.ndarray]  # (W,) for each link that the skill moves, on the nominal shape.
    riders: Mapping[str, str]  # Objects that travel in or on another body, such as a mug in a drawer, and that body.
    bounds: np.ndarray  # (2, 3) the reference's bounding box.
    reference_shape: ShapeTransform
    actor_shape: ShapeTransform
    T_reference_pushed: np.ndarray | None = None  # (W, 7) where a free reference is pushed, from its start.
    up: np.ndarray = field(default_factory=ends.UP.copy)  # (3,) in the reference's frame, as the skill starts.
    stroke: Stroke | None = None  # Where the skill has a goal.
    T_base_spot: np.ndarray | None = None  # Where the reference is a spot of the table.
    # Riders that get on or off in the skill, as in scooping or pouring: the body that each ends on, and its pose there.
    rider_ends: Mapping[str, tuple[str, np.ndarray]] = field(default_factory=dict)
    # What moves by itself because of the skill: the body that each ends on, and its pose there. Its own name stands for
    # where it began.
    displaced: Mapping[str, tuple[str, np.ndarray]] = field(default_factory=dict)
    presses: np.ndarray | None = None  # (W, 3) N: the force to put on a surface, in the reference's frame.
    grazed: Sequence[str] = ()  # The bodies that fingers which hold nothing touch, or all but touch.
    turning_points: Sequence[int] = ()  # The waypoints at which the path turns back.
    waits: Mapping[int, float] = field(default_factory=dict)  # s, by waypoint.
    last_wait: float = 0.0  # s for which the demo stands still after its last skill, perhaps until it succeeds.
    least_seconds: np.ndarray | None = None  # (W,) for the move to each waypoint, where the demo's pace is kept.
    # The first and the last waypoint that must be followed. Those outside are free motion, which may be left out.
    core: tuple[int, int] = (0, 0)
    backs_out: bool = False  # Whether the hand holds its load from the side, and leaves it along its own axis.
    arrives_level: bool = False  # Whether the demo keeps its load from tipping on the way to this skill.
    swings: bool = False  # Whether something hangs from the load on that way, which a jolt would set swinging.
    pad_retreat: float = 0.0  # m by which the demo's pads, as they worked, were behind their place when shut.

    def __len__(self) -> int:
        return len(self.T_reference_actor) - 1

    @cached_property
    def targets(self) -> np.ndarray:
        """Eq. 1: (W + 1, K, 3)."""
        return pose.apply(self.T_reference_actor[:, None], self.actor_shape(self.keypoints))

    @property
    def key_waypoints(self) -> list[int]:
        """The first and the last waypoint of every gripper segment."""
        return sorted({end for segment in self.segments for end in (segment.start, segment.stop - 1)})

    @property
    def starts_empty(self) -> bool:
        """Whether the actor is the gripper, with nothing in it."""
        return self.skill.actor == GRIPPER and not self.segments[0].grips

    @property
    def spreads(self) -> bool:
        """Whether the fingers grip by opening inside something."""
        return any(segment.closed and segment.command > 0 for segment in self.segments)

    @property
    def may_hang(self) -> bool:
        """Whether the skill lets go of its actor, and does not say `hangs: false`."""
        lets_go = self.segments[0].grips == self.skill.actor and self.segments[0].stop < len(self)
        return lets_go and self.skill.hangs is not False and not self.skill.puts_back

    @property
    def pick(self) -> int | None:
        """The waypoint at which the reference itself is picked up, or starts to be pushed."""
        if self.T_reference_pushed is not None:
            has_moved = np.linalg.norm(self.T_reference_pushed[:, :3], axis=1) > _STILL
            has_moved = has_moved if has_moved.any() else self.moves_body  # It may only be turned.
            return max(int(has_moved.argmax()) - 1, 0)
        for segment in self.segments:
            if segment.holds and segment.grips == self.skill.reference and not self.skill.puts_back:
                return segment.start
        return None

    @cached_property
    def pivot(self) -> np.ndarray | None:
        """The point (3,) about which the reference turns while it is gripped, if there is one."""
        if self.pick is None or self.T_reference_pushed is not None:
            return None
        T = self.T_reference_actor[self.pick : next(each.stop for each in self.segments if each.start == self.pick)]
        return find_pivot(pose.compose(T, pose.inverse(T[0])), self.bounds)

    @property
    def moved(self) -> list[str]:
        """The bodies that the skill moves without carrying them."""
        if self.T_reference_pushed is None:
            return list(self.link_positions)
        return [*self.link_positions, self.skill.reference]

    @property
    def moves_body(self) -> np.ndarray:
        """Whether (W,) one of the `moved` bodies moves on the way to each waypoint."""
        tracks = list(self.link_positions.values())
        if self.T_reference_pushed is not None:
            tracks.extend(self.T_reference_pushed.T)
        moves = np.zeros(len(self), bool)
        for track in tracks:
            moves[1:] |= np.abs(np.diff(track)) > _STILL
        return moves

    @property
    def first_contact(self) -> int:
        """The waypoint from which the reference counts as touched: the gripper acts there, or a push starts."""
        gripper_acts = self.segments[0].stop
        if not self.moves_body.any():
            return gripper_acts
        push_starts = int(self.moves_body.argmax()) - 1
        # Never waypoint 0. The transit takes after that one, and it comes before any contact.
        return min(gripper_acts, max(push_starts, 1))

    @property
    def steers_push(self) -> bool:
        """Whether it pushes its reference to a goal."""
        return bool(self.stroke and self.stroke.moves == "pushed")

    @property
    def drives_link(self) -> bool:
        """Whether its reference is a link that it moves without gripping it."""
        reference = self.skill.reference
        return reference in self.link_positions and all(segment.grips != reference for segment in self.segments)

    @property
    def pressed(self) -> np.ndarray:
        """Whether (W,) a surface is pressed at each waypoint."""
        return np.zeros(len(self), bool) if self.presses is None else self.presses.any(1)

    @cached_property
    def ambiguous_waypoints(self) -> np.ndarray:
        """Those that look the same at two times: the actor waits there, or comes by twice with all else as it was."""
        tracks = list(self.link_positions.values())
        tracks += [] if self.T_reference_pushed is None else [self.T_reference_pushed[:, :3]]
        segment = np.concatenate([np.full(each.stop - each.start, each.start) for each in self.segments])
        points = coordinates(self.T_reference_actor[:-1], *tracks, segment)  # Each segment is far from the others.
        places = np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=1).cumsum()
        is_near = np.linalg.norm(points[:, None] - points, axis=-1) < _SAME_PLACE
        twice = (is_near & (np.abs(places[:, None] - places) > 3 * _SAME_PLACE)).any(1)
        twice[list(self.waits)] = True
        return np.flatnonzero(twice)

    def shapes_in(self, scene: Scene) -> tuple[ShapeTransform, ShapeTransform]:
        """The reference's and the actor's. A spot of the table has the same shape in every scene."""
        actor = Scale() if self.skill.actor == GRIPPER else scene.objects[self.skill.actor].shape
        if self.T_base_spot is not None:
            return self.reference_shape, actor
        return scene.objects[self.skill.reference.partition(".")[0]].shape, actor

    def pushed_on(self, shape: ShapeTransform) -> np.ndarray:
        """`T_reference_pushed` for another shape. If that is tipped over, it sinks no further than the demo's did."""
        assert self.T_reference_pushed is not None
        corners = np.array(list(product(*self.bounds.T)))
        was, now = (
            (pose.apply(self.T_reference_pushed[:, None], each) @ self.up).min(1) - (each @ self.up).min()
            for each in (corners, shape(self.reference_shape.invert(corners)))
        )
        return pose.compose(pose.make(np.outer(was - now, self.up)), self.T_reference_pushed)

    def spot_in(self, scene: Scene) -> np.ndarray:
        """`T_base_reference`, for a skill that puts its actor back or on a spot of the table."""
        return scene.poses[self.skill.actor] if self.T_base_spot is None else self.T_base_spot

    def turns(self, symmetries: bool, flips: bool) -> tuple[np.ndarray, np.ndarray]:
        """Every way to do the skill: a turn (S, 7) of the reference, and one (S, 7) of the actor."""
        turns = dict.fromkeys(("reference", "actor"), pose.IDENTITY[None])
        is_aimed = self.stroke and not self.stroke.keeps_heading  # The aim would undo any turn of the reference.
        for symmetry in self.skill.symmetries if symmetries else ():
            if is_aimed and symmetry.of == "reference":
                continue
            turns[symmetry.of] = pose.compose(turns[symmetry.of][:, None], symmetry.turns).reshape(-1, 7)
        if flips and self.starts_empty:
            turns["actor"] = np.concatenate([turns["actor"], pose.compose(turns["actor"], GRIPPER_FLIP)])
        reference, actor = np.broadcast_arrays(turns["reference"][:, None], turns["actor"])
        return reference.reshape(-1, 7), actor.reshape(-1, 7)

    def adapt(
        self,
        shapes: Sequence[tuple[ShapeTransform, ShapeTransform]],
        turns: tuple[np.ndarray, np.ndarray],
        keep_stand_offs: bool = True,
    ) -> np.ndarray:
        """`T_reference_actor` (B, S, W + 1, 7) for B pairs of a reference's and an actor's shape, under S `turns`.

        Only the part of a target that lies within the reference's bounding box follows the shape. The stand-off
        beyond it is carried over unchanged, and so is everything after the reference is picked up. The actor is rigid,
        so its pose is the best fit of its keypoints to the targets: their spread does not pull it about.
        """
        turn, actor_turn = (T[:, None, None] for T in turns)
        stand_offs = ends.stand_offs(self.targets.mean(1, keepdims=True), self.bounds)
        if not keep_stand_offs:
            stand_offs = np.zeros_like(stand_offs)
        # The targets without their stand-offs, on the reference's nominal shape.
        anchored = pose.apply(turn, self.reference_shape.invert(self.targets - stand_offs))
        stand_offs, keypoints = pose.rotate(turn, stand_offs), pose.apply(actor_turn, self.keypoints)
        T = pose.fit(
            np.stack([shape(keypoints) for _, shape in shapes]),
            np.stack([shape(anchored) + stand_offs for shape, _ in shapes]),
        )
        if keep_stand_offs and self.pick is not None:  # From there on, the actor moves as it did in the demo.
            source = pose.compose(self.T_reference_actor[self.pick :], pose.inverse(turns[1])[:, None])
            T[:, :, self.pick :] = pose.compose(T[:, :, self.pick, None], pose.relative(source[:, :1], source))
            if self.pivot is not None:  # But it turns about the same part of the new shape, however far off that is.
                pivots = pose.apply(turns[0], self.reference_shape.invert(self.pivot))
                as_in_demo = pose.apply(pose.compose(T[:, :, self.pick], pose.inverse(source[:, 0])), self.pivot)
                shifts = (np.stack([shape(pivots) for shape, _ in shapes]) - as_in_demo)[:, :, None]
                motion = pose.compose(T[:, :, self.pick :], pose.inverse(T[:, :, self.pick, None]))
                T[:, :, self.pick :, :3] += shifts - pose.rotate(motion, shifts)
        return T
