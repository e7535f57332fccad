"""The YAML files that users write, read into validated models."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from cpgen_isaac.errors import UserError, did_you_mean, spelt_as

Vector = tuple[float, float, float]
type Place = Sequence[str | int]  # The keys and indices that lead to a value.


class Schema(BaseModel):
    """An immutable record that refuses unknown keys, NaN and infinity. Keys and choices may be in any letter case."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _in_our_spelling(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields, respelt = cls.model_fields, {}
        for key, value in given.items():
            name = spelt_as(key, fields)
            if name in fields and get_origin(fields[name].annotation) is Literal:
                value = spelt_as(value, get_args(fields[name].annotation))
            respelt[name] = value
        return respelt


class _Loader(yaml.SafeLoader):
    """Without two of PyYAML's silent misreadings."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """It lets the last of two equal keys win, which would merge two skills that lack a dash."""
        names = [str(key.value).lower() for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if names[index] in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)

    def construct_integer(self, node: yaml.ScalarNode) -> int:
        """It takes 033 for octal."""
        return int(node.value) if node.value.lstrip("+-").isdecimal() else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)


def read_yaml[S: Schema](path: Path, schema: type[S], defaults: S | None = None) -> S:
    """Read `path` as a `schema`. Keys that it leaves out, at any depth, take their value from `defaults`."""
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _Loader)
        return schema.model_validate(_overlay(defaults.model_dump(), content) if defaults else content)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        problems = (f"line {line_of(path, place)}: {message}" for place, message in describe(error, schema))
        raise UserError(f"{path}, {'; '.join(problems)}") from error


def line_of(path: Path, place: Place) -> int:
    """The line at which a YAML file gives a value, or else the nearest thing that holds it."""
    node, line = yaml.compose(path.read_bytes(), _Loader), 0
    for key in place:
        if isinstance(node, yaml.MappingNode):
            found = [pair for pair in node.value if str(pair[0].value).lower() == str(key).lower()]
        else:
            items = node.value if isinstance(node, yaml.SequenceNode) else []
            found = [(item, item) for index, item in enumerate(items) if index == key]
        if not found:
            break
        line, node = found[0][0].start_mark.line, found[0][1]
    return line + 1


def describe(error: ValidationError, schema: type[Schema]) -> Iterator[tuple[Place, str]]:
    """Each mistake's place and message, without those that only follow from another."""
    problems = error.errors()
    misspelt = {problem["loc"][:-1] for problem in problems if problem["type"] == "extra_forbidden"}
    for problem in problems:
        place, kind = problem["loc"], problem["type"]
        holds_another = any(other["loc"][: len(place)] == place != other["loc"] for other in problems)
        if (kind == "missing" and place[:-1] in misspelt) or (kind == "too_short" and holds_another):
            continue
        wording = {"missing": "missing", "model_type": "expected `key: value` lines"}
        message = wording.get(kind, problem["msg"].removeprefix("Value error, "))
        if kind == "extra_forbidden":
            keys = _keys_at(schema, place[:-1])
            message = f"unknown key.{did_you_mean(str(place[-1]), keys) or ' Choose from: ' + ', '.join(keys)}"
        name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in place).lstrip(".")
        yield place, f"{name}: {message}" if name else message


def _keys_at(schema: type[BaseModel], place: Place) -> list[str]:
    for key in place:
        if key in schema.model_fields:
            schema = next(_models_in(schema.model_fields[str(key)].annotation), schema)
    return list(schema.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _overlay(base: Any, changes: Any) -> Any:
    if isinstance(base, dict) and isinstance(changes, dict):
        changes = {spelt_as(key, base): value for key, value in changes.items()}
        return base | {key: _overlay(base.get(key), value) for key, value in changes.items()}
    return changes
