"""Finding the unified diffs in a text. Git's own parser silently drops what follows a miscounted hunk."""

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pipeline.patch.diffs import BadPatch, FileDiff, Hunk, refusal, split_lines
from pipeline.patch.edits import has_edits, read_edits
from pipeline.patch.file_names import header_paths, require_inside, unquote
from pipeline.patch.repairs import NUMBERED_MAIL, is_mail, stray_bytes_to_utf8

_MAX_FILES = 10_000
_MAX_HEADER_BYTES = 4000
_RECOUNTED = "corrected a hunk's line counts"

# Only the `@@` tells these two lines from a removed and an added one.
_SIDES = rb"--- (.*)\n\+\+\+ (.*)\n(?=@@)"
_SIGN_OFF = rb"-- ?\r?\n\d+\.\d+"
_HUNK_LINE = rb"(?:[-+ ].*|\\ .*|\r?)\n"
_FILE_START = re.compile(rb"diff --git |" + _SIDES)
_FIELD = (
    rb"(index|(?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index)"
    rb" (.*?)\r?\n"
)
_BINARY_BLOCK = rb"((?:literal|delta) \d+\n(?:(?:literal|delta) \d+\n|[A-Za-z](?:[!-~]{5})+\n)*+)\n?"
_HUNK_HEADER = (
    rb"@@ *+(?:-(\d{1,9})(?:,(\d{1,9}))? +\+(\d{1,9})(?:,(\d{1,9}))?|[^@\n]*+) *+(?:@@ ?(.*?))?\r?\n"
)
_HUNK_LINES = re.compile(rb"(?:(?!%s|%s)%s)*+" % (_SIDES, _SIGN_OFF, _HUNK_LINE))
# A `---` line may be a removed line of a hunk, unless it seems to name a file.
_COUNTABLE_LINES = re.compile(rb"(?:(?!(?=--- .*[/.])%s|%s)%s)*+" % (_SIDES, _SIGN_OFF, _HUNK_LINE))
_UNTIL_NEXT_PART = re.compile(rb"(?:(?!@@|diff |```|~~~|%s).*\n)*+" % _SIDES)
_BLANK_LINES = re.compile(rb"(?:\r?\n)*+")
_PROSE = re.compile(rb"[-+] \S|-{2,} ?\r*$| |\r*$")
_OTHER_FORMS = re.compile(
    rb"(?m)^(?:(?P<context>\*{15}.*\n\*\*\* \d+(,\d+)? \*{4})|\d+(,\d+)?[acd]\d+(,\d+)?\r?\n[<>] )"
)
_MODES = ("", "100644", "100755", "120000")
_UNUSABLE = {
    rb"Binary files .* differ$": (
        "names a binary file without its content, on line {}. Make it with `git diff --binary`"
    ),
    rb"Only in .*\.go$": "names a Go file without its content, on line {}. Make it with `diff -ruN`",
    rb"diff --(cc|combined) ": "is the combined diff of a merge, on line {}. Pass the merge as --commit",
    rb"@@ -\d": (
        "has a hunk that follows no file's header, on line {}. "
        "Remove the text above it, or add --- and +++ lines"
    ),
}


def read_diffs(data: bytes, repairs: list[str]) -> list[FileDiff]:
    """Empty if the text holds no changes in any form."""
    # A commit's message may quote an edit.
    is_commit = _has_messages(data) and b"\ndiff --git " in data
    found = read_edits(data, repairs) if has_edits(data) and not is_commit else _Parser(data, repairs).read()
    diffs = list(itertools.islice(found, _MAX_FILES + 1))
    if len(diffs) > _MAX_FILES:
        raise BadPatch(f"is over the limit of {_MAX_FILES:,} changed files. Leave generated files out of it")
    if not diffs:
        _require_unified(_OTHER_FORMS.search(data))
    return diffs


def _has_messages(data: bytes) -> bool:
    return is_mail(data) or data.startswith(b"commit ")


def _require_unified(other: re.Match[bytes] | None) -> None:
    if other:
        form = "a context diff" if other["context"] else "a diff without context or signs"
        raise refusal(
            f"holds {form}, on line {{}}. Make it again with `diff -u`", other.string, other.start()
        )


