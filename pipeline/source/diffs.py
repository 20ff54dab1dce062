"""Finding the file diffs in a text, and leaving the rest."""

import io
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline.source import names
from pipeline.source.hunks import Hunk, read_hunk, starts_file
from pipeline.source.strays import Strays
from pipeline.source.unwrap import BadPatch, is_mail

_FIELD = re.compile(
    rb"(index|(?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index)"
    rb" (.*?)\r?\n"
)
_BINARY_LINE = re.compile(rb"(literal|delta) \d+\n|[A-Za-z](?:[!-~]{5})+\n")
# Only the bytes that are not UTF-8 change, so that one of them cannot garble the text around it.
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
_TEXT = "left out the text below the diff"
_MODES = ("", "100644", "100755", "120000")
_UNUSABLE = (
    (
        rb"Binary files .* differ$",
        "names a binary file without its content",
        "Make it with `git diff --binary`",
    ),
    (rb"Only in .*\.go$", "names a Go file without its content", "Make it with `diff -ruN`"),
    (rb"diff --(cc|combined) ", "is the combined diff of a merge", "Pass the merge as --commit"),
    (
        rb"@@ -\d",
        "has a hunk that follows no file's header",
        "Remove the text above it, or add --- and +++ lines",
    ),
)


@dataclass(frozen=True)
class FileDiff:
    """`old` is None for a new file, and `new` for a deleted one. The ids may be short, or empty.

    Without git's header, the names are as written, and `prefix` is the part that seems to be no path.
    """

    old: str | None
    new: str | None
    text: bytes
    hunks: tuple[Hunk, ...] = ()
    binary: bytes = b""
    mode: str = ""
    old_id: str = ""
    new_id: str = ""
    copy: bool = False
    prefix: str | None = None

    @property
    def path(self) -> str:
        return self.new or self.old or ""


def read_diffs(data: bytes, repairs: list[str]) -> list[FileDiff]:
    lines = io.BytesIO(data).readlines() if b"diff -" in data or b"\n@@" in data else []
    diffs: list[FileDiff] = []
    at, mail, strays = 0, is_mail(data), Strays()
    while at < len(lines):
        if lines[at].startswith(b"diff --git ") or starts_file(lines, at):
            diff, at = _read_file(lines, at, repairs)
            diffs.append(diff)
        else:
            strays.check(lines[at], at + 1)
            # A description above the diff is part of the format, as a mail's text is.
            repair = _left_out(lines[at].rstrip(), at + 1)
            if repair and (repair != _TEXT or (diffs and not mail)):
                repairs.append(repair)
            at += 1
    if not diffs:
        raise BadPatch("is not a patch: it holds no unified diff. Make one with `git diff` or `diff -u`")
    return diffs


def _left_out(line: bytes, number: int) -> str:
    for pattern, problem, remedy in _UNUSABLE:
        if re.match(pattern, line):
            raise BadPatch(f"{problem}, on line {number}. {remedy}")
    if line.startswith(b"Only in "):
        return "left out the files that diff lists as `Only in`, since their content is missing"
    if line.startswith((b"```", b"~~~")):
        return "removed a Markdown fence"
    return _TEXT if line and not line.startswith(b"diff ") else ""


def _read_file(lines: Sequence[bytes], start: int, repairs: list[str]) -> tuple[FileDiff, int]:
    at, fields = start, dict[bytes, bytes]()
    if lines[at].startswith(b"diff --git "):
        fields[b"git"] = lines[at][11:].rstrip(b"\r\n")
        at += 1
        while at < len(lines) and (field := _FIELD.fullmatch(lines[at])):
            fields[field[1]] = field[2]
            at += 1
    if starts_file(lines, at):
        fields[b"---"], fields[b"+++"] = (line[4:].rstrip(b"\r\n") for line in lines[at : at + 2])
        at += 2
    header = b"".join(lines[start:at])
    hunks, at = _read_hunks(lines, at, repairs)
    binary, at = _read_binary(lines, at)
    ids = re.match(r"([0-9a-f]{4,})\.\.([0-9a-f]{4,}) ?(\d*)", fields.get(b"index", b"").decode("latin-1"))
    old_id, new_id, same_mode = ids.groups() if ids else ("", "", "")
    mode = (fields.get(b"new mode") or fields.get(b"new file mode", b"")).decode("latin-1").strip()
    if mode not in _MODES or "160000" in (same_mode, fields.get(b"deleted file mode", b"").decode("latin-1")):
        raise BadPatch(f"changes a submodule or a special file, on line {start + 1}. Leave that out of it")
    old, new, prefix = _paths(fields, hunks)
    if (new or "").endswith(".go") and "testdata/" not in (new or ""):
        hunks = tuple(_as_utf8(hunk, repairs) for hunk in hunks)
    empty_file = not (old and new) and (not ids or "e69de29" in (old_id[:7], new_id[:7]))
    if not (hunks or binary or empty_file or (not ids and (mode or old != new))):
        _left_out(b"".join(lines[at : at + 1]).rstrip(), at + 1)
        raise BadPatch(f"has a file's header with no changes under it, on line {start + 1}. Get a whole copy")
    text = header + b"".join(hunk.render() for hunk in hunks) + binary
    diff = FileDiff(old, new, text, hunks, binary, mode, old_id, new_id, b"copy to" in fields, prefix)
    if "120000" in (mode, same_mode) and hunks and new:
        target = names.unquote(b"".join(hunks[0].new)).strip()
        names.require_inside(posixpath.normpath(posixpath.join(posixpath.dirname(new), target)))
    return diff, at


