"""The YAML files that users write, read into validated models."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from cpgen_isaac.errors import UserError

Vector = tuple[float, float, float]


class Schema(BaseModel):
    """An immutable record that refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML lets the last of two equal keys win, which would silently merge two skills that lack a dash."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def read_yaml[S: Schema](path: Path, schema: type[S], defaults: S | None = None) -> S:
    """Read `path` as a `schema`. Keys that it leaves out, at any depth, take their value from `defaults`."""
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _UniqueKeyLoader)
        return schema.model_validate(_overlay(defaults.model_dump(), content) if defaults else content)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        raise UserError(f"{path}: {'; '.join(map(_describe, error.errors()))}") from error


def _overlay(base: Any, changes: Any) -> Any:
    if isinstance(base, dict) and isinstance(changes, dict):
        return base | {key: _overlay(base.get(key), value) for key, value in changes.items()}
    return changes


def _describe(problem: Any) -> str:
    place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in problem["loc"]).lstrip(".")
    wording = {"extra_forbidden": "unknown key", "missing": "missing", "model_type": "expected `key: value` lines"}
    message = wording.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return f"{place}: {message}" if place else message
