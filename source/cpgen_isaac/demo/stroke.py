"""Finding the part of a skill that leads from its reference to its goal."""

from typing import Literal

import numpy as np

from cpgen_isaac.demo.constraint import Constraint, Docking, Stroke, Walls, extent
from cpgen_isaac.demo.ends import UP, stand_offs
from cpgen_isaac.demo.recording import MOVED, TABLE, Recording
from cpgen_isaac.demo.touches import normals_at
from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.part import centre_of
from cpgen_isaac.geometry.shape import Scale

_AS_NEAR = 0.002  # m, by which a waypoint may be further from a body than the nearest, and still be at it.
COASTS = 0.04  # m. What goes this much further than the tool was struck.
_AGAINST = 0.015  # m. What ends this near to a wall of its goal keeps that distance at any size.
_UPRIGHT = 0.5  # The most that a wall's unit normal points up or down.
_FACE_DEPTH = 0.002  # m behind its front, within which a tool's points are of the face that pushes.


def find_stroke(recording: Recording, constraint: Constraint, tool: np.ndarray) -> Stroke:
    """`tool` (P, 3) are points on the surface of the load or the fingers, in the actor's frame."""
    skill, T_reference_actor = constraint.skill, constraint.T_reference_actor[:-1]
    assert skill.goal
    T_world_reference = recording.poses(skill.reference, np.array(skill.steps[:1]))[0]
    goal = None if skill.goal == TABLE else skill.goal
    if goal is None:
        T_world_goal, bounds = pose.inverse(recording.T_base_world), np.zeros((2, 3))
    else:
        T_world_goal = recording.poses(skill.goal, np.array(skill.steps[1:]) - 1)[0]
        bounds = recording.bodies[goal].bounds
    T_goal_reference = pose.relative(T_world_goal, T_world_reference)
    centre, half_width = centre_of(recording.bodies[skill.reference].parts), 0.0

    moves: Literal["pushed", "struck", "rubbed", "gripped", "actor"]
    if constraint.pick is None:
        moves, track = "actor", constraint.targets[:-1].mean(1)
        first = _nearest(track, constraint.bounds)[0]
        last = _nearest(pose.apply(T_goal_reference, track), bounds)[-1] if goal else len(track) - 1
    elif constraint.T_reference_pushed is None:
        hold = next(segment for segment in constraint.segments if segment.start == constraint.pick)
        moves, first, last = "gripped", hold.start, hold.stop - 1
        track = pose.apply(T_reference_actor, pose.apply(pose.inverse(T_reference_actor[first]), centre))
    else:
        moves, track = "pushed", pose.apply(constraint.T_reference_pushed, centre)
        first, last = constraint.pick, int(np.flatnonzero(constraint.moves_body)[-1])
    way = pose.rotate(T_world_reference, track[last] - track[first])
    if last <= first or np.linalg.norm(way[:2]) < MOVED:
        raise UserError(f"nothing goes across the table from {skill.reference} to {skill.goal} in these steps")
    if constraint.T_reference_pushed is not None:
        middle = (first + last + 1) // 2
        T_world_actor = pose.compose(T_world_reference, T_reference_actor[middle])
        T_world_pushed = pose.compose(T_world_reference, constraint.T_reference_pushed[middle])
        corners = np.vstack([part.vertices for part in recording.bodies[skill.reference].parts])
        points, corners, at = (
            pose.apply(T_world_actor, tool),
            *(pose.apply(T_world_pushed, x) for x in (corners, centre)),
        )
        half_width = _half_width(points - at, corners - at, way[:2] / np.linalg.norm(way[:2]))
        ahead = (track[last] - track[first]) / np.linalg.norm(way)
        followed = (constraint.targets[first : last + 1].mean(1) - constraint.targets[first].mean(0)) @ ahead
        if np.linalg.norm(way) - followed.max() > COASTS:
            moves = "struck"
        elif constraint.pressed[middle]:
            moves = "rubbed"
    end = pose.apply(T_goal_reference, track[last])
    shape = recording.shape(goal) if goal else Scale()
    docking = None
    if moves == "gripped" and goal and skill.lines_up is not False:
        guided = pose.apply(
            pose.inverse(T_reference_actor[first]), centre if constraint.pivot is None else constraint.pivot
        )
        way = pose.apply(T_reference_actor[np.arange(len(track)).clip(first, last)], guided)
        in_goal = pose.apply(T_goal_reference, way)
        reach = np.linalg.norm(np.ptp(constraint.bounds, axis=0)[:2]) / 2 + MOVED
        is_near = np.linalg.norm(stand_offs(in_goal[first:], bounds)[:, :2], axis=1) < reach
        stands_up = pose.apply(T_world_goal, bounds)[:, 2].max() > recording.T_world_table[2] + MOVED
        if stands_up and is_near[-1]:
            docking = Docking(int(first + max(is_near.argmax() - 1, 1)), T_goal_reference, in_goal)
        elif skill.lines_up:
            docking = Docking(int(last), T_goal_reference, in_goal)
    first, last = int(first), int(last)
    is_guided = goal and moves not in ("actor", "struck")
    walls = _walls(recording, skill.reference, skill.goal, skill.steps[1] - 1) if is_guided else None
    return Stroke(moves, goal, first, last, centre, end, bounds, shape, T_world_reference, half_width, docking, walls)


def _walls(recording: Recording, reference: str, goal: str, step: int) -> Walls | None:
    T_world_goal, T_world_reference = (recording.poses(name, np.array([step]))[0] for name in (goal, reference))
    T_goal_reference, parts = pose.relative(T_world_goal, T_world_reference), recording.bodies[reference].parts
    points = pose.apply(T_goal_reference, recording.field(reference).points)
    gaps = recording.field(goal).distance(points, 2 * _AGAINST)
    points, gaps = points[gaps < _AGAINST], gaps[gaps < _AGAINST]
    if not len(points):
        return None
    normals = normals_at(recording.field(goal), points)
    is_wall = np.abs(pose.rotate(T_world_goal, normals)[:, 2]) < _UPRIGHT
    if not is_wall.any():
        return None
    up = pose.rotate(pose.inverse(T_world_goal), UP)
    points, normals = (points - gaps[:, None] * normals)[is_wall], (normals - np.outer(normals @ up, up))[is_wall]
    towards = -pose.rotate(pose.inverse(T_goal_reference), normals)
    room = ((pose.apply(T_goal_reference, centre_of(parts)) - points) * normals).sum(1) - extent(parts, towards)
    meets = room > -_AGAINST  # Its outline says nothing about a wall that another part of it reaches past.
    return Walls(reference, points[meets], normals[meets], towards[meets], room[meets]) if meets.any() else None


def _nearest(points: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The indices of those of the `points` (W, 3) that are nearest to a box."""
    gaps = np.linalg.norm(stand_offs(points, bounds), axis=1)
    return np.flatnonzero(gaps < gaps.min() + _AS_NEAR)


def _half_width(tool: np.ndarray, pushed: np.ndarray, ahead: np.ndarray) -> float:
    """How far the face that pushes reaches to its nearer side. Both solids' points are from the pushed one's middle."""
    along, across = tool[:, :2] @ ahead, tool[:, :2] @ (-ahead[1], ahead[0])
    behind = (along < (pushed[:, :2] @ ahead).min() + _FACE_DEPTH) & (tool[:, 2] < pushed[:, 2].max())
    if not behind.any():
        return 0.0
    face = across[behind & (along > along[behind].max() - 2 * _FACE_DEPTH)]
    return float(max(min(face.max(), -face.min()), 0))
