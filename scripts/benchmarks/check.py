"""Time `cpgen check` as users call it, and with --num_demos set its estimates beside a real `cpgen generate`."""

import argparse
import json

from throughput import measure, timed

from cpgen_isaac.task.registry import installed_tasks

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=[name for name, t in installed_tasks().items() if t.vary_shapes])
    parser.add_argument("--obs", default="depth_seg")
    parser.add_argument("--seed", default="5")
    parser.add_argument("--num_demos")
    args = parser.parse_args()
    for task in args.tasks:
        output, seconds, usage = timed("check", "--task", task, "--obs", args.obs, "--seed", args.seed, "--json")
        check = json.loads(output)
        result = {key: check[key] for key in ("task", "source_scenes", "demos", "attempts")} | {
            "seconds": round(seconds, 1),
            "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
            "estimated_demos_per_cpu_hour": round(3.6e6 / check["seconds_per_1000_demos"] / check["workers"]),
            "warnings": [f"{finding['name']}: {finding['message']}" for finding in check["findings"]],
        }
        if args.num_demos:
            run = measure(task, args.obs, ["--num_demos", args.num_demos, "--seed", args.seed, "--workers", "1"])
            result["generate"] = {key: run[key] for key in ("demos", "attempts", "demos_per_cpu_hour")}
        print(json.dumps(result), flush=True)
