"""A task's arguments, which come from Python or as the command line's text. Messages name the flag."""

import contextlib
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pipeline.errors import UsageError, spelled
from pipeline.model import CHANGE_ID
from pipeline.paths import program_name
from pipeline.source.remote import without_credentials

Names = Sequence[str | Path] | Path
_UNITS = {"s": 1, "m": 60, "h": 3600}


def whole_number(name: str, value: int | str, least: int, most: int) -> int:
    if re.fullmatch(r"[0-9]{1,11}", str(value)) and least <= int(value) <= most:
        return int(value)
    raise UsageError(f"{spelled(name)} takes a whole number from {least} to {most}, not {value!r}.")


def number(name: str, value: float | str, least: float, most: float) -> float:
    with contextlib.suppress(ValueError):
        if least <= float(value) <= most:
            return float(value)
    raise UsageError(f"{spelled(name)} takes a number from {least:g} to {most:g}, not {value!r}.")


def seconds(name: str, value: float | str) -> float:
    found = re.fullmatch(r"([0-9]{1,7}(?:\.[0-9]{1,3})?) ?([smh]?)", str(value).strip().lower())
    if not found or not float(found[1]):
        raise UsageError(f"{spelled(name)} takes a time above zero, such as 90s, 45m or 2h, not {value!r}.")
    return float(found[1]) * _UNITS[found[2] or "s"]


def change_ids(name: str, value: Names | None) -> tuple[str, ...]:
    ids = tuple(one.strip().lower() for given in listed(value) for one in given.split(","))
    if odd := [one for one in ids if not re.fullmatch(CHANGE_ID, one)]:
        raise UsageError(f"{spelled(name)} takes the id of a change, such as 7c1f2a, not {odd[0]!r}.")
    return ids


def require_arguments(given: Mapping[str, object], known: type) -> None:
    """Python checks no key of a TypedDict, and a misspelt one must not be dropped in silence."""
    if unknown := given.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def listed(value: Names | None) -> list[str]:
    """A lone name is a list of one, and not of its letters."""
    return [str(value)] if isinstance(value, str | Path) else [str(item) for item in value or ()]


def command_line(task: str, options: Mapping[str, Any]) -> tuple[str, ...]:
    """The command with these flags. It is saved in results, so what may be a secret is left as `...`."""
    words = [program_name(), task]
    for name, given in options.items():
        if isinstance(given, bool) or given is None:
            words += [spelled(name)] if given else []
            continue
        values = list(given) if isinstance(given, list | tuple) else [given]
        if isinstance(given, Mapping):
            values = [f"{key}={value}" for key, value in given.items()]
        elif name in ("prepare", "cleanup") and len(values) > 1:
            values = [shlex.join(map(str, values))]
        for value in values:
            words += [spelled(name), _public(name, str(value))]
    return tuple(words)


def _public(flag: str, value: str) -> str:
    if flag in ("header", "body", "expect_body"):
        return "..."
    if flag in ("check_command", "prepare", "cleanup"):
        program, *arguments = shlex.split(value) or [""]
        return f"{program} ..." if arguments else value
    return without_credentials(value) if "://" in value else value
