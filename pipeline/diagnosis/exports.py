"""Takes log entries out of what exporters wrap them in: JSON, CSV and YAML."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import yaml

COMPONENTS = "executor|router|buildermgr|storagesvc|kubewatcher|timer|webhook|mqtrigger|canaryconfig"

# Lower case, without CloudWatch's `@`, and the most exact first.
_MESSAGE_KEYS = (
    *("jsonpayload", "textpayload", "log", "log_processed", "message", "line", "content", "body"),
    *("logmessage", "_raw", "_msg"),
)
_TIME_KEYS = ("tsns", "timestamp", "time", "date", "_time", "__realtime_timestamp", "timegenerated")
_POD_KEY = re.compile("pod|stream|labels|fields|kubernetes|resource|tags")
_POD = re.compile(rf"\[pod/([^/\]]+)|(?<![a-z])((?:{COMPONENTS})(?:-[a-z0-9]+)+)")
# What a line or a stack has, and the bare message of a parsed line lacks.
_WHOLE_LINE = re.compile(r'"msg"|\t|\.go:\d|\)$|panic|\d:\d\d:\d')
_JSON_DOCUMENT = re.compile(r'^(?:[\[{][ \t]*$|\[ *[\[{"])', re.MULTILINE)
_JSON_VALUE = re.compile(r'\s*(?=\{|\[\s*[\[{"]|".*"$)', re.MULTILINE)
_CSV_CELL = re.compile(r'(?:^|([,;\t|]))"[^"\n]*\{""', re.MULTILINE)
_YAML_DOCUMENT = re.compile(r"^(?:insertId|jsonPayload|textPayload):", re.MULTILINE)
_YAML_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DUMPED_BLOCK = re.compile(r"\|[-+\d]*\n")
# `fission support dump` ends a line after this many bytes.
_DUMPED_LINE = 4096
# `aws logs tail --format json` spreads a line of JSON out, below its time and stream.
_SPREAD = re.compile(r"^\d{4}-\d\d-\d\dT\S+ \S+ ?\n\{\n {4}\"", re.MULTILINE)
_SPREAD_BREAK = re.compile(r"\n(?: {4,}(?=[\"\[\]{}\d-]|true|false|null)|(?=[{}]$))", re.MULTILINE)
# A title or a command line may stand above the data.
_TITLE_LINES = 10
_MOST_BROKEN_VALUES = 20
_DEEPEST = 12


class Entry(NamedTuple):
    message: str | dict[str, Any]
    """As the program wrote it, or as the exporter parsed it."""
    pod: str = ""
    stamp: Any = None
    """The exporter's own time for it, in any spelling."""


class BrokenExport(Exception):
    """The rest of a document cannot be parsed."""


Parser = Callable[[str], Iterator[Entry]]


def parser_for(start: str) -> Parser | None:
    """The parser for a document that begins so, or None for a log that can be read line by line."""
    lines = [line[:2000] for line in start.lstrip().split("\n", _TITLE_LINES)[:_TITLE_LINES]]
    # Whatever follows a line of JSON is the log's own text, and says nothing of its form.
    top = "\n".join(lines[: next((at + 1 for at, line in enumerate(lines) if '{"' in line), None)])
    if _csv_header(top) or _CSV_CELL.search(top):
        return _from_csv
    if top.startswith(('"', "'")) and not top.startswith('""') and ("\\" in top or top[0] == "'"):
        return _from_quoted
    if _JSON_DOCUMENT.search(top) or (top.startswith('{"') and len(lines) == 1 and '"msg":' not in top[:400]):
        return _from_json
    return _from_yaml if _YAML_DOCUMENT.search(top) else None


def restorer_for(start: str) -> Callable[[Iterable[str]], Iterator[str]] | None:
    """For a log whose exporter has broken its lines: what mends them, given blocks of whole lines."""
    if _DUMPED_BLOCK.match(start):
        return lambda blocks: (_rejoined(block, indent="  ") for block in blocks)
    return _folded if _SPREAD.search(start) else None


