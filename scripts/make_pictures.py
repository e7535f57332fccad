"""Make the docs' gallery, with a picture of each task on several drawn shapes, and the README's animations."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from cpgen_isaac.checking.start_check import body_poses
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.dataset.records import Attempt, Simulator
from cpgen_isaac.generation.run.config import GenerationSettings
from cpgen_isaac.generation.run.wave import run_attempts
from cpgen_isaac.geometry import pose
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.rollout.video import render_clips, write_video
from cpgen_isaac.task.registry import installed_tasks

IMAGES = Path(__file__).parents[1] / "docs/images"
SHAPES, TILE = 4, 220
PUT_BACK = 0.02  # m


def demos(settings: GenerationSettings, count: int) -> list:
    return [attempt for attempt in run_attempts(settings, range(count + 2), 64, "cpu") if not attempt.failure][:count]


def telling_step(episode: Attempt) -> int:
    """The last. If all is put back by then, the one at which something is tipped furthest."""
    poses = np.array(list(body_poses(episode).values()))
    if np.abs(poses[:, -1, :3] - poses[:, 0, :3]).max() > PUT_BACK:
        return episode.steps[-1]
    return int(np.linalg.norm(pose.relative(poses[:, :1], poses)[..., 3:5], axis=-1).max(0).argmax())


def picture(task: str, videos: Path | None) -> None:
    """A column for each scene: its start above its end. It is rendered at twice the size, to smooth its edges."""
    settings = GenerationSettings(task)
    episodes, cell, simulator = demos(settings, SHAPES), settings.task.cell, settings.simulator("cpu")
    ends = [[0, telling_step(episode)] for episode in episodes]
    clips = render_clips(episodes, cell, simulator, 2 * TILE, ends)
    Image.fromarray(np.hstack([np.vstack(clip) for clip in clips])).reduce(2).save(IMAGES / f"{task}.jpg", quality=85)
    if videos:
        write_video(videos / f"{task}.mp4", episodes[:2], cell, simulator)


def animation(tasks: list[str]) -> None:
    clips = []
    for settings in map(GenerationSettings, tasks):
        clips.append(quickened(demos(settings, 2), settings.task.cell, settings.simulator("cpu")))
    save_animation("demos.webp", clips)


def policies(folders: list[Path]) -> None:
    """The first success of each run of `learn`, side by side."""
    clips = []
    for folder in folders:
        with open_dataset(folder / "episodes.hdf5") as dataset:
            clips.append(quickened([dataset.demo(0)], dataset.run.cell, dataset.run.simulator("cpu")))
    save_animation("policies.webp", clips)


def quickened(episodes: list[Attempt], cell: Cell, simulator: Simulator) -> list[np.ndarray]:
    return render_clips(episodes, cell, simulator, 2 * TILE, [episode.steps[::3] for episode in episodes])


def save_animation(name: str, columns: list[list[np.ndarray]]) -> None:
    frames = [
        Image.fromarray(
            np.hstack([np.vstack([clip[min(t, len(clip) - 1)] for clip in column]) for column in columns])
        ).reduce(2)
        for t in range(max(len(clip) for column in columns for clip in column))
    ]
    frames[0].save(IMAGES / name, save_all=True, append_images=frames[1:], duration=100, loop=0, quality=75)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tasks", nargs="*", default=[name for name, task in installed_tasks().items() if task.vary_shapes]
    )
    parser.add_argument("--animate", nargs="*", default=["StackThreeG", "SquareG", "MugCleanupG", "WineGlassHangingG"])
    parser.add_argument(
        "--policies", nargs="*", type=Path, help="also animate the episodes in these folders of `learn`"
    )
    parser.add_argument("--videos", type=Path, help="also write a video of each task to this folder")
    args = parser.parse_args()
    IMAGES.mkdir(exist_ok=True)
    for name in args.tasks:
        picture(name, args.videos)
    if args.animate:
        animation(args.animate)
    if args.policies:
        policies(args.policies)
