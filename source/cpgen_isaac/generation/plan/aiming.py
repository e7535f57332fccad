"""Aiming a skill's stroke at its goal, wherever that is in a scene.

The stroke is turned about the vertical through its start, until it points at its end. What it then lacks in length is
made up by degrees, so the motion before it stays relative to the reference, and the motion after it to the goal.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from cpgen_isaac.demo.constraint import Constraint, Stroke
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.part import centre_of
from cpgen_isaac.robot.tensors import tensor
from cpgen_isaac.task.scene import Scene

_ACROSS = (1.0, 1.0, 0.0)  # Keeps the level part of a vector.


@dataclass(frozen=True)
class Aim:
    """One skill's stroke in B scenes."""

    stroke: Stroke
    reference: int  # These two are indices among the bodies.
    goal: int
    end: Tensor  # (B, 3) in the goal's frame.
    centre: Tensor  # (B, 3) of the reference,
    corners: Tensor  # and (B, V, 3) its vertices, from there.
    track: Tensor | None  # (W, 3) how the middle of a pushed reference moves, in the frame of its start.
    turns: Tensor  # (S, 7) of the reference, in each variant.
    bends: Tensor | None  # (B, W, 3) how the goal's shape moves a docking's way, besides moving its end.

    @classmethod
    def of(
        cls, constraint: Constraint, scenes: Sequence[Scene], names: list[str], turns: np.ndarray, device: str
    ) -> "Aim":
        stroke, reference, goal = constraint.stroke, constraint.skill.reference, constraint.skill.goal
        assert stroke and goal
        parts = [scene.bodies[reference].parts for scene in scenes]
        centres = np.array([centre_of(each) for each in parts])
        vertices = [np.vstack([part.vertices for part in each]) for each in parts]
        most = max(map(len, vertices))
        corners = np.array([np.resize(each, (most, 3)) for each in vertices]) - centres[:, None]
        track = bends = None
        if stroke.docking:
            moves = np.array([stroke.on_goal_in(scene, stroke.docking.way) for scene in scenes]) - stroke.docking.way
            bends = tensor(moves - moves[:, -1:], device)
        if constraint.T_reference_pushed is not None:
            track = tensor(pose.apply(constraint.T_reference_pushed, stroke.centre) - stroke.centre, device)
        end, centre = tensor(np.array([stroke.end_in(scene) for scene in scenes]), device), tensor(centres, device)
        bodies = names.index(reference), names.index(goal)
        return cls(stroke, *bodies, end, centre, tensor(corners, device), track, tensor(turns, device), bends)

    def paths(
        self, env: Tensor, variant: Tensor, T_base_body: Tensor, T_reference_actor: Tensor, spot: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The actor's path (R, W, 7) in the base frame, and how far (R, W, 3) the point that travels has moved.

        The bodies start at `T_base_body` (R, bodies, 7). `spot` (R, 3) is the middle of the actor's keypoints.
        """
        stroke, T_base_reference = self.stroke, T_base_body[:, self.reference]
        start = pose.apply(T_base_reference, self.centre[env])
        from_behind = self.track is not None and not stroke.keeps_heading
        if self.track is not None and from_behind:  # As it lay in the demo, so that any side of it may be up.
            T_base_demo = tensor(stroke.T_world_reference, start.device).repeat(len(env), 1)
            T_base_demo[:, :3] = start - pose.rotate(T_base_demo, self.centre[env])
            T = pose.compose(T_base_demo[:, None], T_reference_actor)
            track = pose.rotate(T_base_demo[:, None], self.track)
        else:
            T = pose.compose(T_base_reference[:, None], T_reference_actor)
            if stroke.keeps_heading:
                spot = pose.apply(pose.inverse(T[:, stroke.first]), start)
            track = pose.apply(T, spot[:, None])
            start = track[:, stroke.first]
            track = track - start[:, None]
        waypoints = torch.arange(T.shape[1], device=T.device)
        track = track[:, waypoints.clamp(stroke.first, stroke.last)]

        own, wanted = track[:, -1], pose.apply(T_base_body[:, self.goal], self.end[env]) - start
        angle = wanted[:, 1].atan2(wanted[:, 0]) - own[:, 1].atan2(own[:, 0])
        turn = torch.zeros_like(T_base_reference)
        turn[:, 5], turn[:, 6] = (angle / 2).sin(), (angle / 2).cos()
        across = tensor(_ACROSS, T.device)
        progress = (track * (own * across)[:, None]).sum(-1) / (own * across).square().sum(-1, keepdim=True)
        lacking = (wanted - pose.rotate(turn, own)) * (1.0 if stroke.moves == "actor" else across)
        aimed = pose.rotate(turn[:, None], track) + progress[..., None] * lacking[:, None]
        if not stroke.keeps_heading:
            track = pose.rotate(turn[:, None], track)
            turn[:, :3] = start - pose.rotate(turn, start)
            T = pose.compose(turn[:, None], T)
        if stroke.moves != "struck":  # A blow is only turned.
            T[..., :3] += aimed - track
        if stroke.docking and self.bends is not None:
            lined_up, T_base_goal = stroke.docking.lined_up, T_base_body[:, self.goal]
            T_goal_reference = tensor(stroke.docking.T_goal_reference, T.device)
            T_base_start = pose.compose(T_base_goal, T_goal_reference, pose.inverse(self.turns[variant]))
            T_docked = pose.compose(T_base_start[:, None], T_reference_actor)  # The whole path, relative to the goal.
            to_end = pose.apply(T[:, stroke.last], spot) - pose.apply(T_docked[:, stroke.last], spot)
            T_docked[..., :3] += to_end[:, None] + pose.rotate(T_base_goal[:, None], self.bends[env]) * across
            shares = ((waypoints - stroke.first) / (lined_up - stroke.first)).clamp(0, 1)
            T = pose.interpolate(T, T_docked, shares[:, None])
        if from_behind:  # The side that is pushed now may be further from the middle than the demo's.
            ahead, ahead_in_demo = normalize(wanted * across, dim=1), normalize(own * across, dim=1)
            further = self._behind(env, T_base_reference, ahead) - self._behind(env, T_base_demo, ahead_in_demo)
            T[..., :3] -= (further[:, None] * ahead)[:, None]
        return T, aimed

    def _behind(self, env: Tensor, T_base_reference: Tensor, ahead: Tensor) -> Tensor:
        """How far (R,) the reference reaches back from its middle, against the direction `ahead` (R, 3)."""
        return -(self.corners[env] @ pose.rotate(pose.inverse(T_base_reference), ahead)[..., None]).amin((1, 2))
