"""A Result as JSON, checked against the schema in both directions."""

import functools
import json
import re
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from pydantic import ValidationError

from pipeline.model import Result
from pipeline.paths import resource
from pipeline.report.schema import SCHEMA_FILE, adapter

VERSION = 1
# A file name that is not UTF-8 reaches Python as these, and strict JSON readers refuse them.
_SURROGATE = re.compile("[\ud800-\udfff]")
_LARGEST_NUMBER = 1e100


class InvalidResult(ValueError):
    """Not a result. The message says where and why."""


class NewerResult(InvalidResult):
    """A result in a later version of the format."""


class Encoder:
    """Encodes a growing result again and again. The schema is slow to check, so each trial is checked once."""

    def __init__(self) -> None:
        self._checked: list[Any] = []

    def encode(self, result: Result) -> str:
        document = _as_json(adapter().dump_python(result, warnings=False))
        _check(document | {"trials": [trial for trial in document["trials"] if trial not in self._checked]})
        self._checked = document["trials"]
        return json.dumps(document, indent=2, allow_nan=False) + "\n"


def decode(text: str) -> Result:
    try:
        document = json.loads(text, parse_float=_number, parse_int=_number, parse_constant=_number)
    except (ValueError, RecursionError) as error:
        raise InvalidResult(f"it is not JSON ({error})") from error
    version = document.get("schema_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise NewerResult(f"version {version}")
    try:
        _check(document)
        return adapter().validate_python(_as_json(document))
    except (ValidationError, RecursionError) as error:
        raise InvalidResult("a value in it cannot be read") from error


def _number(text: str) -> float:
    if not abs(float(text)) < _LARGEST_NUMBER:
        raise ValueError(f"{text[:20]} is out of range")
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _as_json(value: Any) -> Any:
    return json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False, default=str)))


def _check(document: Any) -> None:
    if error := best_match(_validator().iter_errors(document)):
        # The message quotes the value, which may be the whole file; its end says what is wrong.
        message = error.message if len(error.message) <= 120 else f"... {error.message[-100:]}"
        raise InvalidResult(f"at {error.json_path}, {message}")


@functools.cache
def _validator() -> Draft202012Validator:
    return Draft202012Validator(json.loads(resource(SCHEMA_FILE).read_bytes()))
