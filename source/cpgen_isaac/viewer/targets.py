"""A skill's constraint, set into the scene of a motion and adapted to its shapes, or to others."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cpgen_isaac.demo.constraint import Constraint
from cpgen_isaac.demo.recording import TABLE
from cpgen_isaac.demo.skills import GRIPPER
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.shape import Scale, ShapeTransform
from cpgen_isaac.task.scene import Instance, Scene
from cpgen_isaac.viewer.scene_motion import SceneMotion, closed_opening


@dataclass(frozen=True, eq=False)
class Targets:
    """The reference is where `motion` has it at step `start`. `reshaped` replaces some of the motion's objects."""

    constraint: Constraint
    motion: SceneMotion
    start: int
    reshaped: Mapping[str, Instance]
    turn: int = 0  # Among `constraint.turns`.
    travel: float = 0.04  # m: how far each finger is shown open.

    @property
    def names(self) -> list[str]:
        """The objects whose shapes matter: the reference's, then a held one."""
        skill = self.constraint.skill
        return [skill.reference.partition(".")[0], *{skill.actor} - {GRIPPER, skill.reference}]

    @cached_property
    def objects(self) -> dict[str, Instance]:
        return {**self.motion.objects, **{name: self.reshaped[name] for name in self.names if name in self.reshaped}}

    @property
    def actor_shape(self) -> ShapeTransform:
        return Scale() if self.constraint.skill.actor == GRIPPER else self.objects[self.constraint.skill.actor].shape

    @property
    def paths(self) -> np.ndarray:
        """Where (W, K, 3) the keypoints are to be at each waypoint, in the base frame."""
        return self.keypoints(self.preview, np.arange(len(self.constraint)))

    def T_base_actor(self, motion: SceneMotion, steps: np.ndarray | int) -> np.ndarray:
        if (actor := self.constraint.skill.actor) != GRIPPER:
            return motion.poses(actor, steps)
        assert motion.T_base_tool is not None
        return motion.T_base_tool[steps]

    def keypoints(self, motion: SceneMotion, steps: np.ndarray | int) -> np.ndarray:
        """Where (..., K, 3) a motion has the keypoints at these steps."""
        return pose.apply(self.T_base_actor(motion, steps)[..., None, :], self.actor_shape(self.constraint.keypoints))

    def nearest_turn(self, stop: int) -> int:
        """The symmetry that the motion followed before step `stop`. A dataset does not store it."""
        T_base_actor = self._adapted(slice(None))[0][:, np.linspace(0, len(self.constraint) - 1, 5).astype(int)]
        wanted = pose.apply(T_base_actor[..., None, :], self.actor_shape(self.constraint.keypoints))
        seen = self.keypoints(self.motion, np.linspace(self.start, stop - 1, 60).astype(int))
        return int(np.linalg.norm(wanted[:, :, None] - seen, axis=-1).mean(-1).min(-1).sum(-1).argmin())

    @cached_property
    def preview(self) -> SceneMotion:
        """The actor on its adapted waypoints, with no arm and no physics. What rides on the reference is left out."""
        constraint, skill, still = self.constraint, self.constraint.skill, self._still_scene
        waypoints, T_base_object = np.arange(len(constraint)), dict(still.T_base_object)
        (T_base_actor,), (T_base_reference,) = self._adapted(slice(self.turn, self.turn + 1))
        if constraint.T_reference_pushed is not None:
            T_base_object[skill.reference] = T_base_reference
        if skill.actor != GRIPPER:
            held = np.concatenate([np.full(s.stop - s.start, s.closed) for s in constraint.segments])
            T_base_object[skill.actor] = T_base_actor[np.where(held, waypoints, -1)]
            return SceneMotion(still.objects, T_base_object, still.link_positions)
        T_base_tool, fingers = T_base_actor[:-1], np.full(len(constraint), self.travel)
        parts = self._scene.bodies[skill.reference].parts
        for segment in (segment for segment in constraint.segments if segment.closed):
            T_tool_reference = pose.relative(T_base_tool[segment.start], T_base_reference[segment.start])
            between = [part.moved(T_tool_reference) for part in parts]
            fingers[segment.start : segment.stop] = closed_opening(between, self.travel)
            if segment.holds and segment.grips == skill.reference:
                carried = T_base_tool[waypoints.clip(segment.start, segment.stop - 1)]
                T_base_object[skill.reference] = pose.compose(carried, T_tool_reference)
        return SceneMotion(still.objects, T_base_object, still.link_positions, None, T_base_tool, fingers)

    def _adapted(self, chosen: slice) -> tuple[np.ndarray, np.ndarray]:
        """Under S of the turns: the actor's path (S, W + 1, 7) and the reference's (S, W, 7), in the base frame."""
        constraint, waypoints = self.constraint, np.arange(len(self.constraint))
        reference_turns, actor_turns = (each[chosen] for each in constraint.turns(symmetries=True, flips=True))
        T_reference_actor = constraint.adapt([constraint.shapes_in(self._scene)], (reference_turns, actor_turns))[0]
        if constraint.skill.puts_back:
            T_base_reference = np.tile(constraint.spot_in(self._scene), (len(constraint), 1))
        else:
            T_base_reference = self._still_scene.poses(constraint.skill.reference, waypoints)
        T_base_actor = pose.compose(T_base_reference[[*waypoints, -1]], T_reference_actor)
        T_base_reference = np.tile(T_base_reference, (len(T_base_actor), 1, 1))
        if constraint.stroke:
            aimed, travel = self._aimed(T_reference_actor[:, :-1], reference_turns)
            # What is let go comes to rest as it did in the demo, from where the actor's path now ends.
            rest = pose.compose(aimed[:, -1:], pose.relative(T_base_actor[:, -2:-1], T_base_actor[:, -1:]))
            T_base_actor = np.concatenate([aimed, rest], 1)
            T_base_reference[..., :3] += travel * (constraint.T_reference_pushed is not None)
        elif constraint.T_reference_pushed is not None:
            T_base_reference = pose.compose(T_base_reference, constraint.pushed_on(self.objects[self.names[0]].shape))
        return T_base_actor, T_base_reference

    def _aimed(self, T_reference_actor: np.ndarray, turns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`Aim.paths`, as the generator has them."""
        import torch  # It takes seconds, and only a stroke needs it.

        from cpgen_isaac.generation.plan.aiming import Aim

        skill, variants = self.constraint.skill, torch.arange(len(turns))
        names = [skill.reference, skill.goal if skill.goal != TABLE else None]
        starts = [self._still_scene.poses(name, 0) if name else pose.IDENTITY for name in names]
        aim = Aim.of(self.constraint, [self._scene], [name or TABLE for name in names], turns, "cpu")
        spot = self.actor_shape(self.constraint.keypoints).mean(0)
        T_base_body, paths, spots = (
            torch.tensor(each, dtype=torch.float32)
            for each in (np.tile(starts, (len(turns), 1, 1)), T_reference_actor, np.tile(spot, (len(turns), 1)))
        )
        aimed, travel = aim.paths(torch.zeros_like(variants), variants, T_base_body, paths, spots)
        return aimed.double().numpy(), travel.double().numpy()

    @cached_property
    def _scene(self) -> Scene:
        """As the episode starts, but with these shapes."""
        return Scene(self.objects, {name: self._resting(name, 0) for name in self.objects}, np.zeros(0), 0.0)

    def _resting(self, name: str, step: int) -> np.ndarray:
        """An object's pose at a step, with its lowest point as high as it was."""
        T, shapes = self.motion.poses(name, step), (self.motion.objects[name], self.objects[name])
        was, now = (pose.apply(T, each.model.vertices)[:, 2].min() for each in shapes)
        return pose.compose(pose.make((0, 0, was - now)), T)

    @cached_property
    def _still_scene(self) -> SceneMotion:
        """Each object as at `start`. Only the skill's links move."""
        count, T_base_object, positions = len(self.constraint), {}, {}
        objects = {name: each for name, each in self.objects.items() if name not in self.constraint.riders}
        objects |= {name: self.objects[name] for name in self.names}
        for name, instance in objects.items():
            recorded = self.motion.objects[name]
            T_base_object[name] = np.tile(self._resting(name, self.start), (count, 1))
            for key, link in instance.model.links.items():
                nominal = self.motion.position(f"{name}.{key}")[self.start] / link.stretch(recorded.shape)
                path = self.constraint.link_positions.get(f"{name}.{key}", np.full(count, nominal))
                positions[f"{name}.{key}"] = path * link.stretch(instance.shape)
        return SceneMotion(objects, T_base_object, positions)