class _Parser:
    """Moves through a text that ends in a newline. `at` is always the start of a line."""

    def __init__(self, data: bytes, repairs: list[str]) -> None:
        self.data, self.repairs = data, repairs
        self.at = self.mail_number = 0
        self.in_diff_fence = self.in_commit_message = False

    def read(self) -> Iterator[FileDiff]:
        if b"diff -" not in self.data and b"\n@@" not in self.data:
            return
        # A description above the diff is part of the format, as a mail's text is.
        text_expected = True
        has_messages = _has_messages(self.data)
        while self._take(_BLANK_LINES) and self.at < len(self.data):
            if _FILE_START.match(self.data, self.at):
                yield self._file()
                text_expected = has_messages
            elif number := self._take(NUMBERED_MAIL.pattern + rb".*\n"):
                self.mail_number, self.in_commit_message = int(number[1]), True
                if not self.mail_number:
                    # A cover letter's only diff is the one from the series' last version to this one.
                    self._take(rb"(?:(?!Subject:|From [0-9a-f]{40} |%s).*\n)*+" % _SIGN_OFF)
            else:
                self._other_text(text_expected)

    def _take(self, pattern: bytes | re.Pattern[bytes]) -> re.Match[bytes] | None:
        if found := re.compile(pattern).match(self.data, self.at):
            self.at = found.end()
        return found

    def _refusal(self, message: str, at: int | None = None) -> BadPatch:
        return refusal(message, self.data, self.at if at is None else at)

    def _line(self) -> bytes:
        return self.data[self.at : self.data.find(b"\n", self.at) + 1]

    def _other_text(self, expected: bool) -> None:
        line = self._line()
        if fence := re.match(rb"[ \t]*(?:```|~~~)+ *(\w*)", line):
            self.in_diff_fence = fence[1].lower() in (b"diff", b"patch")
            self.in_commit_message &= not self.in_diff_fence
        elif re.match(rb"Subject:|commit [0-9a-f]{7,}", line):
            self.in_commit_message = True  # It may quote any diff, and git ignores that too.
            self.mail_number = 0
        elif not self.in_commit_message:
            self._require_no_piece_of_diff(line)
        self._require_usable()
        if line.startswith(b"Only in "):
            self.repairs.append(
                "left out the files that diff lists as `Only in`, since their content is missing"
            )
        elif line.startswith((b"```", b"~~~")):
            self.repairs.append("removed a Markdown fence")
        elif line.strip() and not line.startswith((b"diff ", b"Index: ", b"=" * 20)) and not expected:
            self.repairs.append("left out the text below the diff")
        self.at += len(line)

    def _require_no_piece_of_diff(self, line: bytes) -> None:
        """Refuses a stray piece of a diff, since skipping it would test only part of the patch."""
        _require_unified(_OTHER_FORMS.match(self.data, self.at))
        if re.match(rb"[ \t>]+(diff --git |@@ -\d)", line):
            raise self._refusal(
                "has a diff on line {} that is indented or quoted. "
                "Take away what stands before each of its lines, or remove that diff"
            )
        if re.match(rb"[ \t>]*[-+]\t", line) or (
            self.in_diff_fence and re.match(rb"[ \t]*(\+|-(?!-*\s*$))", line)
        ):
            raise self._refusal(
                "has a change on line {} that belongs to no hunk. Join it to its hunk, or remove it"
            )

    def _require_usable(self) -> None:
        for pattern, message in _UNUSABLE.items():
            if re.match(pattern, self._line().rstrip()):
                raise self._refusal(message)

    def _file(self) -> FileDiff:
        start, fields = self.at, self._header()
        text = self.data[start : self.at]
        if len(text) > _MAX_HEADER_BYTES:
            raise self._refusal(
                f"has a header on line {{}} that is over the limit of {_MAX_HEADER_BYTES:,} bytes. Make it again",
                start,
            )
        ids = re.match(
            r"([0-9a-f]{4,})\.\.([0-9a-f]{4,}) ?(\d*)", fields.get(b"index", b"").decode("latin-1")
        )
        old_id, new_id, same_mode = ids.groups() if ids else ("", "", "")
        mode = (fields.get(b"new mode") or fields.get(b"new file mode", b"")).decode("latin-1").strip()
        hunks = []
        while self.data.startswith(b"@@", self.at):
            hunks.append(self._hunk())
            self._take(rb"(?:[^\S\n]*+\n)*+")
        binary = self._binary()
        if mode not in _MODES or same_mode == "160000" or fields.get(b"deleted file mode") == b"160000":
            raise self._refusal(
                "changes a submodule or a special file, on line {}. Leave that out of it", start
            )
        old, new, prefix = header_paths(fields, hunks)
        hunks = stray_bytes_to_utf8(new or "", hunks, self.repairs)
        empty_file = not (old and new) and (not ids or "e69de29" in (old_id[:7], new_id[:7]))
        if not (hunks or binary or empty_file or (not ids and (mode or old != new))):
            self._require_usable()
            raise self._refusal(
                "has a file's header with no changes under it, on line {}. Get a whole copy", start
            )
        if "120000" in (mode, same_mode) and hunks and new:
            target = unquote(b"".join(hunks[0].new)).strip()
            try:
                require_inside(posixpath.normpath(posixpath.join(posixpath.dirname(new), target)))
            except BadPatch:
                raise BadPatch(f"has the link {new!r}, which leads outside the tree, to {target!r}") from None
        text += b"".join(hunk.render() for hunk in hunks) + binary
        diff = FileDiff(
            old, new, text, tuple(hunks), binary, mode, old_id, new_id, b"copy to" in fields, prefix
        )
        return replace(diff, mail_number=self.mail_number)

    def _header(self) -> dict[bytes, bytes]:
        fields = {}
        if names := self._take(rb"diff --git (.*)\n"):
            fields[b"git"] = names[1].rstrip(b"\r")
            while field := self._take(_FIELD):
                fields[field[1]] = field[2]
        if sides := self._take(_SIDES):
            fields[b"---"], fields[b"+++"] = (side.rstrip(b"\r") for side in sides.groups())
        return fields

    def _binary(self) -> bytes:
        blocks = []
        if self._take(rb"GIT binary patch\n"):
            blocks.append(b"GIT binary patch\n")
            while block := self._take(_BINARY_BLOCK):
                blocks.append(block[1] + b"\n")
        return b"".join(blocks)

    def _hunk(self) -> Hunk:
        start, header = self.at, self._take(_HUNK_HEADER)
        if not header:
            raise self._refusal("has a damaged hunk header on line {}. Make it again with `git diff`")
        stated = (int(header[2] or 1), int(header[4] or 1)) if header[1] else None
        lines = self._counted_lines(*stated) if stated else None
        if lines is None:
            lines = self._apparent_lines(self.at)
            self._require_whole(lines, stated, start)
            if stated:
                self.repairs.append(_RECOUNTED)
        self.at += sum(map(len, lines))
        body = _body(lines, self.repairs)
        if all(line.startswith(b" ") for line in body):
            raise self._refusal(
                "has a hunk on line {} that changes nothing, so it may be cut short or a diff of words. "
                "Make it again, without --word-diff or --color-words",
                start,
            )
        if not stated:
            return Hunk(None, None, header[5] or b"", body)
        old, new = _sizes(body)
        return Hunk(
            max(int(header[1]) - bool(old), 0), max(int(header[3]) - bool(new), 0), header[5] or b"", body
        )

    def _run(self, pattern: re.Pattern[bytes], start: int) -> list[bytes]:
        found = pattern.match(self.data, start)
        return split_lines(found[0]) if found else []

    def _counted_lines(self, old: int, new: int) -> list[bytes] | None:
        """The hunk's lines as its header counts them, or None if the counts do not fit the text."""
        lines = []
        for line in self._run(_COUNTABLE_LINES, self.at):
            if old <= 0 and new <= 0 and not line.startswith(b"\\ "):
                break
            lines.append(line)
            old -= line[:1] not in b"+\\"
            new -= line[:1] not in b"-\\"
        if old or new:
            return None
        end = self.at + sum(map(len, lines))
        rest = self._apparent_lines(end)
        # Right below a whole hunk, `+1 from me` is as likely a remark as a line that the counts forgot.
        whole = [line[:1] for line in lines[-3:]] == [b" "] * 3
        if whole and rest and all(re.match(rb"[-+][^\t\r\n]", line) for line in rest):
            raise self._refusal(
                "goes on at line {}, past the end that its hunk's counts give. Remove that text, or correct the counts",
                end,
            )
        ends_here = not b"".join(rest).strip() or (_blank(rest[0]) and all(map(_PROSE.match, rest)))
        return lines if ends_here else None

    def _apparent_lines(self, start: int) -> list[bytes]:
        """The lines that look like part of a hunk, short of a mail's signature and blank lines at the end."""
        lines = self._run(_HUNK_LINES, start)
        end = start + sum(map(len, lines))
        if (
            lines[-1:] == [b"-- \n"]
            and end < len(self.data)
            and not self.data.startswith((b"@@", b"diff "), end)
        ):
            lines.pop()
        while lines and _blank(lines[-1]):
            lines.pop()
        return lines

    def _require_whole(self, lines: list[bytes], stated: tuple[int, int] | None, start: int) -> None:
        """Recounting a hunk that has lost lines would test half a patch."""
        end = self.at + sum(map(len, lines))
        end += sum(map(len, self._run(_BLANK_LINES, end)))
        if any(line[:1] in b"+-" and not _PROSE.match(line) for line in self._run(_UNTIL_NEXT_PART, end)):
            raise self._refusal(
                "has a line inside a hunk, line {}, that starts with none of space, + and -. "
                "Undo any line wrapping, or make it again",
                end,
            )
        if not stated or not lines or end < len(self.data) or _RECOUNTED in self.repairs:
            return
        old, new = (wanted - got for wanted, got in zip(stated, _sizes(lines), strict=True))
        # Where the two sides lack the same few lines, those are only the context below the change.
        if min(old, new) >= 0 and lines[-1][:1] in b"+-" and not (old == new <= 3):
            raise self._refusal(
                "ends before the hunk on line {} does, so it may be cut short. "
                "Get a whole copy, or correct that line's counts",
                start,
            )


def _blank(line: bytes) -> bool:
    return line in (b"\n", b"\r\n")


def _sizes(lines: Sequence[bytes]) -> tuple[int, int]:
    return sum(line[:1] not in b"+\\" for line in lines), sum(line[:1] not in b"-\\" for line in lines)


def _body(lines: Sequence[bytes], repairs: list[str]) -> tuple[bytes, ...]:
    if any(map(_blank, lines)):
        repairs.append("gave blank context lines their space back")
    body: list[bytes] = []
    for line in lines:
        if line.startswith(b"\\"):
            body[-1:] = [last.removesuffix(b"\n") for last in body[-1:]]
        else:
            body.append(b" " + line if _blank(line) else line)
    return tuple(body)
