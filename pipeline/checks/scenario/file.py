"""Reading a scenario. Whatever is wrong with it is found here, before any build, with its line and key."""

import contextlib
import difflib
import functools
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from pipeline import text
from pipeline.checks.scenario.format import (
    API_VERSION,
    BUILT_IN_NAMES,
    KIND,
    NAME,
    REFERENCE,
    Scenario,
    Step,
    Unquoted,
    expanded,
    typed,
)
from pipeline.errors import UsageError

T = TypeVar("T")

MOST_BYTES = 256 << 10
_MOST_VALUES = 50_000
_MOST_CHARACTERS = 32 << 20
_NAME_RULE = "takes a name of up to 20 lowercase letters, digits and dashes"
_SECOND = "${second-namespace}"
_QUOTE = "put quotes around a value that holds ${...}"
_REWORDED = {
    "extra_forbidden": "is not a key here",
    "missing": "is missing",
    "model_type": "takes keys and values",
    "dict_type": "takes keys and values",
    "list_type": "takes a list",
    "tuple_type": "takes a list",
    "too_short": "is empty",
}


class _Wrong(Exception):
    def __init__(self, keys: Sequence[str | int], problem: str) -> None:
        self.keys, self.problem = keys, problem


@dataclass
class _Size:
    """Aliases and `repeat` can make a small file stand for a huge one."""

    values: int = 0
    characters: int = 0

    def add(self, characters: int) -> None:
        self.values, self.characters = self.values + 1, self.characters + characters
        if self.values > _MOST_VALUES or self.characters > _MOST_CHARACTERS:
            raise _Wrong((), f"stands for more than {_MOST_VALUES} values or {_MOST_CHARACTERS >> 20} MB")


def read_scenario(file: Path, *, ours: bool = False) -> Scenario:
    """libyaml is ten times quicker, but deep nesting crashes it, so it reads only files that are `ours`."""
    loader = yaml.CBaseLoader if ours and yaml.__with_libyaml__ else yaml.BaseLoader
    return _read(
        file, functools.partial(_checked, folder=file.parent), "A scenario has a version and steps.", loader
    )


def read_object(file: Path) -> dict[str, Any]:
    """A part of a Kubernetes object, read as those in a scenario are."""

    def checked(document: Any) -> dict[str, Any]:
        if not isinstance(document, dict):
            raise _Wrong((), _REWORDED["dict_type"])
        return dict(typed(document))

    return _read(file, checked, "It takes keys and values.")


def _read(file: Path, checked: Callable[[Any], T], expected: str, loader: Any = yaml.BaseLoader) -> T:
    try:
        with file.open("rb") as opened:
            data = opened.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    if len(data) > MOST_BYTES:
        raise UsageError(f"{file} is over the limit of {MOST_BYTES >> 10} KB.")
    try:
        root = _composed(file, text.decode(data), expected, loader)
        return checked(_plain(root, (), _Size()))
    except RecursionError:
        raise UsageError(f"{file} is nested too deeply.") from None
    except _Wrong as wrong:
        line, keys = _located(root, wrong.keys)
        raise UsageError(f"{file}, line {line}: {keys or 'the file'} {wrong.problem}.") from None


def _composed(file: Path, source: str, expected: str, loader: Any) -> yaml.Node:
    try:
        root: yaml.Node | None = yaml.compose(source, loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        hint = f"; {_QUOTE}" if "${" in "".join(source.splitlines()[line : line + 1]) else ""
        problem = ", ".join(filter(None, (error.context, error.problem)))
        raise UsageError(f"{file}, line {line + 1} is not YAML: {problem}{hint}.") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise UsageError(
            f"{file} is not YAML: it has a control character, or an escape for no character."
        ) from None
    if root is None:
        raise UsageError(f"{file} is empty. {expected}")
    return root


def _plain(node: yaml.Node, keys: tuple[str | int, ...], size: _Size) -> Any:
    if isinstance(node, yaml.ScalarNode):
        size.add(len(node.value))
        if re.search("[\ud800-\udfff]", node.value):
            raise _Wrong(keys, "has half of a character; write it as \\U and eight digits")
        return node.value if node.style else Unquoted(node.value)
    size.add(0)
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*keys, number), size) for number, item in enumerate(node.value)]
    mapping: dict[str, Any] = {}
    _merge(node, keys, size)
    for key, value in node.value:
        if not isinstance(key.value, str):
            raise _Wrong(keys, f"has a key that is not text; {_QUOTE}")
        if key.value in mapping:
            raise _Wrong((*keys, key.value), "is given twice")
        mapping[key.value] = _plain(value, (*keys, key.value), size)
    # A wrong one is reported by the key that takes it.
    with contextlib.suppress(ValueError):
        size.add(len(expanded(mapping)))
    return mapping


def _merge(node: yaml.Node, keys: tuple[str | int, ...], size: _Size) -> None:
    """Writes out `<<:` in place, so that a mistake in what was merged is still found at its line."""
    merges = [(key, value) for key, value in node.value if key.value == "<<" and not key.style]
    pairs = [pair for pair in node.value if pair not in merges] if merges else node.value
    for _, value in merges:
        for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
            if not isinstance(source, yaml.MappingNode):
                raise _Wrong((*keys, "<<"), "takes keys and values, or a list of those")
            _merge(source, keys, size)
            # A mapping's own keys win, and then those of the earlier source.
            taken = {key.value for key, _ in pairs if isinstance(key.value, str)}
            for key, item in source.value:
                size.add(0)
                if not (isinstance(key.value, str) and key.value in taken):
                    pairs.append((key, item))
    node.value = pairs


