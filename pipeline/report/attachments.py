"""The patches and log lines that a page quotes. A result file may come from anywhere, so none is trusted."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pipeline.model import Lines
from pipeline.report.blocks import lines_of
from pipeline.report.changed_lines import changed_lines
from pipeline.text import count

# A page has to fit in a mail.
MOST_PAGE_CHARACTERS = 2_000_000
MOST_PATCH_LINES = 500
MOST_LOG_LINES = 16
MOST_LINE_CHARACTERS = 500
# From each end of a file.
MOST_READ_BYTES = 512 * 1024

_TROUBLE = re.compile(r"panic|fatal|error|fail|IsValid|quota|retrying|timed? ?out|\.go:\d+:\d+: ", re.I)
_REUSE = re.compile(r"choosing pod|specializ|added function service|not found in cache|release idle", re.I)
# Times, addresses, ids and pods' names: what differs between repeats of one message.
_VARYING = re.compile(r"[\w.:+-]+")


@dataclass(frozen=True)
class ExcerptLine:
    text: str
    style: str = ""
    repeats: int = 1
    ran: bool | None = None
    """None unless it is a changed line that was counted."""


@dataclass(frozen=True)
class Excerpt:
    lines: tuple[ExcerptLine, ...] = ()
    remark: str = ""


class Attachments:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._room = MOST_PAGE_CHARACTERS

    def patch(self, relative: str | None, counts: Lines | None = None) -> Excerpt:
        read = self._read(relative)
        if isinstance(read, Excerpt):
            return read
        head, tail = read
        ran = _ran(head, counts) if counts else {}
        lines = [
            ExcerptLine(_clipped(line), _diff_style(line), ran=ran.get(at))
            for at, line in enumerate(head[:MOST_PATCH_LINES])
        ]
        cut = tail or len(lines) < len(head)
        return self._spend(lines, f"The first {len(lines)} lines; the rest is in {relative}." if cut else "")

    def log(self, relative: str) -> Excerpt:
        """The first of each kind of line about trouble or reuse; failing those, the log's end."""
        read = self._read(relative)
        if isinstance(read, Excerpt):
            return read
        head, tail = read
        lines = [_clipped(line) for line in head + tail if line.strip()]
        if not lines:
            return Excerpt(remark="It is empty.")
        whole = "its start and end" if tail else count(len(lines), "line")
        if chosen := _telling(lines):
            return self._spend(chosen, f"Chosen from {whole}; the whole log is {relative}.")
        last = [ExcerptLine(line) for line in lines[-MOST_LOG_LINES:]]
        return self._spend(last, f"The end of {relative}." if len(last) < len(lines) else "")

    def _spend(self, lines: list[ExcerptLine], remark: str) -> Excerpt:
        self._room -= sum(len(line.text) + (40 if line.ran is None else 60) for line in lines)
        return Excerpt(tuple(lines), remark)

    def _read(self, relative: str | None) -> tuple[list[str], list[str]] | Excerpt:
        """A file's lines, or those at each end of a large one; else the reason that there are none."""
        missing = Excerpt(remark="No copy was found in the run's folder.")
        if self._folder is None or not relative:
            return missing
        if self._room <= 0:
            return Excerpt(remark=f"Left out to keep this page small; see {relative}.")
        try:
            if not (path := attached(self._folder, relative)):
                return missing
            with path.open("rb") as file:
                if path.stat().st_size <= 2 * MOST_READ_BYTES:
                    return _lines(file.read(2 * MOST_READ_BYTES)), []
                head = file.read(MOST_READ_BYTES)
                file.seek(-MOST_READ_BYTES, os.SEEK_END)
                return _lines(head), _lines(file.read(MOST_READ_BYTES))
        except OSError:
            return missing


def attached(folder: Path, relative: str) -> Path | None:
    """The file that a result names, if it is one that the run could have saved."""
    try:
        path = (folder / relative).resolve()
        # We save no hidden files, and a downloaded result may lie beside somebody's own.
        hidden = any(part.startswith(".") for part in path.relative_to(folder.resolve()).parts)
        return path if path.is_file() and not hidden else None
    except (OSError, ValueError, RuntimeError):
        return None


def _lines(data: bytes) -> list[str]:
    return lines_of(data.decode("utf-8", "replace"))


def _clipped(line: str) -> str:
    return line if len(line) <= MOST_LINE_CHARACTERS else f"{line[:MOST_LINE_CHARACTERS]} [...]"


def _ran(diff: list[str], counts: Lines) -> dict[int, bool]:
    known = dict.fromkeys(counts.hit, True) | dict.fromkeys(counts.missed, False)
    return {at: known[line] for at, line in changed_lines(diff).items() if line in known}


def _diff_style(line: str) -> str:
    if line.startswith(("diff ", "+++ ", "--- ", "@@")):
        return "where"
    return {"+": "added", "-": "removed"}.get(line[:1], "")


def _telling(lines: list[str]) -> list[ExcerptLine]:
    kinds: dict[str, list[str]] = {}
    for line in lines:
        if _TROUBLE.search(line) or _REUSE.search(line):
            shape = _VARYING.sub(lambda word: "#" if re.search(r"\d", word[0]) else word[0], line)
            kinds.setdefault(shape, []).append(line)
    found = [
        ExcerptLine(same[0], "trouble" if _TROUBLE.search(same[0]) else "", len(same))
        for same in kinds.values()
    ]
    # What repeats with each call says more than what a start-up said once.
    kept = set(sorted(found, key=lambda line: (-line.repeats, not line.style))[:MOST_LOG_LINES])
    return [line for line in found if line in kept]
