"""Sampling scenes from a task's distributions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import Part
from cpgen_isaac.geometry.shape import Scale
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.robot.response import sample_response
from cpgen_isaac.schema import Vector
from cpgen_isaac.task.placing import anchors, on_table, poses_at
from cpgen_isaac.task.scene import Instance, Scene
from cpgen_isaac.task.task import Placement, ScaleDraw, Task

ARM_NOISE = 0.06  # rad, the standard deviation of each joint about the home posture.
FINGER_AT_START = 0.0208
_MAX_SAMPLES = 5000


def sample_scene(task: Task, seed: int, attempt: int) -> Scene:
    """The scene of attempt number `attempt` under `seed`, which depends on nothing else."""
    rng = np.random.default_rng([seed, attempt])
    assets = {**task.objects, **(task.remodel(rng) if task.remodel else {})}
    scales = _sample_scales(task, rng) if task.vary_shapes else task.base_scales
    objects = {name: Instance(asset, Scale(scales.get(name, (1.0, 1.0, 1.0)))) for name, asset in assets.items()}
    objects = task.randomization.sample(objects, seed, attempt)
    for name, ranges in task.physics.items():
        objects[name] = replace(objects[name], mass=rng.uniform(*ranges.mass), friction=rng.uniform(*ranges.friction))
    for name in task.distractors.sample_absent(rng) if task.distractors else ():
        objects[name] = replace(objects[name], absent=True)
    return sample_poses(
        task, objects, rng.uniform(*task.grip_force) if task.grip_force else task.cell.gripper.force, rng
    )


def sample_poses(task: Task, objects: Mapping[str, Instance], grip_force: float, rng: np.random.Generator) -> Scene:
    """A scene of these objects, with poses sampled until nothing overlaps."""
    models = {name: instance.model for name, instance in objects.items() if not instance.absent}
    radii = {name: _keep_out(task.placements[name], model) for name, model in models.items()}
    kept_apart = [
        (a, b)
        for a, b in combinations(models, 2)
        if a not in anchors(task.placements, b) and b not in anchors(task.placements, a)
    ]
    obstacles = [box.part for box in task.cell.obstacles]
    joints = task.cell.robot_model.arm
    too_near, overlapping = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for _ in range(_MAX_SAMPLES):
        spots = {name: [rng.uniform(*span) for span in (p.x, p.y, p.yaw)] for name, p in task.placements.items()}
        places = {name: on_table(task, objects, spots, name)[:2] for name in models}
        if near := [
            (a, b) for a, b in kept_apart if np.hypot(*np.subtract(places[a], places[b])) <= radii[a] + radii[b]
        ]:
            too_near.update(near)
            continue
        tips = {name: p.lying[int(rng.integers(len(p.lying)))] for name, p in task.placements.items() if p.lying}
        poses = poses_at(task, objects, spots, tips)
        arm = np.clip(rng.normal(task.cell.home, ARM_NOISE), joints.lower + 0.1, joints.upper - 0.1)
        solids = {name: [part.moved(poses[name]) for part in model.parts_at_start] for name, model in models.items()}
        solids |= {"the robot's hand": _wrist_and_hand(task.cell, arm), "the cell's obstacles": obstacles}
        if not (pair := next(((a, b) for a, b in combinations(solids, 2) if overlap(solids[a], solids[b])), None)):
            return Scene(objects, poses, arm, grip_force, sample_response(task.cell, rng))
        overlapping[pair] += 1
    why = _why_no_scene(too_near, overlapping, radii)
    raise UserError(f"{task.variant_name}: none of {_MAX_SAMPLES} samples gave a scene. {why}")


def _why_no_scene(
    too_near: Counter[tuple[str, str]], overlapping: Counter[tuple[str, str]], radii: Mapping[str, float]
) -> str:
    """Overlap is looked for only where the radii are kept, so any that was found is what ruled out the rest."""
    (((a, b), count),) = (overlapping or too_near).most_common(1)
    if overlapping:
        return (
            f"{a} and {b} were in overlap in {count} of the {overlapping.total()} that kept the `keep_out` radii. "
            "Are they too large for their ranges?"
        )
    return (
        f"In {count}, {a} and {b} were nearer than the sum of their `keep_out` radii, {1000 * radii[a]:.0f} and "
        f"{1000 * radii[b]:.0f} mm. Lower `keep_out` in their placements, or move their ranges apart"
    )


def source_scene(task: Task) -> Scene:
    """The scene of the scripted source demo, which has all of the distractors."""
    objects, spots = {}, {}
    for name, asset in task.objects.items():
        placement = task.placements[name]
        objects[name] = Instance(asset, Scale(task.base_scales.get(name, (1.0, 1.0, 1.0))))
        if ranges := task.physics.get(name):
            objects[name] = replace(objects[name], mass=sum(ranges.mass) / 2, friction=sum(ranges.friction) / 2)
        spots[name] = placement.source or [sum(span) / 2 for span in (placement.x, placement.y, placement.yaw)]
    poses = poses_at(task, objects, spots, {name: p.lying[0] for name, p in task.placements.items() if p.lying})
    return Scene(objects, poses, np.array(task.cell.home), max(task.grip_force or [task.cell.gripper.force]))


def _sample_scales(task: Task, rng: np.random.Generator) -> Mapping[str, Vector]:
    draw = ScaleDraw(rng, task.scale_ranges)
    return task.shapes(draw) if task.shapes else {name: draw.each_axis(name) for name in task.scale_ranges}


def _keep_out(placement: Placement, model: ObjectModel) -> float:
    return (
        float(np.hypot(*np.ptp(model.vertices, axis=0)[:2])) / 2 if placement.keep_out is None else placement.keep_out
    )


def _wrist_and_hand(cell: Cell, arm: np.ndarray) -> list[Part]:
    poses = cell.robot_model.link_poses([*arm, FINGER_AT_START, FINGER_AT_START])
    return [part.moved(poses[link]) for link in list(poses)[len(arm) - 2 :] for part in cell.link_parts(link)]


def overlap(first: Sequence[Part], second: Sequence[Part]) -> bool:
    if not first or not second:
        return False
    (low_a, high_a), (low_b, high_b) = (
        (np.array([part.vertices.min(0) for part in parts]), np.array([part.vertices.max(0) for part in parts]))
        for parts in (first, second)
    )
    near = ((low_a[:, None] < high_b) & (low_b < high_a[:, None])).all(-1)
    return any(first[a].overlaps(second[b]) for a, b in np.argwhere(near))
