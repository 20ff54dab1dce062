"""Logs as people save them, streamed as text: a file, a pipe, or what `fission support dump` writes."""

import codecs
import contextlib
import functools
import gzip
import io
import itertools
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from pipeline.diagnosis import records
from pipeline.errors import UsageError
from pipeline.paths import user_path
from pipeline.text import decode, encoding_of

STDIN = "-"

_GZIP = b"\x1f\x8b"
_OTHER_PACKINGS = {b"PK\x03\x04": "zip", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"BZh9": "bzip2"}
# A dump names the files in these NAMESPACE_POD_VERSION_CONTAINER.txt and NAMESPACE_POD_VERSION.txt.
_DUMPED_LOGS = "fission-components-pod-log"
_DUMPED_PODS = "fission-components-pod-spec"

Opener = Callable[[], contextlib.AbstractContextManager[Any]]


@dataclass(frozen=True)
class SavedLog:
    name: str
    pieces: Iterator[str]
    """Raises EOFError where a compressed log breaks off."""
    pod: str = ""


@dataclass(frozen=True)
class Restarts:
    """From a pod's status in a dump, which has only the log since the last restart."""

    pod: str
    count: int
    reason: str


def check_readable(name: str) -> None:
    """Refuse a bad name at once, not after the gigabyte before it."""
    if name == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError(
                "--logs - reads a pipe, and nothing is piped in. Pipe the log in, or name its file."
            )
    elif user_path(name).is_dir():
        if not _dumped_in(user_path(name), _DUMPED_LOGS):
            raise UsageError(
                f"{name} is a folder, and not one that `fission support dump` wrote. "
                "Name each log or archive in it with --logs."
            )
    elif not user_path(name).exists():
        raise UsageError(f"The log {name} does not exist. Check the path.")


def contents(name: str) -> Iterator[SavedLog | Restarts]:
    """Each log must be read before the next is asked for."""
    check_readable(name)
    path = user_path(name)
    if name == STDIN:
        yield SavedLog("The piped log", _text(name, lambda: contextlib.nullcontext(sys.stdin.buffer)))
    elif path.is_dir():
        files = [*_dumped_in(path, _DUMPED_LOGS), *_dumped_in(path, _DUMPED_PODS)]
        for file in files:
            yield from _dumped(PurePosixPath(file.resolve()), functools.partial(file.open, "rb"))
    elif path.is_file() and zipfile.is_zipfile(path):
        yield from _from_archive(name, path)
    else:
        yield SavedLog(name, _text(name, functools.partial(path.open, "rb")))


def _dumped_in(folder: Path, part: str) -> list[Path]:
    """The user may name the dump, a folder or two above it, or its folder of logs."""
    if folder.resolve().name == part:
        return sorted(folder.glob("*.txt"))
    return sorted(file for above in ("", "*/", "*/*/") for file in folder.glob(f"{above}{part}/*.txt"))


def _from_archive(name: str, path: Path) -> Iterator[SavedLog | Restarts]:
    with _reading(name), zipfile.ZipFile(path) as archive:
        members = [member for member in sorted(archive.namelist()) if member.endswith(".txt")]
        # macOS adds a hidden copy of each file's attributes.
        paths = {member: PurePosixPath(member) for member in members if "/._" not in member}
        if not any(path.parent.name == _DUMPED_LOGS for path in paths.values()):
            raise UsageError(
                f"{name} is a zip file without the logs of `fission support dump`. "
                "Unpack it, and name each log with --logs."
            )
        for member, inside in paths.items():
            yield from _dumped(inside, functools.partial(archive.open, member))


def _dumped(path: PurePosixPath, opened: Opener) -> Iterator[SavedLog | Restarts]:
    pod = path.name.partition("_")[2].partition("_")[0]
    if path.parent.name == _DUMPED_LOGS:
        yield SavedLog(path.name, _text(path.name, opened), pod)
    elif path.parent.name == _DUMPED_PODS:
        with _reading(path.name), opened() as file:
            text = decode(file.read(records.BLOCK))
        # A pod that has no containers yet, or was never restarted, lacks some of these.
        with contextlib.suppress(yaml.YAMLError, KeyError, TypeError, ValueError):
            for container in yaml.safe_load(text)["status"]["containerStatuses"]:
                if restarts := int(container["restartCount"]):
                    ended = container["lastState"].get("terminated") or {}
                    yield Restarts(pod, restarts, str(ended.get("reason", "unknown")))


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot read the log {name}: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        # zipfile raises the last for a password, and for a compression that it lacks.
        raise UsageError(f"Cannot unpack {name}: {error}. Save the dump again.") from error


def _text(name: str, opened: Opener) -> Iterator[str]:
    with _reading(name), opened() as file:
        yield from _decoded(_unpacked(name, file))


def _unpacked(name: str, file: Any) -> Iterator[bytes]:
    for mark, packing in _OTHER_PACKINGS.items():
        if file.peek(8).startswith(mark):
            raise UsageError(
                f"{name} is packed with {packing}, and cannot be read so. Unpack it, and name what it holds."
            )
    # Unlike read, read1 hands over all that precedes the damage.
    read = gzip.GzipFile(fileobj=file).read1 if file.peek(8).startswith(_GZIP) else file.read
    began = False
    try:
        while data := read(records.BLOCK):
            began = True
            yield data
    except (EOFError, zlib.error, gzip.BadGzipFile):
        if began:
            raise EOFError from None
        raise UsageError(f"{name} is a damaged compressed file. Save the log again.") from None


def _decoded(pieces: Iterator[bytes]) -> Iterator[str]:
    first = next(pieces, b"")
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding_of(first))("replace"), True)
    yield from map(decoder.decode, itertools.chain([first], pieces))
    yield decoder.decode(b"", final=True)
