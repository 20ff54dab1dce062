"""A log as people save it, streamed in blocks of whole lines."""

import contextlib
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from typing import Any

from pipeline.errors import UsageError
from pipeline.paths import user_path
from pipeline.text import encoding_of

STDIN = "-"
BLOCK = 1 << 20

_GZIP = b"\x1f\x8b"
_OTHER_PACKINGS = {b"PK\x03\x04": "zip", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"BZh9": "bzip2"}


class Damaged(Exception):
    """The rest of a compressed log cannot be read."""


def check_readable(name: str) -> None:
    """Refuse a bad name at once, not after the gigabyte before it."""
    if name == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError(
                "--logs - reads a pipe, and nothing is piped in. Pipe the log in, or name its file."
            )
    elif user_path(name).is_dir():
        raise UsageError(f"{name} is a folder. Name each log in it with --logs.")
    elif not user_path(name).exists():
        raise UsageError(f"The log {name} does not exist. Check the path.")


def blocks(name: str) -> Iterator[str]:
    """Only the last block may lack a final newline. A line longer than a block is dropped."""
    try:
        with contextlib.ExitStack() as stack:
            raw = sys.stdin.buffer if name == STDIN else stack.enter_context(user_path(name).open("rb"))
            yield from _split(_text(name, raw))
    except OSError as error:
        raise UsageError(f"Cannot read the log {name}: {error.strerror or error}.") from error


def _text(name: str, raw: Any) -> Iterator[str]:
    source = _Source(raw)
    for mark, packing in _OTHER_PACKINGS.items():
        if source.start.startswith(mark):
            raise UsageError(f"{name} is packed with {packing}. Unpack it, or pipe it to --logs -.")
    if source.start.startswith(_GZIP):
        source = _Source(gzip.GzipFile(fileobj=io.BufferedReader(source)))
        if source.damaged and not source.start:
            raise UsageError(f"{name} is a damaged gzip file. Save the log again.")
    text = io.TextIOWrapper(io.BufferedReader(source, BLOCK), encoding_of(source.start), errors="replace")
    while piece := text.read(BLOCK):
        yield piece
    if source.damaged:
        raise Damaged


def _split(pieces: Iterator[str]) -> Iterator[str]:
    rest = ""
    for piece in pieces:
        whole, newline, tail = piece.rpartition("\n")
        if newline:
            yield rest + whole + newline
            rest = tail
        else:
            rest = rest + tail if len(rest) < BLOCK else ""
    if rest:
        yield rest


class _Source(io.RawIOBase):
    """Shows its first bytes in advance, as a pipe cannot be rewound, and ends quietly where gzip breaks."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.damaged = False
        self.start = b""
        while len(self.start) < 4096 and (more := self._next(4096)):
            self.start += more
        self._ahead = self.start

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._ahead[: len(buffer)] or self._next(len(buffer))
        self._ahead = self._ahead[len(data) :]
        buffer[: len(data)] = data
        return len(data)

    def _next(self, size: int) -> bytes:
        try:
            return b"" if self.damaged else bytes(self._file.read1(size))
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self.damaged = True
            return b""
