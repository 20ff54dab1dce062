"""Reading the edit formats that coding assistants write: `*** Begin Patch`, and SEARCH/REPLACE blocks.

Both quote passages and give no line numbers. The repaired text of either is in the first format.
"""

import os
import re
from collections.abc import Iterator

from pipeline.patch.diffs import BadPatch, FileDiff, Hunk, refusal, split_lines
from pipeline.patch.file_names import plain_path
from pipeline.patch.repairs import EDIT_START, stray_bytes_to_utf8

_START = re.compile(rb"(?m)^(?:%s).*\n" % EDIT_START)
_END_PATCH = re.compile(rb"(?m)^\*\*\* End Patch.*\n")
_END_BLOCK = re.compile(rb"(?m)^(?:>{5,9}|\+{5,9}) ?(?:REPLACE|UPDATED)\b.*\n")
_DIVIDER = re.compile(rb"(?m)^={5,9}[ \t\r]*\n")
_SECTION = re.compile(
    rb"(?m)^\*\*\* (Update|Add|Delete) File:(.*)\n(?:\*\*\* Move to:(.*)\n)?(?:--- .*\n\+\+\+ .*\n)?"
)
_END_OF_FILE = b"*** End of File"
# Pieces of a change outside any edit. Skipping one would test only part of the patch.
_LOOSE_PIECE = re.compile(
    rb"(?m)^[ \t>]*?(?:%s|@@|diff --git |\*\*\* Move to:|[-+]\t)|^[ \t]*[>+]{5,9} ?(?:REPLACE|UPDATED)"
    % EDIT_START
)
_LINE_HINTS = re.compile(rb"\A(?::(?:start|end)_line: *\d+\r?\n)+-{5,9}\r?\n")
_WORD = re.compile(rb"[\w./\\~@+-]+")
_NAME_ALONE = re.compile(
    rb"(?i)(?:```\w*[ :]|[-#*`/+ ]|\d+\. |file(?:name)?:|path:|<path>)*+"
    rb"([\w./\\~@+-]+)(?:</path>|[*`: ])*+"
)
_FILE_NAME = re.compile(rb".*(\w\.(go|mod|sum|ya?ml|json|toml|md|txt|sh|tpl|py)|Dockerfile|Makefile)")


def has_edits(data: bytes) -> bool:
    return bool(_START.search(data))


def read_edits(data: bytes, repairs: list[str]) -> Iterator[FileDiff]:
    at, name = 0, b""
    while start := _START.search(data, at):
        _require_only_prose(data, at, start.start())
        is_envelope = start[0].startswith(b"***")
        end = (_END_PATCH if is_envelope else _END_BLOCK).search(data, start.end())
        if not end:
            raise refusal("has an edit on line {} that never ends. Get a whole copy", data, start.start())
        if is_envelope:
            yield from _envelope(data, start.start(), end.start(), repairs)
        else:
            name = _name_above(data[at : start.start()]) or name
            yield _search_replace(data, start, end.start(), name, repairs)
        at = end.end()
    _require_only_prose(data, at, len(data))


def _require_only_prose(data: bytes, start: int, end: int) -> None:
    if piece := _LOOSE_PIECE.search(data, start, end):
        message = "has a change on line {} that belongs to none of its edits. Write them all in one form"
        raise refusal(message, data, piece.start())


def _name_above(text: bytes) -> bytes:
    """A name on a line of its own, or else the one file that the nearest sentence mentions."""
    lines = [line.strip() for line in reversed(text.splitlines()) if line.strip()]
    for line in lines:
        alone = _NAME_ALONE.fullmatch(line)
        if alone and re.search(rb"\w[./\\]\w|Dockerfile|Makefile|^[A-Z]{6,}$", alone[1]):
            return alone[1]
        mentioned = {
            word for found in _WORD.findall(line) if _FILE_NAME.fullmatch(word := found.rstrip(b"."))
        }
        if len(mentioned) > 1:
            raise BadPatch(
                "names several files above one SEARCH block. Put its file's path alone on the line above"
            )
        if mentioned:
            return bytes(mentioned.pop())
    return b""


