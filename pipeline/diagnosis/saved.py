"""A log as people save it, streamed in blocks of whole lines."""

import codecs
import contextlib
import gzip
import io
import itertools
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
    """Only the last block may lack a final newline. A line longer than a block is dropped.

    Raises EOFError where a compressed log breaks off.
    """
    try:
        with (
            contextlib.nullcontext(sys.stdin.buffer) if name == STDIN else user_path(name).open("rb") as file
        ):
            yield from _whole_lines(_decoded(_unpacked(name, file)))
    except OSError as error:
        raise UsageError(f"Cannot read the log {name}: {error.strerror or error}.") from error


def _unpacked(name: str, file: Any) -> Iterator[bytes]:
    for mark, packing in _OTHER_PACKINGS.items():
        if file.peek().startswith(mark):
            raise UsageError(f"{name} is packed with {packing}. Unpack it, or pipe it to --logs -.")
    # Unlike read, read1 hands over all that precedes the damage.
    read = gzip.GzipFile(fileobj=file).read1 if file.peek().startswith(_GZIP) else file.read
    began = False
    try:
        while data := read(BLOCK):
            began = True
            yield data
    except (EOFError, zlib.error, gzip.BadGzipFile):
        if began:
            raise EOFError from None
        raise UsageError(f"{name} is a damaged gzip file. Save the log again.") from None


def _decoded(pieces: Iterator[bytes]) -> Iterator[str]:
    first = next(pieces, b"")
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding_of(first))("replace"), True)
    yield from map(decoder.decode, itertools.chain([first], pieces))
    yield decoder.decode(b"", final=True)


def _whole_lines(pieces: Iterator[str]) -> Iterator[str]:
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
