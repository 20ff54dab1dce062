"""Reads pipeline.toml however it was saved."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pipeline.errors import UsageError
from pipeline.text import decode

VERSION = 1
MOST_BYTES = 1_000_000
_MOST_REPAIRS = 200
_QUOTING = "text needs quotes, as does a key with / in it, and text with \\ needs single ones"

# tomllib's time and memory grow with the square of a key's parts. No setting has more than five.
_MOST_KEY_PARTS = 32
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{_MOST_KEY_PARTS}}}", re.MULTILINE)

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


def read_settings(path: Path) -> dict[str, Any]:
    document = _parse(read_text(path, f"the settings file {path}"), path)
    version = document.get("version", VERSION)
    if type(version) is int and version > VERSION:
        raise UsageError(f"{path} has version {version}, and this release reads {VERSION}; upgrade it.")
    if version != VERSION or version is True:
        raise UsageError(f"{path}: version takes the number {VERSION}.")
    return document


def _parse(text: str, path: Path) -> dict[str, Any]:
    """Only a line that TOML rejects is repaired, so curly quotes inside a good string stay."""
    lines = text.split("\n")
    for _ in range(_MOST_REPAIRS):
        text = "\n".join(lines)
        if long := _LONG_KEY.search(text):
            line = text.count("\n", 0, long.start()) + 1
            raise UsageError(
                f"{path}: line {line} has a key of over {_MOST_KEY_PARTS} dotted parts; remove it."
            )
        try:
            return tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            problem = str(error)
        found = re.search(r"\(at line (\d+)", problem)
        index = int(found[1]) - 1 if found else len(lines) - 1
        if lines[index] == (repaired := lines[index].translate(PLAIN)):
            break
        lines[index] = repaired
    raise UsageError(f"{path} is not valid TOML: {problem}; {_QUOTING}.")
