"""A Result as JSON, checked against the schema in both directions."""

import dataclasses
import functools
import json
import re
import textwrap
from collections.abc import Mapping
from typing import Any

from pipeline.model import Result, Trial
from pipeline.paths import resource
from pipeline.report.schema import SCHEMA_FILE

VERSION = 1
# A file name that is not UTF-8 reaches Python as these, and strict JSON readers refuse them.
_SURROGATE = re.compile("[\ud800-\udfff]")
_LARGEST_NUMBER = 1e100


class Invalid(ValueError):
    """Not a result. The message says where and why."""


class Newer(Invalid):
    """A result in a later version of the format."""


class Encoder:
    """Encodes a growing result again and again, and pays for each trial once."""

    def __init__(self) -> None:
        self._trials: dict[int, tuple[Trial, str]] = {}

    def encode(self, result: Result) -> str:
        head = _checked_text(dataclasses.replace(result, trials=()), None)
        if not result.trials:
            return head + "\n"
        trials = ",\n".join(self._trial(index, trial) for index, trial in enumerate(result.trials))
        # JSON escapes the line ends in strings, so only the top level's key can match.
        return head.replace('\n  "trials": []', f'\n  "trials": [\n{trials}\n  ]', 1) + "\n"

    def _trial(self, index: int, trial: Trial) -> str:
        if index not in self._trials or self._trials[index][0] != trial:
            # A frozen trial's dictionaries can still change.
            snapshot = dataclasses.replace(trial, seconds=dict(trial.seconds), logs=dict(trial.logs))
            self._trials[index] = snapshot, textwrap.indent(_checked_text(snapshot, "Trial"), "    ")
        return self._trials[index][1]


def decode(text: str) -> Result:
    import pydantic

    try:
        document = json.loads(text, parse_float=_float, parse_int=_int, parse_constant=_float)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"it is not JSON ({error})") from error
    version = document.get("schema_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise Newer(f"version {version}")
    try:
        _check(document, None)
        result: Result = _adapter().validate_python(_plain(document))
    except (pydantic.ValidationError, RecursionError) as error:
        raise Invalid("a value in it cannot be read") from error
    return result


def _float(text: str) -> float:
    if not abs(number := float(text)) < _LARGEST_NUMBER:
        raise ValueError(f"{text[:20]} is out of range")
    return number


def _int(text: str) -> int:
    _float(text)
    return int(text)


def _checked_text(record: Result | Trial, definition: str | None) -> str:
    document = _plain(record)
    _check(document, definition)
    return json.dumps(document, indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {_plain(str(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return _SURROGATE.sub("\ufffd", str(value))


def _check(document: Any, definition: str | None) -> None:
    from jsonschema.exceptions import best_match

    if error := best_match(_validator(definition).iter_errors(document)):
        # The message quotes the value, which may be the whole file; its end says what is wrong.
        message = error.message if len(error.message) <= 120 else f"... {error.message[-100:]}"
        raise Invalid(f"at {error.json_path}, {message}")


@functools.cache
def _validator(definition: str | None) -> Any:
    from jsonschema import Draft202012Validator

    schema = json.loads(resource(SCHEMA_FILE).read_text(encoding="utf-8"))
    if definition:
        schema = {**schema["$defs"][definition], "$defs": schema["$defs"]}
    return Draft202012Validator(schema)


@functools.cache
def _adapter() -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(Result)
