"""The generation methods: ours, and the baselines that it becomes when its additions are switched off."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Effort:
    """One pass of the search. Only the scenes that a pass cannot solve go on to the next, wider one."""

    beam: int  # Partial plans kept for each scene after each skill.
    margin: float  # m of clearance that the robot keeps during skills.
    tilts: tuple[float, ...] = (0.0,)  # Degrees about the fingers' closing axis.
    postures: int = 1  # Arm postures from which each skill is solved.


@dataclass(frozen=True)
class Method:
    efforts: tuple[Effort, ...]
    reshape: bool = True  # Apply the shape transforms to targets and keypoints.
    subtasks: bool = False  # Transfer the tool's poses, whatever it holds, over the whole of the source demo.
    planner: bool = True  # Plan transits. Otherwise the tool goes in a straight line.
    stand_offs: bool = True  # Keep stand-offs and lifts as long as they were.
    screening: bool = True  # Try symmetries, slack and openings, and check skills against limits and collisions.
    feedback: bool = True  # Measure the grasp and the reference up to contact, and not only once before the transit.
    perturbation: float = 0.0  # m: the size of the pushes in free space that teach recovery.
    action_noise: tuple[float, float] = (0.0, 0.0)  # m and rad: white noise on every action.


_PAPER = Method((Effort(beam=1, margin=0.0),), stand_offs=False, screening=False, feedback=False)

METHODS = {
    "cpgen": Method(
        (
            Effort(beam=4, margin=0.002),
            Effort(beam=12, margin=0.0015, tilts=(0, -15, 15, -30, 30)),
            Effort(beam=48, margin=0.0005, tilts=(0, -10, 10, -22, 22, -35, 35, -50, 50), postures=3),
        ),
        perturbation=0.008,
    ),
    "paper": _PAPER,
    "demogen": replace(_PAPER, reshape=False),
    # The paper runs MimicGen with noise of 0.01, in units where 1 is 0.05 m or 0.5 rad.
    "mimicgen": replace(_PAPER, reshape=False, subtasks=True, planner=False, action_noise=(0.0005, 0.005)),
}