def _search_replace(
    data: bytes, start: re.Match[bytes], end: int, name: bytes, repairs: list[str]
) -> FileDiff:
    block = _LINE_HINTS.sub(b"", data[start.end() : end])
    halves = _DIVIDER.split(block)
    if not name:
        message = "names no file for the SEARCH block on line {}. Put the file's path on the line above it"
        raise refusal(message, data, start.start())
    if len(halves) != 2 or _START.search(block):
        message = "needs exactly one ======= line and one REPLACE line in the block on line {}. Correct it"
        raise refusal(message, data, start.start())
    old, new = map(split_lines, halves)
    hunk = Hunk(None, None, b"", (*(b"-" + line for line in old), *(b"+" + line for line in new)))
    return _diff(b"Update" if old else b"Add", name, [hunk] if hunk.lines else [], repairs)


def _envelope(data: bytes, start: int, end: int, repairs: list[str]) -> Iterator[FileDiff]:
    sections = list(_SECTION.finditer(data, start, end))
    if not sections or data[start : sections[0].start()].partition(b"\n")[2].strip():
        raise refusal(
            "has an edit on line {} that names no file. Add an `*** Update File:` line", data, start
        )
    for section, stop in zip(sections, [*(later.start() for later in sections[1:]), end], strict=True):
        verb, name, moved = section.groups()
        hunks = list(_passages(data, section.end(), stop, blank=b"+" if verb == b"Add" else b" "))
        if verb == b"Update" and not hunks and not moved:
            raise refusal(
                "updates a file on line {} with no changes. Get a whole copy", data, section.start()
            )
        if verb == b"Add" and (len(hunks) > 1 or any(hunk.old for hunk in hunks)):
            raise refusal(
                "adds a file on line {} with lines that lack their +. Correct them", data, section.start()
            )
        if hunks or not moved:
            yield _diff(verb, name, hunks, repairs)
        if moved:
            text = b"*** Begin Patch\n*** Update File:%s\n*** Move to:%s\n*** End Patch\n" % (name, moved)
            yield FileDiff(_path(name), _path(moved), text, quoted=True)


def _passages(data: bytes, at: int, end: int, blank: bytes) -> Iterator[Hunk]:
    """Each `@@` line names a line above the passage. Several in a row narrow the place down."""
    anchors: list[bytes] = []
    lines: list[bytes] = []
    for line in [*split_lines(data[at:end]), _END_OF_FILE[:3]]:
        if line.startswith((b"@@", _END_OF_FILE)) or line == _END_OF_FILE[:3]:
            while lines and lines[-1] in (b"\n", b"\r\n"):
                lines.pop()
            if any(one.startswith((b"+", b"-")) for one in lines):
                signed = tuple(one if one[:1] in b"+- " else blank + one for one in lines)
                yield Hunk(None, None, b"\n".join(anchors), signed, at_end=line.startswith(_END_OF_FILE))
            if lines:
                anchors, lines = [], []
            if anchor := re.match(rb"@@(?:[-+\d,. ]*+@@)?(.*)", line):
                anchors += filter(None, [anchor[1].strip().removesuffix(b"@@").strip()])
        elif line.startswith((b"+", b"-", b" ", b"\n", b"\r\n")):
            lines.append(line)
        else:
            message = (
                "has a line inside an edit, line {}, that starts with none of space, + and -. Correct it"
            )
            raise refusal(message, data, at)
        at += len(line)


def _path(name: bytes) -> str:
    return plain_path(os.fsdecode(name.strip()).replace("\\", "/"))


def _diff(verb: bytes, name: bytes, hunks: list[Hunk], repairs: list[str]) -> FileDiff:
    path = _path(name)
    hunks = stray_bytes_to_utf8(path, hunks, repairs)
    text = [b"*** Begin Patch\n*** %s File: %s\n" % (verb, os.fsencode(path))]
    for hunk in hunks:
        if verb == b"Update":
            text += [(b"@@ " + anchor).rstrip() + b"\n" for anchor in hunk.heading.split(b"\n")]
        text += [*hunk.lines, _END_OF_FILE + b"\n" if hunk.at_end else b""]
    old, new = None if verb == b"Add" else path, None if verb == b"Delete" else path
    prefix = path[:2] if path.startswith(("a/", "b/")) else ""
    return FileDiff(old, new, b"".join(text) + b"*** End Patch\n", tuple(hunks), prefix=prefix, quoted=True)