def _read_hunks(lines: Sequence[bytes], at: int, repairs: list[str]) -> tuple[tuple[Hunk, ...], int]:
    hunks = []
    while at < len(lines) and lines[at].startswith(b"@@"):
        hunk, at = read_hunk(lines, at, repairs)
        hunks.append(hunk)
        while at < len(lines) and not lines[at].strip():
            at += 1
    return tuple(hunks), at


def _as_utf8(hunk: Hunk, repairs: list[str]) -> Hunk:
    """Go source is always UTF-8, so anything else in it is an editor's doing."""
    lines = tuple(
        line.decode(errors="surrogateescape").translate(_STRAY_BYTES).encode() for line in hunk.lines
    )
    if lines != hunk.lines:
        repairs.append("converted from Windows-1252")
    return replace(hunk, lines=lines)


def _read_binary(lines: Sequence[bytes], at: int) -> tuple[bytes, int]:
    if at == len(lines) or lines[at] != b"GIT binary patch\n":
        return b"", at
    text, at = lines[at], at + 1
    while at < len(lines) and lines[at].startswith((b"literal ", b"delta ")):
        start = at
        while at < len(lines) and _BINARY_LINE.fullmatch(lines[at]):
            at += 1
        if at == start:
            break
        text += b"".join(lines[start:at]) + b"\n"
        at += at < len(lines) and lines[at] == b"\n"
    return text, at


def _paths(fields: dict[bytes, bytes], hunks: Sequence[Hunk]) -> tuple[str | None, str | None, str | None]:
    """The old and new path, and the prefix that seems to be still on them."""
    for verb in (b"rename", b"copy"):
        if verb + b" from" in fields and verb + b" to" in fields:
            source, target = (names.unquote(fields[verb + end]) for end in (b" from", b" to"))
            names.require_inside(source)
            names.require_inside(target)
            return names.tidy(source), names.tidy(target), None
    sides = [names.side_name(fields[side]) if side in fields else "" for side in (b"---", b"+++")]
    created = sides[0] is None or b"new file mode" in fields
    deleted = sides[1] is None or b"deleted file mode" in fields
    if len(hunks) == 1:
        created |= not hunks[0].old and names.dated_as_absent(fields.get(b"---", b""))
        deleted |= not hunks[0].new and names.dated_as_absent(fields.get(b"+++", b""))
    for name in filter(None, sides):
        if b"git" in fields:
            names.require_inside(name)
    if b"git" in fields:
        path, prefix = _common_path(*names.git_names(fields[b"git"]), git=True)
    else:
        path, prefix = _common_path(sides[0] or sides[1] or "", sides[1] or sides[0] or "", git=False)
    if not path or (created and deleted):
        raise BadPatch("has a file's header that names no file. Make it again with `git diff`")
    return None if created else path, None if deleted else path, prefix


def _common_path(old: str, new: str, git: bool) -> tuple[str, str | None]:
    shared = names.shared_end(old, new)
    if not shared:
        # `diff -u x.go.orig x.go`, or `diff -u x.go x.go.new`.
        path = old if posixpath.basename(new).startswith(posixpath.basename(old)) else new
        names.require_inside(path.lstrip("/"))
        return names.tidy(path), ""
    names.require_inside(shared)
    path, shared = names.tidy(new), names.tidy(shared)
    prefix = path.removesuffix(shared)
    if git and prefix.count("/") <= 1 and old.count("/") == new.count("/"):
        return shared, None
    return path, prefix or (path[:2] if path.startswith(("a/", "b/")) else "")
