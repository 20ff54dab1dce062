"""Reads pipeline.toml however it was saved, and checks it against its schema."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pipeline.errors import UsageError
from pipeline.settings.fields import FIELDS, GENERAL
from pipeline.text import decode

VERSION = 1
MOST_BYTES = 1_000_000
_MOST_REPAIRS = 200
_QUOTING = "text needs quotes, as does a key with / in it, and text with \\ needs single ones"

# What word processors and chat windows put in place of quotes and spaces.
PLAIN = str.maketrans("\u201c\u201d\u201e\u2018\u2019\u00a0\u202f\u3000", '"""\'\'   ', "\u200b\ufeff")


def read_text(path: Path, what: str) -> str:
    """A small file's text. `what` names it in an error."""
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {what}: {error.strerror}; check its path.") from None
    if len(data) > MOST_BYTES:
        raise UsageError(f"Cannot read {what}: it is over the limit of 1 MB; check its path.")
    return decode(data)


def nearest(word: str, choices: Iterable[str]) -> str:
    """The end of a sentence about a wrong name."""
    known = list(choices)
    close = difflib.get_close_matches(word.lower().replace("-", "_"), known, 1)
    close = close or [choice for choice in known if choice.startswith(word)]
    return f"did you mean {close[0]}?" if close else f"the choices are {', '.join(known)}."


def read_settings(path: Path) -> dict[str, Any]:
    document = _parse(read_text(path, f"the settings file {path}"), path)
    version = document.get("version", VERSION)
    if type(version) is int and version > VERSION:
        raise UsageError(f"{path} has version {version}, and this release reads {VERSION}; upgrade it.")
    _check(document, path)
    return document


def _parse(text: str, path: Path) -> dict[str, Any]:
    """Only a line that TOML rejects is repaired, so curly quotes inside a good string stay."""
    lines = text.split("\n")
    for _ in range(_MOST_REPAIRS):
        try:
            return tomllib.loads("\n".join(lines))
        except (ValueError, RecursionError) as error:
            problem = str(error)
        found = re.search(r"\(at line (\d+)", problem)
        index = int(found[1]) - 1 if found else len(lines) - 1
        if lines[index] == (repaired := lines[index].translate(PLAIN)):
            break
        lines[index] = repaired
    raise UsageError(f"{path} is not valid TOML: {problem}; {_QUOTING}.")


def schema() -> dict[str, Any]:
    def table(properties: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "type": "object",
            "description": "a table",
            "properties": properties,
            "additionalProperties": False,
        }

    def section(name: str) -> dict[str, Any]:
        keys = ((field.key.rpartition("."), field.shape) for field in FIELDS)
        return {key: shape for (within, _, key), shape in keys if within == name}

    target = table({**section(""), "calls": table(section("calls")), "timeouts": table(section("timeouts"))})
    return table(
        {
            "version": {"const": VERSION, "description": f"the number {VERSION}"},
            **{field.key: field.shape for field in GENERAL},
            "targets": {
                "type": "object",
                "description": "one [targets.NAME] table for each cluster",
                "additionalProperties": {**target, "description": "a table, headed [targets.NAME]"},
            },
        }
    )


def _check(document: dict[str, Any], path: Path) -> None:
    # Slow to import, and most runs in the lab have no file.
    import jsonschema

    error: Any = next(jsonschema.Draft202012Validator(schema()).iter_errors(document), None)
    if error is None:
        return
    where = ".".join(map(str, error.absolute_path))
    # The validator's own message quotes the value, which may be a secret.
    if error.validator != "additionalProperties":
        raise UsageError(f"{path}: {where} takes {error.schema['description']}.")
    known = error.schema["properties"]
    key = next(key for key in error.instance if key not in known)
    raise UsageError(f"{path}: {where}{'.' if where else ''}{key} is not a setting; {_hint(key, known)}")


def _hint(key: str, known: Iterable[str]) -> str:
    if key in ("version", *(field.key for field in GENERAL)):
        return "it belongs at the top of the file, above every [table]."
    if key in ("token", "api_token"):
        return "keep the token out of this file, with token_env or token_file under [targets.NAME.calls]."
    for field in FIELDS:
        section, _, name = field.key.rpartition(".")
        if key in (name, field.option) and name not in known:
            return f"put {name} under [targets.NAME{'.' if section else ''}{section}]."
    return nearest(key, known)