def _rejoined(text: str, indent: str = "") -> str:
    lines = (line.removeprefix(indent) for line in text.removesuffix("\n").split("\n"))
    return "".join(line if _was_cut(line) else f"{line}\n" for line in lines)


def _was_cut(line: str) -> bool:
    # Each byte of a character that the cut has split is now a replacement character.
    whole = line.strip("\ufffd")
    return len(whole.encode(errors="replace")) + len(line) - len(whole) == _DUMPED_LINE


def _folded(blocks: Iterable[str]) -> Iterator[str]:
    newline = ""
    for block in blocks:
        # Only the next block shows whether the last line of this one goes on.
        yield _SPREAD_BREAK.sub("", newline + block.removesuffix("\n"))
        newline = "\n"
    yield newline


def pod_in(text: str) -> str:
    """The pod that a line's prefix or an exporter's labels name."""
    found = _POD.search(text)
    return (found[1] or found[2]) if found else ""


def entries_in(value: Any, pod: str = "", stamp: Any = None, depth: int = 0) -> Iterator[Entry]:
    """The entries of a parsed value, however deep its exporter has put them."""
    if isinstance(value, str):
        yield Entry(value, pod, stamp)
    elif depth > _DEEPEST:
        return
    elif isinstance(value, dict):
        yield from _entries_in_object(value, pod, stamp, depth + 1)
    elif not isinstance(value, list) or not value:
        return
    elif len(value) in (2, 3) and str(value[0]).isdigit():
        # Loki: the time in nanoseconds, and the line.
        yield from entries_in(value[1], pod, value[0], depth + 1)
    elif all(isinstance(cell, dict) and cell.keys() == {"field", "value"} for cell in value):
        # A row of CloudWatch Logs Insights.
        yield from entries_in(_row((cell["field"], cell["value"]) for cell in value), pod, stamp, depth + 1)
    else:
        for item in value:
            yield from entries_in(item, pod, stamp, depth + 1)


def _entries_in_object(value: dict[str, Any], pod: str, stamp: Any, depth: int) -> Iterator[Entry]:
    keys = {key.lower().lstrip("@"): item for key, item in value.items()}
    stamp = next((keys[key] for key in _TIME_KEYS if keys.get(key)), stamp)
    pod = _pod_among(keys) or pod
    if isinstance(about := keys.get("log"), dict) and "msg" not in about and "message" in keys:
        # Elastic's `log` describes the file that the message came from.
        del keys["log"]
    message = next((keys[key] for key in _MESSAGE_KEYS if keys.get(key)), None)
    # Datadog keeps a parsed line's other fields apart from its message.
    fields = keys["attributes"] if isinstance(keys.get("attributes"), dict) else value
    if "msg" in value:
        yield Entry(value, pod, stamp)
    elif isinstance(message, str) and fields.keys() & {"ts", "caller"} and not _WHOLE_LINE.search(message):
        # An exporter that parses a line may rename `msg`.
        yield Entry({**fields, "msg": message}, pod, stamp)
    elif isinstance(message, dict) and "severity" in keys:
        # It may also move the level out. It calls all other text on stderr an error, so that says nothing.
        yield from entries_in({"level": str(keys["severity"]).lower(), **message}, pod, stamp, depth)
    elif message is not None:
        yield from entries_in(message, pod, stamp, depth)
    else:
        for key, item in keys.items():
            # Loki's labels may repeat the fields of its lines, and a single word is no line.
            if key not in ("stream", "labels") and not (isinstance(item, str) and item.isalpha()):
                yield from entries_in(item, pod, stamp, depth)


def _pod_among(labels: dict[str, Any], depth: int = 0) -> str:
    # A key such as `podName` is surer than the name of a stream.
    for key in sorted(filter(_POD_KEY.search, labels), key=lambda key: "pod" not in key):
        value = labels[key]
        if key == "pod" and isinstance(value, dict):
            value = value.get("name")
        if isinstance(value, dict) and depth < 2 and (pod := _pod_among(value, depth + 1)):
            return pod
        if isinstance(value, list):
            value = " ".join(tag for tag in value if isinstance(tag, str) and tag.startswith("pod_name:"))
        if isinstance(value, str) and (pod := pod_in(value)):
            return pod
    return ""


