"""What an evaluation leaves: its figures, its episodes' file and its video."""

from dataclasses import replace
from typing import Any

from cpgen_isaac.dataset.records import Attempt, Failure
from cpgen_isaac.evaluation.config import EvaluationSettings
from cpgen_isaac.evaluation.episodes_file import view_command, write_episodes
from cpgen_isaac.evaluation.score import failures_by_skill, score
from cpgen_isaac.policy.card import Card
from cpgen_isaac.progress import Report
from cpgen_isaac.rollout.video import write_video

_EPISODES_IN_VIDEO, _FAILURES_IN_VIDEO = 9, 3
_VIDEO_SIZE, _VIDEO_STRIDE, _VIDEO_STEPS = 160, 3, 1.5  # Failures are cut at this many times the longest success.

type Outcome = tuple[Attempt, Failure | None]  # An episode, and the skill at which it failed.


def summarise(
    outcomes: list[Outcome], settings: EvaluationSettings, card: Card | None, report: Report
) -> dict[str, Any]:
    """Write the files that the settings ask for, and return the figures."""
    task, simulator = settings.task, settings.simulator
    episodes = [episode for episode, _ in outcomes]
    diagnosed = [replace(episode, failure=failure) for episode, failure in outcomes]
    if settings.output_file:
        report("writing the episodes")
        write_episodes(settings.output_file, diagnosed, settings)
    if settings.video:
        report("recording the video")
        write_video(settings.video, _for_video(episodes), task.cell, simulator, _VIDEO_SIZE, _VIDEO_STRIDE)
    seen = (task.randomization.seen_in(source.settings) for source in (card.sources if card else ()))
    trained_on = {(name, mesh) for meshes in seen for name in meshes for mesh in meshes[name]}
    figures = score(episodes, trained_on)
    by_skill = failures_by_skill(diagnosed, [constraint.skill.title for constraint in settings.constraints])
    commonest = max((row["episodes"] for row in by_skill), key=len, default=figures["failed_episodes"])
    file = settings.output_file
    return {
        "task": task.variant_name,
        **figures,
        "video": settings.video and str(settings.video),
        "failures_by_skill": by_skill,
        "pushed": sum(bool(episode.arrays["pushed"].any()) for episode in episodes) if settings.push else None,
        "file": file and str(file),
        "view_command": file and view_command(file, task, next(iter(commonest), None)),
    }


def _for_video(episodes: list[Attempt]) -> list[Attempt]:
    """The first successes, then the first failures."""
    won, lost = ([episode for episode in episodes if bool(episode.failure) == failed] for failed in (False, True))
    lost = lost[: max(_FAILURES_IN_VIDEO, _EPISODES_IN_VIDEO - len(won))]
    won = won[: _EPISODES_IN_VIDEO - len(lost)]
    steps = round(_VIDEO_STEPS * max(len(episode.steps) for episode in won or lost))
    return [
        Attempt(each.number, each.scene, arrays={path: array[:steps] for path, array in each.arrays.items()})
        for each in (*won, *lost)
    ]