def _checked(document: Any, folder: Path) -> Scenario:
    try:
        scenario = Scenario.model_validate(document)
    except ValidationError as error:
        # A misspelt key is the likeliest cause of whatever else is reported, and a mapping was not meant as text.
        first = min(
            error.errors(),
            key=lambda one: (
                one["type"] != "extra_forbidden",
                one["type"] == "string_type" and isinstance(one["input"], dict),
            ),
        )
        said = str(first["ctx"]["error"]) if first["type"] == "value_error" else _REWORDED.get(first["type"])
        said = _NAME_RULE if first.get("ctx", {}).get("pattern") == NAME else said
        raise _Wrong(first["loc"], said or f"is wrong: {first['msg'][0].lower()}{first['msg'][1:]}") from None
    makers: dict[str, Step] = {}
    names = {name for step in scenario.steps for name in step.names_given}
    for number, step in enumerate(scenario.steps):
        if problem := (
            _malformed(step.apply)
            or _misnamed(step, makers, names)
            or _unreadable(step, folder)
            or _unrunnable(step, scenario.steps[:number])
        ):
            raise _Wrong(("steps", number, step.kind), problem)
        makers |= dict.fromkeys(step.names_given, step)
    if all(step.needs for step in scenario.steps):
        raise _Wrong(("steps",), "all have needs, so none might run; put the needs at the top of the file")
    return scenario


def _malformed(body: dict[str, Any] | None) -> str | None:
    if body is None:
        return None
    metadata = body["metadata"] if isinstance(body.get("metadata"), dict) else {}
    forms = ((API_VERSION, body.get("apiVersion")), (KIND, body.get("kind")), (".+", metadata.get("name")))
    if not all(isinstance(value, str) and re.fullmatch(form, value) for form, value in forms):
        return "takes an object with an apiVersion, a kind and a metadata.name"
    if not re.fullmatch(NAME, metadata["name"]) or metadata.get("namespace", _SECOND) != _SECOND:
        return f"{_NAME_RULE}, and no namespace but {_SECOND}"
    return None if isinstance(metadata.get("labels", {}), dict) else "takes labels as keys and values"


def _misnamed(step: Step, makers: dict[str, Step], names: set[str]) -> str | None:
    """`makers` has the earlier step that gave each name, of all `names`. A scenario changes only what it has made."""
    action = getattr(step, step.kind)
    function, name = getattr(action, "function", None), getattr(action, "name", None)
    maker = makers.get(function or name or "") if step.kind != "metric" else None
    if function and not (maker and maker.function):
        return f"names the function {function}, which no earlier step makes"
    if step.kind in ("patch", "delete") and (
        action.namespace or action.labels or (name and (not maker or maker.save))
    ):
        return "can change only what an earlier step has made"
    if step.kind in ("update", "patch", "delete") and maker and maker.function and maker.function.existing:
        return f"can change only what an earlier step has made, and {function or name} was there already"
    if step.log and step.log.container == "builder" and maker and not _is_built(maker):
        return f"reads the builder's log, and {function} has no `package: source`"
    if taken := {"namespace", "runtime-image", *makers}.intersection(step.names_given):
        return f"gives the name {min(taken)} a second time"
    known = [*BUILT_IN_NAMES, *makers, *(() if step.save else step.names_given)]
    for used in REFERENCE.findall(repr(step)):
        if used not in known and used in names:
            return f"uses ${{{used}}} before the step that gives this name has run"
        # Under `lacks`, a misspelt name would make a step that cannot fail.
        if used not in known and (close := difflib.get_close_matches(used, known, 1, 0.75)):
            return f"uses ${{{used}}}, which no earlier step names; did you mean ${{{close[0]}}}?"
    if (new := step.function) and not new.existing and new.namespace not in (None, _SECOND):
        return f"can make a function in no other namespace but {_SECOND}"
    if maker and (lacking := set(maker.needs) - set(step.needs)):
        return f"uses {function or name}, which is made only with {min(lacking)}, so it needs that too"
    return None


def _is_built(maker: Step) -> bool:
    return bool(maker.function and (maker.function.package == "source" or maker.function.existing))


def _unreadable(step: Step, folder: Path) -> str | None:
    """Reads a function's file of code, which is found from the scenario's own folder."""
    if not (step.function and step.function.file):
        return None
    try:
        with (folder / step.function.file).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        return f"cannot read {folder / step.function.file}: {getattr(error, 'strerror', None) or error}"
    step.function.has_read(content)
    return (
        None if 0 < len(content) <= MOST_BYTES else f"has a file that is empty, or over {MOST_BYTES >> 10} KB"
    )


def _unrunnable(step: Step, earlier: Sequence[Step]) -> str | None:
    if not step.run or shutil.which(program := step.run[0]) or REFERENCE.search(program):
        return None
    # An earlier step that names it may be what builds it.
    if "/" in program and any(Path(program).name in word for one in earlier for word in one.run or ()):
        return None
    where = "Check its mode, and its path from the current folder" if "/" in program else "It is not on PATH"
    return f"names {program[:200]!r}, which is no program that can be run. {where}"


def _located(node: yaml.Node, keys: Sequence[str | int]) -> tuple[int, str]:
    """The line of the deepest of these keys that the file has, and their spelling."""
    line, spelled = node.start_mark.line, ""
    for key in keys:
        if isinstance(key, int) and isinstance(node, yaml.SequenceNode):
            node = node.value[key]
            line, spelled = node.start_mark.line, f"{spelled}[{key + 1}]"
        elif isinstance(node, yaml.MappingNode):
            found = [pair for pair in node.value if pair[0].value == key]
            # Before the last, a key that the file lacks is pydantic's name for one side of a union.
            spelled += f".{key}" if found or key == keys[-1] else ""
            if found:
                line, node = found[-1][0].start_mark.line, found[-1][1]
    return line + 1, spelled.removeprefix(".")
