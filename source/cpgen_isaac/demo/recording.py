"""A source demo, seen as the motion of a task's bodies."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from cpgen_isaac.demo.grips import with_every_grip
from cpgen_isaac.demo.source import SourceDemo
from cpgen_isaac.demo.waypoints import LEVER
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.distance_field import DistanceField
from cpgen_isaac.geometry.model import bodies_of
from cpgen_isaac.geometry.shape import Scale, ShapeTransform
from cpgen_isaac.robot.gripper_swap import with_gripper
from cpgen_isaac.task.task import Task

TABLE = "table"
MOVED = 0.01  # m: a body that travels less than this stood still,
_SHARE_MOVED = 0.25  # unless it is a link, such as a button, and travels this share of its range.
_RIDE = 0.06  # m that a load goes, by which it shows what rides on it.
_SETTLING = 0.5  # s, within which objects that start a little above the table have landed.
_GRIP_BUILDS = 0.5  # s, with the arm easing out of its move and into the next.
_SURFACE_POINTS = 600  # On a solid whose contacts are looked for.


class Recording:
    """Where the file does not state its objects' shapes, they are those of the task's pose variant.

    Its `task` has the gripper that the demo was recorded with, whichever is to do the skills now.
    """

    def __init__(self, task: Task, demo: SourceDemo) -> None:
        if demo.gripper_model != task.cell.gripper.model:
            task = replace(task, cell=with_gripper(task.cell, demo.gripper_model))
        self.task, self._fields = task, dict[str | float, DistanceField]()
        self._shapes = {
            name: demo.shapes.get(name, Scale(task.base_scales.get(name, (1, 1, 1)))) for name in task.objects
        }
        self.nominal = bodies_of(task.objects)
        self.bodies = bodies_of({name: model.reshaped(self._shapes[name]) for name, model in task.objects.items()})
        self.demo = with_every_grip(demo, self.bodies)
        self.joints = {
            f"{name}.{link}": positions
            for name, model in task.objects.items()
            if name in demo.joints
            for link, positions in zip(model.links, demo.joints[name].T, strict=False)
        }

    @property
    def settled(self) -> int:
        """A step at which the objects lie as the episode starts."""
        first_closing = int(self.demo.closed.argmax()) or len(self.demo) - 1
        return min(int(_SETTLING * self.demo.rate), first_closing)

    @cached_property
    def T_world_table(self) -> np.ndarray:
        """If the file does not say, it is under the objects, with them in the middle of their ranges."""
        if self.demo.T_world_table is not None:
            return self.demo.T_world_table
        origins, settled = [], self.settled
        for name in sorted(self.demo.T_world_object.keys() & self.bodies.keys()):
            T, placement = self.demo.T_world_object[name][settled], self.task.placements[name]
            lowest = pose.rotate(T, self.bodies[name].model.vertices)[:, 2].min()
            height = -lowest if placement.z is None else placement.z
            origins.append(T[:3] - (np.mean(placement.x), np.mean(placement.y), height))
        return pose.make(np.median(origins, axis=0))

    @property
    def T_base_world(self) -> np.ndarray:
        """What puts the demo's table where the task's cell has it."""
        return pose.compose(self.task.cell.table.pose, pose.inverse(self.T_world_table))

    @property
    def gripper_seconds(self) -> float:
        """About how long a demo waits for its fingers to open or close."""
        cell = self.task.cell
        return cell.robot_model.gripper.travel / cell.gripper.speed + cell.gripper.delay + _GRIP_BUILDS

    @property
    def recorded(self) -> list[str]:
        """The bodies whose poses the demo has."""
        return [
            name
            for name, body in self.bodies.items()
            if body.owner in self.demo.T_world_object and (not body.link or name in self.joints)
        ]

    def bounds(self, name: str) -> np.ndarray:
        """A body's bounding box (2, 3). That of an object which is moved about takes in its links."""
        body = self.bodies[name]
        if body.free and np.ptp(self.demo.T_world_object[name][:, :3], axis=0).max() > 2 * MOVED:
            return np.stack([body.model.vertices.min(0), body.model.vertices.max(0)])
        return body.bounds

    def field(self, body: str) -> DistanceField:
        if body not in self._fields:
            self._fields[body] = DistanceField(self.bodies[body].parts, _SURFACE_POINTS)
        return self._fields[body]

    def fingers(self, command: float) -> DistanceField:
        """Both, in the tool's frame, as far open as this command has them."""
        if command not in self._fields:
            cell, robot = self.task.cell, self.task.cell.robot_model
            opening = (np.clip(command, -1, 1) + 1) / 2 * robot.gripper.travel
            T_base_link, T_base_tool = robot.link_poses([*cell.home, opening, opening]), robot.tool_pose(cell.home)
            parts = [
                part.moved(pose.relative(T_base_tool, T_base_link[link]))
                for link in robot.fingers
                for part in cell.link_parts(link)
            ]
            self._fields[command] = DistanceField(parts, _SURFACE_POINTS)
        return self._fields[command]

    def pad_retreat(self, start: int, stop: int) -> float:
        """How far (m) the pads were behind their place when shut, as they gripped in these steps, or at their end."""
        linkage, closed = self.task.cell.robot_model.gripper.linkage, np.flatnonzero(self.demo.closed[start:stop])
        if linkage is None or self.demo.fingers is None:
            return 0.0
        return float(linkage.retreat(self.demo.fingers[start + closed[-1] if len(closed) else stop - 1]))

    def shape(self, body: str) -> ShapeTransform:
        return self._shapes[self.bodies[body].owner]

    def poses(self, name: str, steps: np.ndarray, still_from: int | None = None) -> np.ndarray:
        """`T_world_body` (n, 7). From step `still_from` on its object is taken as still, though a link may move."""
        body = self.bodies[name]
        T_world_object = self.demo.T_world_object[body.owner][
            steps if still_from is None else steps.clip(max=still_from)
        ]
        return (
            pose.compose(T_world_object, body.link.pose_at(self.joints[name][steps])) if body.link else T_world_object
        )

    def travel(self, link: str, steps: np.ndarray) -> np.ndarray:
        """A link's joint positions, as metres of motion."""
        return self.joints[link][steps] * self._lever(link)

    def nominal_positions(self, link: str, travel: np.ndarray) -> np.ndarray:
        """The joint positions on the nominal shape that match `travel` on the recorded one."""
        joint = self.bodies[link].link
        assert joint
        return travel / self._lever(link) / joint.stretch(self.shape(link))

    def moving_links(self, steps: np.ndarray) -> list[str]:
        return [link for link in self.joints if np.ptp(self.travel(link, steps)) > self.least_travel(link)]

    def least_travel(self, link: str) -> float:
        """How far (m) a link must go to have moved."""
        joint = self.bodies[link].link
        assert joint
        return min(MOVED, _SHARE_MOVED * float(np.ptp(joint.limits)) * self._lever(link))

    def riders(self, carrier: str, steps: np.ndarray) -> list[str]:
        """The other objects that travel with `carrier`, and their links and its own."""
        riders, closed = [], self.demo.closed
        if (
            self.bodies[carrier].free
            and closed[steps].any()
            and np.ptp(self.poses(carrier, steps)[:, :3], axis=0).max() < 2 * MOVED
        ):
            grip = np.cumsum(~closed)  # Too little motion to tell by, so take in more of the same grip.
            anchor = steps[closed[steps]][0]
            steps = np.flatnonzero(closed & (grip == grip[anchor]))
            way = np.linalg.norm(self.poses(carrier, steps)[:, :3] - self.poses(carrier, anchor[None])[:, :3], axis=1)
            stretch = np.cumsum(way > _RIDE)  # Further on, a rider may be tipped out.
            steps = steps[(stretch == stretch[steps == anchor]) & (way <= _RIDE)]
        for name, body in self.bodies.items():
            if body.free and name != self.bodies[carrier].owner and name in self.demo.T_world_object:
                own = self.poses(name, steps)
                paths = own, pose.relative(self.poses(carrier, steps), own)
                travel, slip = (np.linalg.norm(np.ptp(path[:, :3], axis=0)) for path in paths)
                if travel > max(MOVED, 2 * slip):
                    riders.append(name)
        return riders + [link for link in self.joints if self.bodies[link].owner in (carrier, *riders)]

    def _lever(self, link: str) -> float:
        """The metres that a unit of the joint counts as. A wide door counts as its middle moves."""
        joint = self.bodies[link].link
        if not joint or joint.kind == "slide":
            return 1.0
        arms = np.delete(self.bodies[link].bounds - joint.pivot, "xyz".index(joint.axis), 1)
        return max(LEVER, float(np.linalg.norm(np.abs(arms).max(0))) / 2)
