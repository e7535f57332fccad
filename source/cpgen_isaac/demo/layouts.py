"""Reading one demo in Isaac Lab's layout, which is also ours, or in MimicGen's. A fault is a `ValueError`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import h5py
import numpy as np

from cpgen_isaac.dataset.reader import read_assets
from cpgen_isaac.demo.quaternions import ORDERS, WXYZ, XYZW, Order, Poses, choose_order
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.shape import ShapeTransform, shape_from_json
from cpgen_isaac.robot.cell import Gripper
from cpgen_isaac.robot.gripper_file import GRIPPERS, GripperName
from cpgen_isaac.robot.rates import CONTROL_DT
from cpgen_isaac.robot.robot_model import load_robot

MAX_STEPS = 20_000

_T_HAND_TOOL = pose.make((0, 0, Gripper().tool_offset))
# Our tool frame lies between the pads. robosuite's pads are 0.0934 m along the hand's z, 10 mm nearer than a Franka
# Hand's. Its tool point is at 0.097 m, and its frame is the hand's turned by -90° about z.
_T_ROBOSUITE_TOOL = pose.make((0, 0, 0.0934 - 0.097), (0, 0, np.pi / 2))
_NEEDS = "A source demo needs the tool's and the objects' poses at every step. See docs/sources.md"

type Tracks = dict[str, np.ndarray]


@dataclass(frozen=True)
class SourceDemo:
    """N steps, in any world frame whose z is up."""

    T_world_tool: np.ndarray  # (N, 7)
    gripper: np.ndarray  # (N,) its command: +1 open, -1 closed with force, a partial opening in between.
    T_world_object: Mapping[str, np.ndarray]  # (N, 7) each
    joints: Mapping[str, np.ndarray] = field(default_factory=dict)  # (N, links) for each jointed object
    shapes: Mapping[str, ShapeTransform] = field(default_factory=dict)  # Where the file states them.
    rate: float = 1 / CONTROL_DT  # Hz
    name: str = "demo_0"
    in_base_frame: bool = False  # Whether the world frame is known to be the robot's base.
    T_world_table: np.ndarray | None = None  # Where the file states it.
    gripper_model: GripperName = "franka_hand"  # What it was recorded with.
    fingers: np.ndarray | None = None  # (N,) m, each finger's position, where that is not a Franka Hand.
    gripping: np.ndarray | None = None  # (N,) in place of `closed`, where the commands alone do not show a grip.

    def __len__(self) -> int:
        return len(self.gripper)

    @property
    def closed(self) -> np.ndarray:
        """Whether (N,) the fingers grip whatever they are at."""
        return self.gripper <= -0.999 if self.gripping is None else self.gripping


def read_demo(group: h5py.Group, T_recorded_tool: np.ndarray | None) -> SourceDemo:
    """`T_recorded_tool` is our tool frame in the recorded one. None: as the layout has it."""
    if not isinstance(group, h5py.Group):
        raise ValueError(f"it is not a group. {_NEEDS}")
    env_args = json.loads(group.parent.attrs.get("env_args", "{}"))
    layout = _MimicGen(group, env_args) if "datagen_info" in group else _isaac_lab(group, env_args, T_recorded_tool)
    T_world_tool, objects, rate = layout.tool(T_recorded_tool), layout.objects(), _rate(env_args)
    if not objects:
        raise ValueError(f"it has no object poses: nothing under {layout.OBJECTS}. {_NEEDS}")
    gripper = layout.gripper()
    if gripper is None:
        gripper = _gripper_from_motion(T_world_tool, objects, rate)
    stored, assets = json.loads(group.attrs.get("scene", "{}")).get("objects", {}), read_assets(group.file)
    shapes = {name: shape_from_json(entry["transform"], assets) for name, entry in stored.items()}
    name = group.name.rpartition("/")[2]
    cell = json.loads(group.file["run"].attrs.get("cell", "{}")) if "run" in group.file else {}
    demo = SourceDemo(
        T_world_tool, gripper, objects, layout.joints(), shapes, rate, name, layout.is_ours, _table_pose(cell)
    )
    if (model := cell.get("gripper", {}).get("model", demo.gripper_model)) not in GRIPPERS:
        raise ValueError(f"it was recorded with the gripper {model}, which this version does not know")
    return demo if model == demo.gripper_model else replace(demo, gripper_model=model, fingers=layout.fingers())


def _table_pose(cell: Mapping[str, Any]) -> np.ndarray | None:
    table = cell.get("table")
    return np.array([*table["position"], *table["orientation"]], float) if table else None


class _Layout:
    """Reads arrays that all have one row for each step."""

    def __init__(self, group: h5py.Group, env_args: Mapping[str, Any]) -> None:
        self._group, self._env_args = group, env_args
        self._steps: int | None = None
        self.is_ours = "cpgen_format" in group.file.attrs or str(env_args.get("env_name")).startswith("CpGen-")

    def joints(self) -> Tracks:
        return {}

    def fingers(self) -> np.ndarray:
        return self._array("obs/gripper_width", 1)[:, 0] / 2

    def _names(self, path: str) -> list[str]:
        return list(found) if isinstance(found := self._group.get(path), h5py.Group) else []

    def _array(self, path: str, *row: int) -> np.ndarray:
        """With no `row`, rows of any one length."""
        stored = self._group.get(path)
        if not isinstance(stored, h5py.Dataset) or not stored.ndim:
            raise ValueError(f"it lacks {path}. {_NEEDS}")
        if len(stored) > MAX_STEPS:
            raise ValueError(f"it has {len(stored):,} steps, and {MAX_STEPS:,} is the most")
        if len(stored) < 2:
            raise ValueError(f"{path} has fewer than two steps")
        self._steps = self._steps or len(stored)
        if stored.shape != (shape := (self._steps, *(row or stored.shape[1:2]))):
            raise ValueError(f"{path} has shape {stored.shape}, not {shape}")
        array = stored[()].astype(float)
        if not np.isfinite(array).all():
            raise ValueError(f"{path} holds NaN or infinity at step {np.argwhere(~np.isfinite(array))[0, 0]}")
        return array if array.ndim > 1 else array[:, None]

    def _matrices(self, path: str) -> np.ndarray:
        matrices = self._array(path, 4, 4)
        for step in np.flatnonzero(np.abs(np.linalg.det(matrices[:, :3, :3]) - 1) > 0.05):
            raise ValueError(f"{path} holds no rotation at step {step}")
        return pose.from_matrix(matrices)


class _MimicGen(_Layout):
    OBJECTS = "datagen_info/object_poses"

    def tool(self, T_recorded_tool: np.ndarray | None) -> np.ndarray:
        T_world_recorded = self._matrices("datagen_info/eef_pose")
        return pose.compose(T_world_recorded, _T_ROBOSUITE_TOOL if T_recorded_tool is None else T_recorded_tool)

    def objects(self) -> Tracks:
        return {name: self._matrices(f"{self.OBJECTS}/{name}") for name in self._names(self.OBJECTS)}

    def gripper(self) -> np.ndarray | None:
        path = next((path for path in ("datagen_info/gripper_action", "actions") if path in self._group), None)
        return np.where(self._array(path)[:, -1] > 0, -1.0, 1.0) if path else None


class _IsaacLab(_Layout):
    """Recorded, or also annotated by Isaac Lab Mimic. An observation precedes its action, and a state follows it."""

    OBJECTS = "states/rigid_object, states/articulation or obs/datagen_info/object_pose"

    def __init__(self, group: h5py.Group, env_args: Mapping[str, Any], order: Order) -> None:
        super().__init__(group, env_args)
        self._order = order

    def poses(self, T_recorded_tool: np.ndarray | None) -> Poses:
        tool, objects = self.tool(T_recorded_tool), self.objects()
        base = self._root_poses("articulation/robot") if "states/articulation/robot/root_pose" in self._group else None
        return Poses(tool, objects, base, self._panda_hand(), self._recorded_tool(), self._annotated())

    def tool(self, T_recorded_tool: np.ndarray | None) -> np.ndarray:
        """A Panda's joints say where its hand is, whatever frame the observations are of."""
        T_world_recorded = self._recorded_tool()
        if T_recorded_tool is None and (T_world_hand := self._panda_hand()) is not None:
            seen = T_world_hand if T_world_recorded is None else T_world_recorded
            if np.ptp(pose.apply(pose.inverse(T_world_hand), seen[:, :3]), axis=0).max() < 0.01:
                return pose.compose(T_world_hand, _T_HAND_TOOL)
        if T_world_recorded is None:
            if isinstance(self._group.get("states"), h5py.Dataset):
                raise ValueError(
                    "it has no object poses, only MuJoCo's flat states. Add datagen_info with MimicGen's "
                    "prepare_src_dataset.py"
                )
            raise ValueError(f"it lacks obs/eef_pos and obs/eef_quat, and a Panda's joint positions. {_NEEDS}")
        return T_world_recorded if T_recorded_tool is None else pose.compose(T_world_recorded, T_recorded_tool)

    def objects(self) -> Tracks:
        objects = self._annotated()
        for family in ("rigid_object", "articulation"):
            for name in self._names(f"states/{family}"):
                if name != "robot":
                    objects[name] = self._root_poses(f"{family}/{name}")
        return objects

    def joints(self) -> Tracks:
        paths = {name: f"articulation/{name}/joint_position" for name in self._names("states/articulation")}
        return {
            name: self._before_actions(path)
            for name, path in paths.items()
            if name != "robot" and f"states/{path}" in self._group
        }

    def gripper(self) -> np.ndarray | None:
        if "actions" not in self._group:
            return None
        command = self._array("actions")[:, -1]
        has_openings = self.is_ours or not self._env_args.get("env_name")
        return command if has_openings else np.where(command < 0, -1.0, 1.0)

    def _annotated(self) -> Tracks:
        path = "obs/datagen_info/object_pose"
        return {name: self._matrices(f"{path}/{name}") for name in self._names(path)}

    def _recorded_tool(self) -> np.ndarray | None:
        arms = self._names("obs/datagen_info/eef_pose")
        if len(arms) > 1:
            raise ValueError(f"it has {len(arms)} end effectors ({', '.join(arms)}), and only one arm is supported")
        if arms:
            return self._matrices(f"obs/datagen_info/eef_pose/{arms[0]}")
        if "obs/eef_pos" not in self._group:
            return None
        positions = self._array("obs/eef_pos", 3)
        return np.hstack(
            [positions, self._xyzw("obs/eef_quat", self._array("obs/eef_quat", 4), self._order.observations)]
        )

    def _panda_hand(self) -> np.ndarray | None:
        """Our own files record the tool itself, and may be of another arm."""
        robot = self._group.get("states/articulation/robot", {})
        if self.is_ours or "root_pose" not in robot or np.shape(robot.get("joint_position"))[1:] != (9,):
            return None
        joints = self._before_actions("articulation/robot/joint_position")
        T_base_hand = load_robot("panda").hand_pose(joints[:, :-2])
        return pose.compose(self._root_poses("articulation/robot"), T_base_hand)

    def _root_poses(self, asset: str) -> np.ndarray:
        T = self._before_actions(f"{asset}/root_pose", 7)
        return np.hstack([T[:, :3], self._xyzw(f"states/{asset}/root_pose", T[:, 3:], self._order.states)])

    def _before_actions(self, path: str, *row: int) -> np.ndarray:
        after = self._array(f"states/{path}", *row)
        first = np.reshape(self._group.get(f"initial_state/{path}", after[:1]), after[:1].shape)
        return np.vstack([first, after[:-1]])

    def _xyzw(self, path: str, quaternions: np.ndarray, w_first: bool) -> np.ndarray:
        for step in np.flatnonzero(~(np.abs(np.linalg.norm(quaternions, axis=1) - 1) < 0.01)):
            raise ValueError(f"{path} holds no unit quaternion at step {step}")
        return np.roll(quaternions, -1, 1) if w_first else quaternions


