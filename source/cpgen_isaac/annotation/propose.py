"""From the interactions of a demo to its skills."""

import numpy as np

from cpgen_isaac.annotation.approach import CLEAR, approach_steps, clear_step, retreat_steps
from cpgen_isaac.annotation.choices import Choices, Topic
from cpgen_isaac.annotation.demo_geometry import TOUCH, DemoGeometry
from cpgen_isaac.annotation.grasping import GraspAnalysis
from cpgen_isaac.annotation.hold import Hold
from cpgen_isaac.annotation.hold_skills import HoldSkills
from cpgen_isaac.annotation.intent import goals, needed_interactions, touches
from cpgen_isaac.annotation.interactions import Interaction, coasts, find_interactions
from cpgen_isaac.annotation.skill_list import BRISK, LOOSE, SNUG, SkillList
from cpgen_isaac.annotation.success_replay import SuccessReplay
from cpgen_isaac.annotation.symmetries import best_symmetry, keeps_surface, upright_axis
from cpgen_isaac.annotation.visits import find_work
from cpgen_isaac.demo.skills import GRIPPER, Skill, Symmetry
from cpgen_isaac.demo.source import SourceDemo
from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry import pose
from cpgen_isaac.task.task import Task

_FOLLOW_THROUGH = 0.08  # m that the tool is followed after a push, at most.
_PUSH_LEADS = {"usual": 1.5 * CLEAR, "shorter": 0.6 * CLEAR, "longer": 3 * CLEAR}  # m from the body, as a push starts.
_ANY_HEADING = Symmetry(of="actor", order=8)  # Of the gripper. That would do for a button, but not for every push.


def propose_skills(task: Task, demo: SourceDemo, choices: Choices | None = None) -> list[Skill]:
    """Raises `UserError` if the demo does not do the task."""
    return Proposer(task, demo).skills(choices or Choices())


