"""The page that shows an episode: its timeline, each skill's keypoints and target paths, and how they follow shapes."""

from collections.abc import Callable
from dataclasses import replace
from threading import Event
from typing import Any

import numpy as np

from cpgen_isaac.demo.skills import GRIPPER
from cpgen_isaac.geometry import pose
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.robot.rates import CONTROL_DT
from cpgen_isaac.task.task import Task
from cpgen_isaac.viewer.episode import AnnotatedEpisode
from cpgen_isaac.viewer.page import GREY, Page, line
from cpgen_isaac.viewer.scene_motion import SceneMotion
from cpgen_isaac.viewer.scene_view import SceneView
from cpgen_isaac.viewer.sliders import ShapeSliders
from cpgen_isaac.viewer.targets import Targets
from cpgen_isaac.viewer.timeline import Timeline, Track, skill_colour

_WAYPOINT_TIME = 0.1  # s, when a preview plays.
_KEYPOINT_RADIUS = 0.0035
_SHAPES_ORDER = 1e9  # In the panel: last, below whatever is added to it later.


class Player:
    """It shows the recording, or else a preview: one skill's actor on its waypoints, for the sliders' shapes."""

    def __init__(self, page: Page, cell: Cell, task: Task | None) -> None:
        self._robot = cell.robot_model
        self._page, self._scene_view, gui = page, SceneView(page, cell), page.gui
        self.episode: AnnotatedEpisode
        self.targets: Targets | None = None
        self.skill = 0
        self.after_drawing: Callable[[], None] = lambda: None
        self._stale = self._moved = False
        self._recorded_step = 0
        self._paths = page.scene.add_line_segments("/paths", np.zeros((1, 2, 3)), (0, 0, 0), thickness=0.0013)
        self._dots: list[Any] = []
        with gui.add_folder("Timeline"):
            self.timeline = Timeline(page, self._follow_timeline)
            self._skills = gui.add_dropdown("Skill", ["none"])
            see_through = gui.add_checkbox("See through", False, hint="Show what lies inside the objects.")
        with gui.add_folder("Preview on other shapes", order=_SHAPES_ORDER) as self._shapes_folder:
            gui.add_html(line("Only a preview, with no arm or physics. Shapes set here are not saved.", GREY))
            self._preview = gui.add_checkbox("Preview", False, hint="Show the adapted skill in place of the recording.")
            self._sliders = ShapeSliders(page, task, self._reshape)
        self._previewing = False
        page.on_value(self._skills.on_update, lambda title: self._choose(int(title.partition(".")[0]) - 1))
        page.on_value(see_through.on_update, self._see_through)
        page.on_value(self._preview.on_update, self._set_preview)

    @property
    def motion(self) -> SceneMotion:
        """What the timeline runs through."""
        return self.targets.preview if self.targets and self._previewing else self.episode.motion

    @property
    def _failure_step(self) -> int | None:
        failure = self.episode.failure
        return failure.step if failure and failure.step >= 0 else None

    def open(self, episode: AnnotatedEpisode) -> None:
        """A failure opens at the moment when it went wrong."""
        self.episode, self._sliders.reshaped = episode, {}
        self._previewing = self._preview.value = False
        self.skill = max(episode.failure.skill, 0) if episode.failure and episode.spans else 0
        self._adapt()
        self.timeline.go_to(self._failure_step or 0)
        self._frame_camera()

    def amend(self, episode: AnnotatedEpisode, step: int | None = None) -> None:
        """Show the same recording with other skills, and if given go to one of its steps."""
        self.episode, self._stale = episode, True
        if step is not None:
            self._previewing = self._preview.value = False
            self._adapt()
            self.timeline.go_to(step)

    def run(self, stop: Event) -> None:
        """Serve until `stop` is set. However many events have come, the scene is drawn once."""
        while not stop.is_set():
            self.timeline.advance()
            if self._stale:
                self._adapt()
            if self._moved:
                self._draw()
            self._page.wait(CONTROL_DT)

    def _frame_camera(self) -> None:
        """Take in the hand's path, and each object whole at its start and its end."""
        motion = self.episode.motion
        present = {name: instance for name, instance in motion.objects.items() if not instance.absent}
        points = [T[:, :3] for T in (*map(motion.T_base_object.get, present), motion.T_base_tool) if T is not None]
        for name, instance in present.items():
            points += [pose.apply(motion.poses(name, step), instance.model.vertices) for step in (0, -1)]
        if motion.joints is not None:
            points.append(self._robot.link_poses(motion.joints[0])[self._robot.fingers[0]][None, :3])
        self._scene_view.look_at(np.concatenate(points))

    def _follow_timeline(self) -> None:
        """The skill on show is the one under way, or else the next."""
        self._moved, spans = True, self.episode.spans
        if not self._previewing and spans:
            ends = [
                stop if stop > start else after for (start, stop), (after, _) in zip(spans, spans[1:], strict=False)
            ]
            skill = int(np.searchsorted(ends, self.timeline.step, "right"))
            self.skill, self._stale = skill, self._stale or skill != self.skill

    def _choose(self, skill: int) -> None:
        self.skill = skill
        self._adapt()
        self.timeline.go_to(self._contact() if self._previewing else self.episode.spans[skill][0])

    def _see_through(self, wanted: bool) -> None:
        self._scene_view.see_through(wanted)
        self._moved = True

    def _reshape(self) -> None:
        self._stale = True
        self._set_preview(bool(self._sliders.reshaped))

    def _set_preview(self, wanted: bool) -> None:
        if wanted != self._previewing and self.targets:
            self._recorded_step = self.timeline.step if wanted else self._recorded_step
            self._previewing = self._preview.value = wanted
            self._adapt()
            self.timeline.go_to(self._contact() if wanted else self._recorded_step)

    def _contact(self) -> int:
        """The waypoint at which the gripper first acts, or else the last."""
        return self.episode.constraints[self.skill].segments[0].stop

    def _adapt(self) -> None:
        episode, self._stale, self._moved = self.episode, False, True
        titles = [f"{index + 1}. {title}" for index, title in enumerate(episode.titles)]
        self._skills.visible = bool(episode.spans)
        if episode.spans:
            self._skills.options, self._skills.value = titles, titles[self.skill]
        self._shapes_folder.visible = self._paths.visible = bool(episode.constraints)
        self.targets = None
        if episode.constraints:
            start = min(max(episode.spans[self.skill][0], 0), len(episode.motion) - 1)
            constraint, travel = episode.constraints[self.skill], self._robot.gripper.travel
            targets = Targets(constraint, episode.motion, start, self._sliders.reshaped, travel=travel)
            self._sliders.show(targets.names, targets.objects)
            turn, reshaped = episode.turns[self.skill] if episode.turns else 0, targets.reshaped
            self.targets = replace(targets, turn=turn, reshaped=dict(reshaped) if self._previewing else {})
            self._draw_paths(self.targets.paths)
        length = len(self.motion)
        if self._previewing:
            track = Track("Waypoint", length, _WAYPOINT_TIME, [(0, 0)] * self.skill + [(0, length)])
        else:
            track = Track("Step", length, episode.step_time, episode.spans, episode.closed, self._failure_step)
        self.timeline.load(track)

    def _draw_paths(self, paths: np.ndarray) -> None:
        colour = skill_colour(self.skill)
        segments = np.stack([paths[:-1], paths[1:]], 2).reshape(-1, 2, 3)
        self._paths = self._page.scene.add_line_segments("/paths", segments, colour, thickness=0.0013)
        for index in range(len(self._dots), paths.shape[1]):
            self._dots.append(self._page.scene.add_icosphere(f"/keypoints/{index}", _KEYPOINT_RADIUS, subdivisions=2))
        for dot in self._dots:
            dot.color = colour

    def _draw(self) -> None:
        motion, step, self._moved = self.motion, self.timeline.step, False
        self._scene_view.show(motion, step)
        self.timeline.show()
        has_actor = self.targets and (motion.T_base_tool is not None or self.targets.constraint.skill.actor != GRIPPER)
        keypoints = self.targets.keypoints(motion, step) if self.targets and has_actor else ()
        for index, dot in enumerate(self._dots):
            dot.visible = index < len(keypoints)
            if dot.visible:
                dot.position = keypoints[index]
        self.after_drawing()
