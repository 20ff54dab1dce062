"""Candidates, from the files, folders and globs that the user names. Needs no git, so that it fails fast."""

import glob
import hashlib
import os
import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from pipeline.errors import UsageError
from pipeline.paths import user_path
from pipeline.source.diffs import BadPatch
from pipeline.source.parser import read_diffs
from pipeline.source.repairs import MAX_PATCH_BYTES, TOO_BIG, unwrap

MAX_CANDIDATES = 500
MAX_TOTAL_BYTES = 100 * 2**20

_SUFFIXES = (".patch", ".diff", ".mbox", ".eml")
_STDIN = "-"
_NUMBERED = re.compile(rb"(?m)^Subject: \[[^\]\n]*?(\d{1,4})/(\d{1,4})\]")


@dataclass(frozen=True)
class Patch:
    """`text` is the diffs alone, repaired, and `sha256` is of that. A series is one patch."""

    name: str
    text: bytes = field(repr=False)
    sha256: str
    repairs: tuple[str, ...] = ()


def make_patch(name: str, data: bytes) -> Patch:
    repairs: list[str] = []
    try:
        text = b"".join(diff.text for diff in read_diffs(unwrap(data, repairs), repairs))
    except BadPatch as problem:
        raise UsageError(f"{name} {problem}.") from None
    return Patch(name, text, hashlib.sha256(text).hexdigest(), tuple(dict.fromkeys(repairs)))


def read_patches(specs: Sequence[str], stdin: BinaryIO | None = None) -> tuple[Patch, ...]:
    """One patch for each file, in the order given. A folder means the patch files directly in it."""
    if list(specs).count(_STDIN) > 1:
        raise UsageError("Standard input can be read only once. Pass - once.")
    try:
        expanded = [(spec, _expand(spec)) for spec in specs]
        _require_within_limits([file for _, files in expanded for file in files])
        sources = [source for spec, files in expanded for source in _sources(spec, files)]
        patches, total = [], 0
        for (_, files), name in zip(sources, _short_names([path for path, _ in sources]), strict=True):
            patches.append(make_patch(name, b"".join(_read(file, name, stdin) for file in files)))
            total += len(patches[-1].text)
            _require_total(total)
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from error
    return tuple(patches)


def _expand(spec: str) -> list[str]:
    if spec == _STDIN:
        return [spec]
    path = spec if os.path.lexists(spec) else os.path.expanduser(spec)  # noqa: PTH111 (keeps the spelling)
    matches = [path] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True))  # noqa: PTH207
    if not matches:
        problem = (
            f"No file matches {spec}" if glob.escape(spec) != spec else f"There is no patch file {spec!r}"
        )
        raise UsageError(f"{problem}. Check the path.")
    if matches != [path]:
        # A glob that matches files and folders alike means the files.
        matches = [match for match in matches if not Path(match).is_dir()] or matches
    return [file for match in matches for file in (_in_folder(match) if Path(match).is_dir() else [match])]


def _sources(spec: str, files: list[str]) -> list[tuple[str, list[str]]]:
    """Each candidate's path and files. A folder that holds one numbered series is one candidate."""
    if len(files) > 1 and Path(files[0]).parent == user_path(spec):
        whole = [(number, len(files)) for number in range(1, len(files) + 1)]
        if [_place_in_series(file) for file in files] == whole:
            return [(spec, files)]
    return [(file, [file]) for file in files]


def _place_in_series(file: str) -> tuple[int, int] | None:
    with Path(file).open("rb") as opened:
        found = _NUMBERED.search(opened.read(4096))
    return (int(found[1]), int(found[2])) if found else None


def _in_folder(folder: str) -> list[str]:
    files = sorted(
        str(path)
        for path in Path(folder).iterdir()
        if path.name.lower().removesuffix(".gz").removesuffix(".txt").endswith(_SUFFIXES)
        and not path.name.startswith(".")
        and not path.name.endswith("0000-cover-letter.patch")
        and not path.is_dir()
    )
    if not files:
        raise UsageError(
            f"{folder} has no {', '.join(_SUFFIXES)} file directly in it. Name the patch itself."
        )
    return files


def _require_within_limits(files: Sequence[str]) -> None:
    if len(files) > MAX_CANDIDATES:
        raise UsageError(
            f"{len(files)} patches are over the limit of {MAX_CANDIDATES}. Split them into runs."
        )
    sizes = {file: Path(file).stat().st_size for file in files if file != _STDIN}
    for file, size in sizes.items():
        if size > MAX_PATCH_BYTES:
            raise UsageError(f"{file} {TOO_BIG}.")
    _require_total(sum(sizes.values()))


def _require_total(size: int) -> None:
    if size > MAX_TOTAL_BYTES:
        raise UsageError("The patches together are over the limit of 100 MB. Split them into runs.")


def _read(file: str, name: str, stdin: BinaryIO | None) -> bytes:
    if file != _STDIN:
        with Path(file).open("rb") as opened:
            data = opened.read(MAX_PATCH_BYTES + 1)
    else:
        stream = stdin or (sys.stdin and sys.stdin.buffer)
        if not stream or stream.isatty():
            raise UsageError("Nothing is piped to standard input. Pipe a patch in, or name its file.")
        data = stream.read(MAX_PATCH_BYTES + 1)
    if len(data) > MAX_PATCH_BYTES:
        raise UsageError(f"{name} {TOO_BIG}.")
    return data


def _short_names(files: Sequence[str]) -> list[str]:
    """The file's name, with as many folders as tell it from the others, and a number if it is given twice."""
    paths = [
        ("stdin",) if file == _STDIN else Path(os.path.normpath(Path(file).absolute())).parts
        for file in files
    ]
    names, seen = [], Counter[str]()
    for path in paths:
        others = {other for other in paths if other != path and other[-1] == path[-1]}
        depth = 1
        while any(other[-depth:] == path[-depth:] for other in others):
            depth += 1
        name = os.fsencode(Path(*path[-depth:])).decode(errors="replace")
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names