def _row(cells: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """A table's row as an object. Google Cloud has a column for each field of its `jsonPayload`."""
    row = {str(name).strip(): cell for name, cell in cells if cell}
    for name in list(row):
        parent, dot, field = name.partition(".")
        if dot and parent in ("jsonPayload", "log_processed"):
            row.setdefault(f"@{parent}", {})[field] = row.pop(name)
    if any(name.lower().lstrip("@") in _MESSAGE_KEYS for name in row):
        # Beside the whole line, this is only a column that was drawn from it.
        row.pop("msg", None)
    return row


def _csv_header(top: str) -> tuple[int, str] | None:
    """The number of the line that names a column of messages, and its delimiter."""
    for number, line in enumerate(top.split("\n")[:_TITLE_LINES]):
        # A table of one column has no delimiter, so it gets one that no text holds.
        delimiter = max("\x1f,;\t|", key=line.count)
        names = [name.strip(" \r\"'@").lower() for name in line.split(delimiter)]
        if "{" not in line and any(
            name in (*_MESSAGE_KEYS, "msg", "jsonpayload.msg", "jsonpayload.message") for name in names
        ):
            return number, delimiter
    return None


def _from_csv(text: str) -> Iterator[Entry]:
    text = text.lstrip()
    named, cell = _csv_header(text[:100_000]), _CSV_CELL.search(text)
    number, delimiter = named or (0, (cell and cell[1]) or ",")
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    table = io.StringIO(text.split("\n", number)[-1])
    rows = csv.reader(table, delimiter=delimiter, skipinitialspace=True)
    try:
        header = next(rows) if named else None
        for cells in rows:
            if header is None:
                # No column is known by its name, so any cell may hold the line.
                yield from (Entry(cell) for cell in cells if not cell.isalpha())
            elif any(cells[len(header) :]):
                raise BrokenExport(f"line {rows.line_num + number} has more cells than the header")
            else:
                yield from entries_in(_row(zip(header, cells, strict=False)))
    except csv.Error as error:
        raise BrokenExport(f"line {rows.line_num + number} is not CSV: {error}") from None


def _from_json(text: str) -> Iterator[Entry]:
    """Any number of values, with plain lines between them. A value that breaks off gives up its parts."""
    decoder, at = json.JSONDecoder(), 0
    broken: list[str] = []
    while at < len(text) and len(broken) < _MOST_BROKEN_VALUES:
        if begin := _JSON_VALUE.match(text, at):
            try:
                value, at = decoder.raw_decode(text, begin.end())
            except (ValueError, RecursionError) as error:
                broken.append(str(error))
            else:
                yield from entries_in(value)
                continue
        end = text.find("\n", at) + 1 or len(text)
        if line := text[at:end].strip(", \n"):
            yield Entry(line)
        at = end
    if broken:
        raise BrokenExport(f"its JSON is broken: {broken[0]}")


def _from_quoted(text: str) -> Iterator[Entry]:
    """`fission support dump` saves a whole log as one YAML string, and `jq` prints one string a line."""
    one_a_line = re.match(r'\s*".*"\n"', text)
    if one_a_line:
        return _from_json(text)
    return (Entry(_rejoined(str(entry.message))) for entry in _from_yaml(text))


def _from_yaml(text: str) -> Iterator[Entry]:
    try:
        # No exporter writes aliases, and a few of them can stand for billions of entries.
        if "*" in text and any(
            isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, _YAML_LOADER)
        ):
            raise BrokenExport("its YAML has aliases")
        for value in yaml.load_all(text, _YAML_LOADER):
            yield from entries_in(value)
    except (yaml.YAMLError, RecursionError) as error:
        raise BrokenExport(f"its YAML is broken: {' '.join(str(error).split())}") from None
