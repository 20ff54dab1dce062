"""Reading a scenario. Whatever is wrong with it is found here, before any build, with its line and key."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from pipeline import text
from pipeline.errors import UsageError
from pipeline.scenario.format import Scenario, Step, Unquoted

MOST_BYTES = 256 << 10
# Aliases can make a small file stand for a huge one.
_MOST_VALUES = 50_000
_NAME = re.compile(r"[a-z]([a-z0-9-]{0,18}[a-z0-9])?")
_REWORDED = {
    "extra_forbidden": "is not a key here",
    "missing": "is missing",
    "model_type": "takes keys and values",
}


class _Wrong(Exception):
    def __init__(self, keys: Sequence[str | int], problem: str) -> None:
        self.keys, self.problem = keys, problem


def read_scenario(file: Path) -> Scenario:
    try:
        with file.open("rb") as opened:
            data = opened.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    if len(data) > MOST_BYTES:
        raise UsageError(f"{file} is over the limit of {MOST_BYTES >> 10} KB for a scenario.")
    root = None
    try:
        if (root := yaml.compose(text.decode(data), yaml.BaseLoader)) is None:
            raise UsageError(f"{file} is empty. A scenario has a version and steps.")
        return _checked(_plain(root, (), itertools.count()))
    except yaml.YAMLError as error:
        mark, problem = (
            getattr(error, "problem_mark", None),
            getattr(error, "problem", None) or "an odd character",
        )
        raise UsageError(
            f"{file}{f', line {mark.line + 1}' if mark else ''} is not YAML: {problem}."
        ) from None
    except RecursionError:
        raise UsageError(f"{file} is nested too deeply.") from None
    except _Wrong as wrong:
        assert root
        line, keys = _located(root, wrong.keys)
        raise UsageError(f"{file}, line {line}: {keys or 'the file'} {wrong.problem}.") from None


def _plain(node: yaml.Node, keys: tuple[str | int, ...], values: Iterator[int]) -> Any:
    if next(values) > _MOST_VALUES:
        raise _Wrong((), f"holds more than {_MOST_VALUES} values")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*keys, number), values) for number, item in enumerate(node.value)]
    if not isinstance(node, yaml.MappingNode):
        return node.value if getattr(node, "style", None) else Unquoted(node.value)
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key.value, str):
            raise _Wrong(keys, "has a key that is not text; put quotes around a value that holds ${...}")
        if key.value in mapping:
            raise _Wrong((*keys, key.value), "is given twice")
        mapping[key.value] = _plain(value, (*keys, key.value), values)
    return mapping


def _checked(document: Any) -> Scenario:
    try:
        scenario = Scenario.model_validate(document)
    except ValidationError as error:
        # A misspelt key is the likeliest cause of whatever else is reported.
        first = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        said = str(first["ctx"]["error"]) if first["type"] == "value_error" else _REWORDED.get(first["type"])
        raise _Wrong(first["loc"], said or f"is wrong: {first['msg'][0].lower()}{first['msg'][1:]}") from None
    functions, names = set[str](), {"namespace"}
    for number, step in enumerate(scenario.steps):
        if problem := _misnamed(step, functions, names):
            raise _Wrong(("steps", number, step.kind), problem)
    return scenario


def _misnamed(step: Step, functions: set[str], names: set[str]) -> str | None:
    """Adds the step's own names. A scenario changes only what it has made."""
    action = getattr(step, step.kind)
    if (function := getattr(action, "function", None)) and function not in functions:
        return f"names the function {function}, which no earlier step makes"
    if step.kind in ("patch", "delete") and (action.namespace or (action.name and action.name not in names)):
        return "can change only what an earlier step has made"
    new = [*step.save, *([step.function.name] if step.function else [])]
    if step.apply is not None:
        metadata = step.apply.get("metadata")
        name = metadata.get("name") if isinstance(metadata, dict) else None
        if not all(
            isinstance(one, str) for one in (name, step.apply.get("kind"), step.apply.get("apiVersion"))
        ):
            return "takes an object with an apiVersion, a kind and a metadata.name"
        if not _NAME.fullmatch(str(name)) or "namespace" in step.apply["metadata"]:
            return "takes a name of up to 20 lowercase letters, digits and dashes, and no namespace"
        new.append(str(name))
    if taken := names.intersection(new):
        return f"gives the name {min(taken)} a second time"
    names.update(new)
    functions.update([step.function.name] if step.function else [])
    return None


def _located(node: yaml.Node, keys: Sequence[str | int]) -> tuple[int, str]:
    """The line of the deepest of these keys that the file has, and their spelling."""
    line, spelled = node.start_mark.line, ""
    for key in keys:
        if isinstance(key, int) and isinstance(node, yaml.SequenceNode):
            node = node.value[key]
            line, spelled = node.start_mark.line, f"{spelled}[{key + 1}]"
        elif isinstance(node, yaml.MappingNode):
            spelled += f".{key}"
            if not (found := [pair for pair in node.value if pair[0].value == key]):
                break
            line, node = found[-1][0].start_mark.line, found[-1][1]
    return line + 1, spelled.removeprefix(".")