class Proposer:
    """Keeps what is slow to find out about a demo, for all the proposals that are made from it."""

    def __init__(self, task: Task, demo: SourceDemo, trusted: bool = False) -> None:
        self.task, self.demo, self._geometry = task, demo, DemoGeometry(task, demo)
        found = find_interactions(self._geometry)
        self._success = SuccessReplay(self._geometry, found, trusted)
        self._success.require_success()
        self._interactions = sorted([*found, *touches(self._success, found)], key=lambda each: each.start)
        self._holds: dict[tuple[str, int, int], Hold] = {}

    def skills(self, choices: Choices) -> list[Skill]:
        if not (interactions := needed_interactions(self._success, self._interactions, choices, self._does_work)):
            raise UserError(
                f"the gripper neither carries nor pushes any of {', '.join(self._geometry.bodies)}. "
                "If the demo's tool frame or its objects' sizes are not the task's, give --tool or --sizes"
            )
        skills = SkillList(self._success, choices)
        last_steps = [*(following.start - 1 for following in interactions[1:]), self._success.end]
        for interaction, last in zip(interactions, last_steps, strict=True):
            if interaction.grip is None:
                self._add_push(skills, interaction, last)
            elif interaction.start:
                self._add_hold(skills, interaction, interaction.grip, last)
            else:
                raise UserError(f"it starts with {interaction.body} in the gripper. A source demo must show the grasp")
        return skills.skills

    def _does_work(self, interaction: Interaction) -> bool:
        if interaction.grip is None or not self._geometry.bodies[interaction.body].free:
            return False
        hold = self._hold(interaction.body, interaction.grip, interaction.stop)
        return bool(find_work(self._success, hold, Choices()))

    def _hold(self, body: str, grip: int, arrival: int) -> Hold:
        if (key := (body, grip, arrival)) not in self._holds:
            self._holds[key] = Hold(self._geometry, *key)
        return self._holds[key]

    def _add_hold(self, skills: SkillList, interaction: Interaction, grip: int, last: int) -> None:
        """Nothing else happens until step `last`."""
        geometry, body = self._geometry, interaction.body
        before, lets_go = interaction.start - 1, interaction.stop <= last
        grasp, link = GraspAnalysis(geometry, body, before, grip), geometry.bodies[body].link
        gripper, earliest = geometry.gripper(before), skills.earliest(before)
        arrival = interaction.stop if lets_go else self._success.best_step(grip + 1, min(interaction.stop - 1, last))
        riders = self._hold(body, grip, arrival).riders if geometry.bodies[body].free else []
        riders = [name for name in riders if geometry.bodies[name].free]
        way = approach_steps(geometry, gripper, body, np.zeros(3), earliest, interaction.start, grip, riders)
        if skills.choices.pick(Topic.CUT, interaction.start, ["straight", "longer"]) == "longer":
            first = clear_step(geometry, gripper, body, np.arange(before, min(earliest, before) - 1, -1), 2 * CLEAR)
            way = [*skills.corners(first, before, body, SNUG), grip]
        rest = skills.latest(arrival, last) if lets_go else arrival
        retreat = retreat_steps(geometry, geometry.gripper(arrival), arrival, geometry.rest(body, arrival, rest), rest)
        retreat = skills.waited(way + retreat, rest)[len(way) :]
        if geometry.bodies[body].free:
            HoldSkills(skills, self._hold(body, grip, arrival), grasp, way, retreat, rest).add()
            return
        way += skills.corners(grip, arrival, body, LOOSE) + retreat
        freedom = skills.freedom(grip, grasp.symmetries(), grasp.slack())
        verb = {"slide": "slide", "hinge": "turn"}[link.kind] if link else "grip"
        skills.add(f"{verb} {body}", grip, way, body, **freedom, **skills.pace(grip, way))

    def _add_push(self, skills: SkillList, push: Interaction, last: int) -> None:
        """A push or a touch with the empty hand, during which the gripper does not change."""
        geometry, body, latest = self._geometry, push.body, skills.latest(push.start, last)
        gripper, lead = geometry.gripper(push.start), skills.choices.among(Topic.CUT, push.start, _PUSH_LEADS)
        earlier = np.arange(push.start, min(skills.earliest(push.start), push.start) - 1, -1)
        start = clear_step(geometry, gripper, body, earlier, lead)
        stop = clear_step(geometry, gripper, body, np.arange(min(push.stop, latest), latest + 1))
        rest = geometry.rest(body, stop, latest)
        stop = max(stop, rest, self._follow_through(push, latest), start + 1)
        way = skills.waited(skills.corners(start, stop, body, SNUG, push.moves), last)
        goal, symmetries = None, []
        if push.moves and geometry.bodies[body].free:
            goal = skills.choices.body(Topic.GOAL, push.start, goals(self._success, body, push.start, rest, GRIPPER))
            symmetries = [] if goal else [*filter(None, [self._push_symmetry(push)])]
        name = f"{'push' if push.moves else 'touch'} {body}{f' to {goal}' if goal else ''}"
        freedom = skills.freedom(push.start, symmetries, None, doubtful=_ANY_HEADING)
        is_blow = push.moves and geometry.bodies[body].free and coasts(geometry, body, push.stop, rest)
        pace = skills.pace(push.start, way, skills.top_speed(way) if is_blow else BRISK, presses=not push.moves)
        skills.add(name, push.start, way, body, always_via=not push.moves, goal=goal, **freedom, **pace)

    def _push_symmetry(self, push: Interaction) -> Symmetry | None:
        """The sides from which a free body may as well be pushed. Success cannot tell, if it is grasped later."""
        if self._success.is_taken_after(push.body, push.start):
            return None
        geometry, field, T = self._geometry, self._geometry.fields[push.body], self._geometry.T_world_body[push.body]
        pushed = (np.arange(len(T)) >= push.start)[:, None]

        def works(turns: np.ndarray) -> np.ndarray:
            alike = keeps_surface(field, field.points, turns)
            for row in np.flatnonzero(alike):
                turned = pose.compose(
                    T[push.start], turns[row], pose.relative(T[push.start], T), pose.inverse(turns[row])
                )
                alike[row] = self._success.allows_path({push.body: np.where(pushed, turned, T)})
            return alike

        return best_symmetry(geometry, push.body, upright_axis(T[push.start]), works)

    def _follow_through(self, push: Interaction, latest: int) -> int:
        """Where the tool turns away after a push. What fell ahead of it in the demo may need all of that motion."""
        tool, first = self.demo.T_world_tool[:, :3], min(push.stop, latest)
        stroke = tool[push.stop] - tool[push.start]
        onward = tool[first : latest + 1] - tool[push.stop]
        near = np.logical_and.accumulate(np.linalg.norm(onward, axis=1) < _FOLLOW_THROUGH)
        gains = onward @ stroke / max(np.linalg.norm(stroke), TOUCH) * near
        furthest = int((gains > gains.max() - TOUCH).argmax())
        leaving = np.linalg.norm(onward[furthest:] - onward[furthest], axis=1) > CLEAR
        return first + furthest + int(leaving.argmax())
