"""Source demos, and the readers of our own layout and MimicGen's."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import numpy as np

from cpgen_isaac.dataset.reader import demo_names, open_hdf5, read_arrays
from cpgen_isaac.errors import UserError, unknown
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.shape import ShapeTransform, shape_from_json
from cpgen_isaac.robot.cell import Gripper

MAX_STEPS = 20_000

# robosuite's tool point is 0.097 m along the hand's z, and its frame is the hand's turned by -90° about z.
_T_ROBOSUITE_TOOL = pose.make((0, 0, Gripper().tool_offset - 0.097), (0, 0, np.pi / 2))


@dataclass(frozen=True)
class SourceDemo:
    """N steps at 20 Hz, in any world frame whose z is up."""

    T_world_tool: np.ndarray  # (N, 7)
    gripper: np.ndarray  # (N,) its command: +1 open, -1 closed with force, a partial opening in between.
    T_world_object: Mapping[str, np.ndarray]  # (N, 7) each
    joints: Mapping[str, np.ndarray] = field(default_factory=dict)  # (N, links) for each jointed object
    shapes: Mapping[str, ShapeTransform] = field(default_factory=dict)  # Where the file states them.

    def __len__(self) -> int:
        return len(self.gripper)

    @property
    def closed(self) -> np.ndarray:
        return self.gripper <= -0.999


def read_source(path: Path, demo: str | None = None) -> SourceDemo:
    """Read the group `data/<demo>` of a file, by default its first."""
    with open_hdf5(path) as file:
        names = demo_names(file)
        if not names:
            raise UserError(f"{path} holds no demo: expected a group such as data/demo_0")
        if demo is not None and demo not in names:
            raise UserError(f"{path}: {unknown('demo', demo, names[:20])}")
        group = file["data"][demo or names[0]]
        for key in ("datagen_info/eef_pose", "obs/eef_pos"):
            if len(group.get(key, ())) > MAX_STEPS:
                raise UserError(f"{path}: {group.name} has {len(group[key]):,} steps, and {MAX_STEPS:,} is the most")
        try:
            return _read_mimicgen(group) if "datagen_info" in group else _read_ours(group)
        except KeyError as error:
            raise UserError(
                f"{path}: {group.name} lacks {error}. A source demo needs the tool's and the objects' poses: "
                "datagen_info/eef_pose and object_poses, as MimicGen prepares them, "
                "or obs/eef_pos, obs/eef_quat and states, as cpgen writes them"
            ) from error
        except ValueError as error:
            raise UserError(f"{path}: {group.name}: {error}") from error


def _read_mimicgen(group: h5py.Group) -> SourceDemo:
    arrays = read_arrays(group["datagen_info"])
    steps = len(arrays["eef_pose"])
    matrices = {
        key: _checked(key, array, (steps, 4, 4))
        for key, array in arrays.items()
        if key == "eef_pose" or key.startswith("object_poses/")
    }
    T_world_tool = pose.compose(pose.from_matrix(matrices.pop("eef_pose")), _T_ROBOSUITE_TOOL)
    objects = {key.partition("/")[2]: pose.from_matrix(matrix) for key, matrix in matrices.items()}
    command = arrays.get("gripper_action", group.get("actions"))
    if command is None:
        return SourceDemo(T_world_tool, _gripper_from_motion(T_world_tool, objects), objects)
    return SourceDemo(
        T_world_tool,
        np.where(_checked("the gripper's action", command[..., -1].ravel(), (steps,)) > 0, -1.0, 1.0),
        objects,
    )


def _read_ours(group: h5py.Group) -> SourceDemo:
    arrays = read_arrays(group, images=False)
    steps = len(arrays["obs/eef_pos"])
    if group.file.attrs.get("format_version", 0) != 1:
        raise ValueError("the file lacks format_version = 1, so its quaternions may be wxyz; only xyzw is read")
    T_world_tool = np.hstack(
        [_checked(key, arrays[key], (steps, n)) for key, n in (("obs/eef_pos", 3), ("obs/eef_quat", 4))]
    )

    def before_actions(key: str) -> dict[str, np.ndarray]:
        found = {}
        for path, after in arrays.items():
            if path.startswith("states/") and path.endswith(key) and "/robot/" not in path:
                _checked(path, after, (steps, after.shape[-1]))
                first = arrays.get(path.replace("states", "initial_state", 1), after[:1])
                found[path.split("/")[2]] = np.vstack([first, after[:-1]]).astype(float)
        return found

    objects = before_actions("root_pose")
    has_actions = "actions" in arrays
    gripper = (
        _checked("actions", arrays["actions"], (steps, 8))[:, 7]
        if has_actions
        else _gripper_from_motion(T_world_tool, objects)
    )
    stored = json.loads(group.attrs.get("scene", "{}")).get("objects", {})
    shapes = {name: shape_from_json(entry["transform"]) for name, entry in stored.items()}
    return SourceDemo(T_world_tool, gripper, objects, before_actions("joint_position"), shapes)


def _checked(name: str, array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, not {shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity at step {np.argwhere(~np.isfinite(array))[0, 0]}")
    return array.astype(float)


def _gripper_from_motion(T_world_tool: np.ndarray, objects: Mapping[str, np.ndarray]) -> np.ndarray:
    """For a demo with no gripper signal: closed from when an object starts to move with the tool until it last does."""
    closed = np.zeros(len(T_world_tool), bool)
    for T_world_object in objects.values():
        in_hand = pose.relative(T_world_tool, T_world_object)[:, :3]
        travel, slip = (np.linalg.norm(np.diff(path, axis=0), axis=1) for path in (T_world_object[:, :3], in_hand))
        carried = np.flatnonzero((travel > 3e-4) & (slip < travel / 2) & (np.linalg.norm(in_hand[1:], axis=1) < 0.2))
        for first, second in zip(carried, [*carried[1:], len(closed) - 1], strict=False):
            kept_still = np.ptp(in_hand[first : second + 1], axis=0).max() < 0.005
            closed[first : second + 1 if kept_still else first + 1] = True
    return np.where(closed, -1.0, 1.0)
