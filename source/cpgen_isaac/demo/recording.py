"""A source demo, seen as the motion of a task's bodies."""

import numpy as np

from cpgen_isaac.demo.source import SourceDemo
from cpgen_isaac.demo.waypoints import LEVER
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import bodies_of
from cpgen_isaac.geometry.shape import Scale, ShapeTransform
from cpgen_isaac.task.task import Task

MOVED = 0.01  # m: a body that travels less than this stood still.


class Recording:
    """Where the file does not state its objects' shapes, they are those of the task's pose variant."""

    def __init__(self, task: Task, demo: SourceDemo) -> None:
        self.demo = demo
        self._shapes = {
            name: demo.shapes.get(name, Scale(task.base_scales.get(name, (1, 1, 1)))) for name in task.objects
        }
        self.nominal = bodies_of(task.objects)
        self.bodies = bodies_of({name: model.reshaped(self._shapes[name]) for name, model in task.objects.items()})
        self.joints = {
            f"{name}.{link}": positions
            for name, model in task.objects.items()
            if name in demo.joints
            for link, positions in zip(model.links, demo.joints[name].T, strict=False)
        }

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
        return [link for link in self.joints if np.ptp(self.travel(link, steps)) > MOVED]

    def riders(self, carrier: str, steps: np.ndarray) -> list[str]:
        """The other objects that travel with `carrier`."""
        riders, closed = [], self.demo.closed
        if (
            self.bodies[carrier].free
            and closed[steps].any()
            and np.ptp(self.poses(carrier, steps)[:, :3], axis=0).max() < 2 * MOVED
        ):
            grip = np.cumsum(~closed)  # Too little motion to tell by, so take in all that is done in the same grip.
            steps = np.flatnonzero(closed & np.isin(grip, grip[steps[closed[steps]]]))
        for name, body in self.bodies.items():
            if body.free and name != carrier and name in self.demo.T_world_object:
                own = self.poses(name, steps)
                paths = own, pose.relative(self.poses(carrier, steps), own)
                travel, slip = (np.linalg.norm(np.ptp(path[:, :3], axis=0)) for path in paths)
                if travel > max(MOVED, 2 * slip):
                    riders.append(name)
        return riders

    def _lever(self, link: str) -> float:
        joint = self.bodies[link].link
        return LEVER if joint and joint.kind == "hinge" else 1.0
