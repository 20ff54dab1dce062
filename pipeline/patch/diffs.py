"""What a patch is made of, and the two ways in which it can be unusable."""

import io
from dataclasses import dataclass
from functools import cached_property


class BadPatch(Exception):
    """The patch cannot be read. The message follows its name, and has no full stop."""


class PatchConflict(Exception):
    """The patch does not fit the tree. The message follows a file's name, and has no full stop."""

    def __init__(self, problem: str, advice: str = "Rebase it, or pass --rev") -> None:
        super().__init__(problem)
        self.advice = advice


def refusal(message: str, data: bytes, at: int) -> BadPatch:
    """The `{}` in the message becomes the number of the line that begins at `at`."""
    return BadPatch(message.format(data.count(b"\n", 0, at) + 1))


@dataclass(frozen=True)
class Hunk:
    """Each line keeps its sign and its line end. A start counts the lines above, if the header gives one."""

    old_start: int | None
    new_start: int | None
    heading: bytes
    lines: tuple[bytes, ...]
    at_end: bool = False

    @cached_property
    def old(self) -> list[bytes]:
        return [line[1:] for line in self.lines if not line.startswith(b"+")]

    @cached_property
    def new(self) -> list[bytes]:
        return [line[1:] for line in self.lines if not line.startswith(b"-")]

    def render(self) -> bytes:
        header = b"@@"
        if self.old_start is not None and self.new_start is not None:
            header += b" -%s +%s" % (_span(self.old_start, self.old), _span(self.new_start, self.new))
        unended = b"\n\\ No newline at end of file\n"
        body = b"".join(line if line.endswith(b"\n") else line + unended for line in self.lines)
        return (header + b" @@ " + self.heading).rstrip() + b"\n" + body


@dataclass(frozen=True)
class FileDiff:
    """`old` is None for a new file, and `new` for a deleted one. The ids may be short, or empty.

    Without git's header, the names are as written, and `prefix` is the part that seems to be no path.
    A `quoted` diff is an assistant's edit, whose hunks are found by their text alone.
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
    quoted: bool = False
    mail_number: int = 0

    @property
    def path(self) -> str:
        return self.new or self.old or ""


def split_lines(content: bytes) -> list[bytes]:
    """As git splits them: a lone CR ends no line."""
    return io.BytesIO(content).readlines()


def _span(above: int, lines: list[bytes]) -> bytes:
    return b"%d" % (above + 1) if len(lines) == 1 else b"%d,%d" % (above + bool(lines), len(lines))
