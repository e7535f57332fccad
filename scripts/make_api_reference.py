"""Write docs/reference/api.md from the docstrings. A test fails while that page is out of date."""

import ast
import inspect
import textwrap
from pathlib import Path
from pkgutil import resolve_name

import cpgen_isaac
from cpgen_isaac.api.docstrings import argument_help

PAGE = Path(__file__).parents[1] / "docs/reference/api.md"

INTRODUCTION = """# Python API

<!-- scripts/make_api_reference.py writes this page from the docstrings. Edit those. -->

```python
import cpgen_isaac as cpgen
```

Each function is a command of `cpgen`. Its keywords are the command's flags, and its result has the fields of `--json`.
A mistake raises `cpgen.UserError`, with the message that the command would print. Progress goes to stderr.

A path may be a string or a `Path`, and `task` may also be a `Task`, except in `compare`. Where a flag takes several
values, pass one or a list. Where it takes `NAME=VALUE` pairs, pass a dict, as in
`scale_range={"cube": (0.8, 1.2)}`."""

# By section, the further classes and functions of each module.
SECTIONS = {
    "Defining a task": {
        "task.task": ["Task", "Placement", "Distractors", "Physics", "ScaleDraw"],
        "geometry.model": ["ObjectModel", "Link"],
        "geometry.part": ["box"],
        "geometry.solids": ["rod", "lathe", "tube", "frame"],
        "geometry.pose": ["make", "from_rpy", "compose", "inverse", "relative"],
        "task.script": ["Script", "pointing_down"],
        "task.state": ["State"],
        "task.registry": ["find_task"],
    },
    "Reading datasets and checkpoints": {
        "dataset.reader": ["open_dataset", "Dataset"],
        "dataset.records": ["Attempt", "Failure"],
        "policy.checkpoint": ["load_policy"],
    },
    "Kinematics": {
        "solver.keypoints": ["solve"],
        "robot.kinematics": ["tool_pose"],
        "robot.robot_model": ["load_robot"],
    },
}


def command(function) -> str:
    """Its description, and a table of its arguments."""
    description, helps = inspect.getdoc(function).partition("Args:")[0].strip(), argument_help(function)
    signature = inspect.signature(function)
    returned = getattr(signature.return_annotation, "__name__", signature.return_annotation)
    rows = [
        f"| `{name}` | {'required' if each.default is each.empty else f'`{each.default!r}`'} | {helps[name]} |"
        for name, each in signature.parameters.items()
    ]
    table = "\n".join(["| Argument | Default | Meaning |", "|---|---|---|", *rows]) if rows else ""
    returns = f"Returns `{returned}`." if returned else ""
    return "\n\n".join(filter(None, [f"### `{function.__name__}`", description, table, returns]))


def outline(item) -> str:
    """Its source, less its functions' bodies, its private members and the methods that have no docstring."""
    source = textwrap.dedent(inspect.getsource(inspect.unwrap(item)))
    lines, tree = dict(enumerate(source.splitlines(), 1)), ast.parse(source).body[0]
    for node in tree.body if isinstance(tree, ast.ClassDef) else [tree]:
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) and not is_private(node.name):
            first = node.body[0].end_lineno + 1
        elif not isinstance(node, ast.FunctionDef) and not ast.unparse(node).startswith("_"):
            continue
        for number in range(first, node.end_lineno + 1):
            del lines[number]
    blocks = filter(None, (block.strip("\n") for block in "\n".join(lines.values()).split("\n\n")))
    return "```python\n" + "\n\n".join(blocks) + "\n```"


def is_private(name: str) -> bool:
    return name.startswith("_") and name != "__call__"


def page() -> str:
    public = [getattr(cpgen_isaac, name) for name in cpgen_isaac.__all__]
    parts = [INTRODUCTION, "## Functions", *(command(each) for each in public if inspect.isfunction(each))]
    parts.append("## Results, policies and errors")
    parts += [f"### `{each.__name__}`\n\n{outline(each)}" for each in public if inspect.isclass(each)]
    for title, modules in SECTIONS.items():
        parts.append(f"## {title}")
        for module, names in modules.items():
            for name in names:
                item = resolve_name(f"cpgen_isaac.{module}:{name}")
                parts.append(f"### `{name}`\n\nFrom `cpgen_isaac.{module}`.\n\n{outline(item)}")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