def _isaac_lab(group: h5py.Group, env_args: Mapping[str, Any], T_recorded_tool: np.ndarray | None) -> _IsaacLab:
    """With its quaternions in the right order."""
    layouts = {order: _IsaacLab(group, env_args, order) for order in ORDERS}
    if "cpgen_format" in group.file.attrs:
        return layouts[XYZW]
    version = group.file.attrs.get("format_version")
    stated = None if version is None else XYZW if version >= 1 else WXYZ
    return layouts[choose_order({order: each.poses(T_recorded_tool) for order, each in layouts.items()}, stated)]


def _rate(env_args: Mapping[str, Any]) -> float:
    sim_args = env_args.get("sim_args", {})
    period = sim_args.get("dt", 0) * sim_args.get("decimation", 0)
    return 1 / period if period else env_args.get("env_kwargs", {}).get("control_freq", SourceDemo.rate)


def _gripper_from_motion(T_world_tool: np.ndarray, objects: Tracks, rate: float) -> np.ndarray:
    """For a demo with no gripper signal: closed from when an object starts to move with the tool until it last does."""
    closed = np.zeros(len(T_world_tool), bool)
    for T_world_object in objects.values():
        in_hand = pose.relative(T_world_tool, T_world_object)[:, :3]
        travel, slip = (np.linalg.norm(np.diff(path, axis=0), axis=1) for path in (T_world_object[:, :3], in_hand))
        near = np.linalg.norm(in_hand[1:], axis=1) < 0.2
        carried = np.flatnonzero((travel * rate > 0.006) & (slip < travel / 2) & near)
        for first, second in zip(carried, [*carried[1:], len(closed) - 1], strict=False):
            kept_still = np.ptp(in_hand[first : second + 1], axis=0).max() < 0.005
            closed[first : second + 1 if kept_still else first + 1] = True
    return np.where(closed, -1.0, 1.0)
