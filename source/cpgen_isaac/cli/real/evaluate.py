"""Run scored trials of a policy on the robot, or rehearse them in MuJoCo.

cpgen real evaluate --checkpoint runs/lift --rehearse
cpgen real evaluate --checkpoint runs/lift --cell cell.yaml --num_trials 20
cpgen real evaluate --policy ws://GPU_MACHINE:8000 --cell cell.yaml
"""

import argparse
import json
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from cpgen_isaac.api import arguments as types
from cpgen_isaac.cli import arguments
from cpgen_isaac.cli.real import options
from cpgen_isaac.errors import UserError

if TYPE_CHECKING:
    from cpgen_isaac.policy.info import PolicyInfo
    from cpgen_isaac.task.scene import Scene
    from cpgen_isaac.task.task import Task
    from cpgen_real.rehearsal.flaws import Flaw


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_policy(parser, required=True)
    options.add_cell(parser, "the checkpoint's cell, or else the task's")
    parser.add_argument("--task", help="default: the one that the checkpoint was trained on")
    parser.add_argument("--num_trials", type=arguments.positive, default=20)
    parser.add_argument("--max_steps", type=arguments.positive, help="of a trial, at 20 Hz (default: the task's)")
    parser.add_argument("--output_dir", type=Path, help="for logs, videos and scores (default: trials/DATE_TIME)")
    parser.add_argument("--dry_run", action="store_true", help="do everything but move")
    options.add_masks(parser)
    parser.add_argument("--seed", type=arguments.non_negative, default=0, help="of the policy, and of the placements")
    port = arguments.for_argparse(types.parser_of(types.Port).convert)
    parser.add_argument("--port", type=port, default=0, help="of the live view, on 127.0.0.1 (default: any free one)")
    options.add_flaws(parser)
    parser.add_argument(
        "--shapes",
        nargs="+",
        action="extend",
        default=[],
        metavar="OBJECT=FOLDER",
        help="put the meshes or asset folders in FOLDER in an object's place, each in turn",
    )
    parser.add_argument(
        "--latency",
        type=arguments.positive_number,
        help="seconds that inference takes in a rehearsal (default: 0.1, or as long as a slower --policy really takes)",
    )
    arguments.add_device(parser)
    arguments.add_json(parser)


def run(args: argparse.Namespace, out: TextIO) -> None:
    from cpgen_isaac.policy.card import Card
    from cpgen_isaac.task.registry import find_task
    from cpgen_real.evaluation import Results, evaluate
    from cpgen_real.run_setup import RunSettings, on_hardware

    given, device = find_task(args.task) if args.task else None, arguments.choose_device(args.device)
    flaws = options.read_flaws(args)
    with ExitStack() as stack:
        policy = stack.enter_context(options.open_policy(args, given, device))
        task = _task(args, policy.info, given)
        scenes = Card.unseen_scenes(_with_shapes(task, args.shapes), args.seed, range(args.num_trials))
        folder = args.output_dir or Path("trials", time.strftime("%Y-%m-%d_%H%M%S"))
        results = Results(folder, _settings(args, task, scenes, flaws))
        options.load_masks(args, device)
        chosen = RunSettings(policy, task, scenes, args.masks, device, args.seed, not args.dry_run)
        if args.rehearse:
            from cpgen_real.rehearsal.rehearsed_run import rehearsed

            run = rehearsed(stack, chosen, flaws, args.latency, timed=bool(args.policy and not args.latency))
        else:
            run = on_hardware(stack, chosen, realtime=not args.no_realtime)
        print(f"Live view: {stack.enter_context(run.view.serving(args.port))}", file=sys.stderr)
        try:
            steps = args.max_steps or task.horizon
            evaluate(run.rig, run.runner, run.operator, results, len(scenes), steps, args.no_realtime, run.view, scenes)
        finally:
            if results.trials or not sys.exception():
                print(json.dumps(results.summary) if args.json else _describe(results.summary, args), file=out)


def _with_shapes(task: "Task", texts: list[str]) -> "Task":
    if not texts:
        return task
    from cpgen_isaac.fitting.shape_arguments import read_shape_randomization

    try:
        folders = types.parser_of(types.MeshFolders).convert(texts)
    except ValueError as error:
        raise UserError(f"--shapes {error}") from None
    return task.with_randomization(read_shape_randomization(task, folders, {}))


def _settings(args: argparse.Namespace, task: "Task", scenes: "list[Scene]", flaws: "list[Flaw]") -> dict[str, Any]:
    """What is stored with the scores. They get shared, so it holds no folder and no server's address."""
    from cpgen_isaac.policy.loading import is_address
    from cpgen_real.live.placement import placement

    return {
        **{name: getattr(args, name) for name in ("rehearse", "dry_run", "no_realtime", "masks", "seed")},
        "checkpoint": args.checkpoint and args.checkpoint.resolve().name,
        "policy": args.policy and ("a server" if is_address(args.policy) else Path(args.policy).name),
        "task": task.variant_name,
        "flaws": flaws,
        "placements": [placement(scene, task.cell) for scene in scenes],
        "cell": task.cell.model_dump(mode="json"),
    }


def _task(args: argparse.Namespace, info: "PolicyInfo", given: "Task | None") -> "Task":
    """The task in the user's cell."""
    from cpgen_isaac.policy.loading import task_for
    from cpgen_real.compatibility import require_fit

    task = task_for(info.card, given)
    cell = options.read_cell(args, (info.card or task).cell, task.grip_force)
    require_fit(info, cell)
    options.check_hand(args, cell)
    return replace(task, cell=cell)


def _describe(summary: dict[str, Any], args: argparse.Namespace) -> str:
    if not summary["trials"]:
        return "No trial was scored"
    kind, (low, high) = "rehearsed " * args.rehearse + "dry " * args.dry_run, summary["interval"]
    return (
        f"{summary['successes']} of {summary['trials']} {kind}trials succeeded: {summary['success_rate']:.0%} "
        f"(95% interval {low:.0%} to {high:.0%}). Safety stops: {summary['safety_stops']}\n"
        f"Logs and videos: {summary['output_dir']}"
    )
