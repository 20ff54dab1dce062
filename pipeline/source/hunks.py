"""Reading one hunk, whose header may have miscounted it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.source.unwrap import BadPatch

RECOUNTED = "corrected a hunk's line counts"

_HEADER = re.compile(
    rb"@@ *(?:-(\d{1,9})(?:,(\d{1,9}))? +\+(\d{1,9})(?:,(\d{1,9}))?|[^@]*?) *(?:@@ ?(.*?))?\r?\n"
)
_PROSE = re.compile(rb"[-+] \S|-{2,} ?$| |$")
_SIGNATURE = re.compile(rb"-- ?\r?\n")
_FENCES = (b"```", b"~~~")
_NO_NEWLINE = b"\\ No newline at end of file\n"


@dataclass(frozen=True)
class Hunk:
    """Each line keeps its sign and its line end. A start counts the lines above, if the header gives one."""

    old_start: int | None
    new_start: int | None
    heading: bytes
    lines: tuple[bytes, ...]

    @property
    def old(self) -> list[bytes]:
        return [line[1:] for line in self.lines if not line.startswith(b"+")]

    @property
    def new(self) -> list[bytes]:
        return [line[1:] for line in self.lines if not line.startswith(b"-")]

    def render(self) -> bytes:
        header = b"@@"
        if self.old_start is not None and self.new_start is not None:
            header += b" -%s +%s" % (
                _span(self.old_start, len(self.old)),
                _span(self.new_start, len(self.new)),
            )
        body = b"".join(line if line.endswith(b"\n") else line + b"\n" + _NO_NEWLINE for line in self.lines)
        return (header + b" @@ " + self.heading).rstrip() + b"\n" + body


def _span(above: int, size: int) -> bytes:
    return b"%d" % (above + 1) if size == 1 else b"%d,%d" % (above + bool(size), size)


def starts_file(lines: Sequence[bytes], at: int) -> bool:
    """Whether `---` and `+++` lines begin here. Within a hunk they could be a removed and an added line."""
    three = lines[at : at + 3]
    return len(three) == 3 and all(map(bytes.startswith, three, (b"--- ", b"+++ ", b"@@")))


def read_hunk(lines: Sequence[bytes], at: int, repairs: list[str]) -> tuple[Hunk, int]:
    """The hunk whose header is at `at`, and where the text after it begins."""
    header = _HEADER.fullmatch(lines[at])
    if not header:
        raise BadPatch(f"has a damaged hunk header on line {at + 1}. Make it again with `git diff`")
    stated = (int(header[2] or 1), int(header[4] or 1)) if header[1] else None
    end = _counted_end(lines, at + 1, stated) if stated else None
    if end is None:
        end = _natural_end(lines, at + 1)
        _require_whole(lines, at, end, stated, RECOUNTED in repairs)
        if stated:
            repairs.append(RECOUNTED)
    body = _body(lines[at + 1 : end], repairs)
    if all(line.startswith(b" ") for line in body):
        raise BadPatch(
            f"has a hunk on line {at + 1} that changes nothing, so it may be cut short. Make it again"
        )
    if not stated:
        return Hunk(None, None, header[5] or b"", body), end
    old, new = _sizes(body)
    old_start, new_start = max(int(header[1]) - bool(old), 0), max(int(header[3]) - bool(new), 0)
    return Hunk(old_start, new_start, header[5] or b"", body), end


def _blank(line: bytes) -> bool:
    return line in (b"\n", b"\r\n")


def _in_body(line: bytes) -> bool:
    return line.startswith((b" ", b"+", b"-", b"\\ ")) or _blank(line)


def _sizes(body: Sequence[bytes]) -> tuple[int, int]:
    return sum(line[:1] not in b"+\\" for line in body), sum(line[:1] not in b"-\\" for line in body)


def _counted_end(lines: Sequence[bytes], at: int, stated: tuple[int, int]) -> int | None:
    """Where the header says that the hunk ends, if the lines bear that out."""
    old, new = stated
    while at < len(lines) and (old > 0 or new > 0 or lines[at].startswith(b"\\ ")):
        # Counts that are too high can reach into the next file's header, or into a mail's signature.
        if (
            not _in_body(lines[at])
            or (starts_file(lines, at) and _names_a_file(lines[at]))
            or _signs_off(lines, at)
        ):
            return None
        old -= lines[at][:1] not in b"+\\"
        new -= lines[at][:1] not in b"-\\"
        at += 1
    rest = lines[at : _natural_end(lines, at)]
    if (old, new) == (0, 0):
        _require_no_remark(lines, at, rest)
    ends_here = not b"".join(rest).strip() or (
        _blank(rest[0]) and all(_PROSE.match(line.rstrip(b"\r\n")) for line in rest)
    )
    return at if (old, new) == (0, 0) and ends_here else None


def _require_no_remark(lines: Sequence[bytes], at: int, rest: Sequence[bytes]) -> None:
    """Right below a whole hunk, `+1 from me` is as likely a remark as a line that the counts forgot."""
    whole = all(line.startswith(b" ") for line in lines[at - 3 : at])
    if whole and rest and all(re.match(rb"[-+][^\t\r\n]", line) for line in rest):
        raise BadPatch(
            f"goes on at line {at + 1}, past the end that its hunk's counts give. "
            "Remove that text, or correct the counts"
        )


def _names_a_file(line: bytes) -> bool:
    return b"/" in line or b"." in line


def _signs_off(lines: Sequence[bytes], at: int) -> bool:
    following = lines[at + 1] if at + 1 < len(lines) else b""
    return bool(_SIGNATURE.fullmatch(lines[at]) and re.match(rb"\d+\.\d+", following))


def _natural_end(lines: Sequence[bytes], start: int) -> int:
    """Where the lines stop looking like a hunk."""
    at = start
    while (
        at < len(lines) and _in_body(lines[at]) and not starts_file(lines, at) and not _signs_off(lines, at)
    ):
        at += 1
    if (
        at > start
        and lines[at - 1] == b"-- \n"
        and at < len(lines)
        and not lines[at].startswith((b"@@", b"diff "))
    ):
        at -= 1
    while at > start and _blank(lines[at - 1]):
        at -= 1
    return at


def _require_whole(
    lines: Sequence[bytes], at: int, end: int, stated: tuple[int, int] | None, miscounts: bool
) -> None:
    """Recounting a hunk that has lost lines would test half a patch."""
    after = end
    while after < len(lines) and not (
        lines[after].startswith((b"@@", b"diff ", *_FENCES)) or starts_file(lines, after)
    ):
        if lines[after][:1] in b"+-" and not _PROSE.match(lines[after].rstrip(b"\r\n")):
            stray = next(number for number in range(end, after + 1) if not _blank(lines[number]))
            raise BadPatch(
                f"has a line inside a hunk, line {stray + 1}, that starts with none of space, + and -. "
                "Undo any line wrapping, or make it again"
            )
        after += 1
    if not stated or miscounts or not all(map(_blank, lines[end:])):
        return
    old, new = (wanted - got for wanted, got in zip(stated, _sizes(lines[at + 1 : end]), strict=True))
    # Where the two sides lack the same few lines, those are only the context below the change.
    if min(old, new) >= 0 and lines[end - 1][:1] in b"+-" and not (old == new <= 3):
        raise BadPatch(
            f"ends before the hunk on line {at + 1} does, so it may be cut short. "
            "Get a whole copy, or correct that line's counts"
        )


def _body(lines: Sequence[bytes], repairs: list[str]) -> tuple[bytes, ...]:
    body: list[bytes] = []
    for line in lines:
        if line.startswith(b"\\"):
            body[-1:] = [last.removesuffix(b"\n") for last in body[-1:]]
        elif _blank(line):
            repairs.append("gave blank context lines their space back")
            body.append(b" " + line)
        else:
            body.append(line)
    return tuple(body)
