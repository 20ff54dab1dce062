"""Finding and parsing the few lines of a log that matter."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, tzinfo
from typing import Any

_POD_PREFIX = re.compile(r"\[pod/([^\]]+)\]")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_GO_TIME = re.compile(r"(\d{4})/(\d\d)/(\d\d) (\d\d:\d\d:\d\d)")
_STACK_LINE = re.compile(r"\.go:\d+ \+0x|\(\{?0x|\(\.*\)$|goroutine \d+")
_DECODER = json.JSONDecoder()
_QUOTE_LENGTH = 400


def matching(block: str, needles: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each line that holds a needle, with that needle, in order.

    One `find` per needle is several times faster than a regular expression or a loop over lines.
    """
    hits = []
    for needle in needles:
        at = block.find(needle)
        while at >= 0:
            end = block.find("\n", at)
            end = len(block) if end < 0 else end
            hits.append((block.rfind("\n", 0, at) + 1, end, needle))
            at = block.find(needle, end)
    hits.sort()
    for begin, end, needle in hits:
        yield needle, block[begin:end]


def pod_of(line: str) -> str:
    """The pod that `kubectl logs --prefix` names."""
    found = _POD_PREFIX.match(line)
    return found[1] if found else ""


def fields_of(line: str) -> dict[str, Any]:
    """A JSON line's object, or the one that ends a console line, after any prefix."""
    begin = line.find("{")
    if begin < 0:
        return {}
    try:
        fields: dict[str, Any] = _DECODER.raw_decode(line, begin)[0]
    except (ValueError, RecursionError):
        return {}
    # Docker's json-file driver and most collectors wrap the line.
    inner = fields.get("log")
    return fields_of(inner) if isinstance(inner, str) and "msg" not in fields else fields


def time_of(line: str, zone: tzinfo = UTC) -> datetime | None:
    """The first time on the line. Go's own logger names no zone, so it is taken to be in `zone`."""
    plain = None if '"ts"' in line else _GO_TIME.search(line)
    try:
        if found := _ISO_TIME.search(line, 0, plain.start() if plain else len(line)):
            time = datetime.fromisoformat(found[0])
        elif plain:
            time = datetime.fromisoformat("{}-{}-{}T{}".format(*plain.groups()))
        else:
            return None
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=zone)


def begins_midway(first_line: str) -> bool:
    """Whether a log's first line is part of a stack trace, or the end of a longer line."""
    torn = first_line.rstrip().endswith("}") and not (time_of(first_line) or fields_of(first_line).get("msg"))
    return torn or bool(_STACK_LINE.search(first_line))


def ends_midway(last_line: str) -> bool:
    """Whether a last line without a newline stops in the middle."""
    return bool(last_line.strip()) and not last_line.rstrip().endswith("}")


def quote(line: str) -> str:
    line = line.strip()
    return line if len(line) <= _QUOTE_LENGTH else line[:_QUOTE_LENGTH] + " ..."
