"""Writing measurements into the user's cell file, which keeps its other keys, its order and its comments."""

import shutil
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq

from cpgen_isaac.dataset.output import atomically
from cpgen_isaac.errors import UserError
from cpgen_isaac.robot.cell import Cell
from cpgen_isaac.schema import read_yaml


def update_cell_file(path: Path, changes: Mapping[str, Any], defaults: Cell) -> Cell:
    """Set the nested keys of `changes`, and return the cell as it now reads. The old file stays as NAME.bak."""
    path = path.resolve()
    intended = read_yaml(path, Cell, defaults).model_dump()
    _merge(intended, changes)
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    content = yaml.load(path)
    _merge(content, changes)
    with atomically(path) as temporary:
        yaml.dump(content, temporary)
        cell = read_yaml(temporary, Cell, defaults)
        if cell != Cell.model_validate(intended):
            raise UserError(f"{path} shares values through a YAML anchor (&), so others would change. Write them out")
        shutil.copymode(path, temporary)
        shutil.copy2(path, path.with_name(f"{path.name}.bak"))
    return cell


def _merge(content: MutableMapping[str, Any], changes: Mapping[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, Mapping):
            if content.get(key) is None:
                content[key] = {}
            _merge(content[key], value)
        elif isinstance(content.get(key), CommentedSeq) and len(content[key]) == len(value):
            for index, item in enumerate(value):  # Comments hang on the items of a list.
                content[key][index] = item
        elif isinstance(value, list | tuple):
            content[key] = CommentedSeq(value)
            content[key].fa.set_flow_style()
        else:
            content[key] = value
