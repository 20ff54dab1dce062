"""Candidates, from the files, folders and globs that the user names. Needs no git, so that it fails fast."""

import fnmatch
import glob
import hashlib
import os
import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from pipeline.errors import UsageError
from pipeline.model import ACCEPT_TRAILER, CHANGE_ID
from pipeline.patch.diffs import BadPatch, FileDiff
from pipeline.patch.parser import read_diffs
from pipeline.patch.repairs import MAX_PATCH_BYTES, NUMBERED_MAIL, TOO_BIG, is_mail, unwrap
from pipeline.patch.series import stated_order
from pipeline.text import count, decode

MAX_CANDIDATES = 500
MAX_TOTAL_BYTES = 100 * 2**20

_SUFFIXES = (".patch", ".diff", ".mbox", ".eml")
_STDIN = "-"
_QUILT_LIST = "series"


@dataclass(frozen=True)
class Patch:
    """`text` is the diffs alone, repaired, and `sha256` is of that. A series is one patch.

    `order` lists the diffs' positions in the order to apply them, and `base` is the commit that the patch
    was made from. Either is empty when it is not known.
    """

    name: str
    text: bytes = field(repr=False)
    sha256: str
    repairs: tuple[str, ...] = ()
    order: tuple[int, ...] = field(default=(), repr=False)
    base: str = field(default="", repr=False)
    accepts: tuple[str, ...] = field(default=(), repr=False)
    """The ids of the changes in behaviour that its messages say are meant."""


def accepted_in(messages: str) -> tuple[str, ...]:
    """Any line counts, as a squash joins messages. `git show` indents them."""
    lines = re.findall(rf"(?mi)^(?: {{4}})?{ACCEPT_TRAILER}:(.*)", messages)
    return tuple(dict.fromkeys(re.findall(rf"\b{CHANGE_ID}\b", " ".join(lines).lower())))


def make_patch(name: str, data: bytes) -> Patch:
    repairs: list[str] = []
    return _assemble(name, _diffs_in(name, data, repairs), repairs)


def _diffs_in(name: str, data: bytes, repairs: list[str], in_series: bool = False) -> list[FileDiff]:
    try:
        text = unwrap(data, repairs)
        diffs = read_diffs(text, repairs)
    except BadPatch as problem:
        raise UsageError(f"{name} {problem}.") from None
    # A series may hold an empty commit.
    if diffs or (in_series and (is_mail(text) or not text.strip())):
        return diffs
    if (number := NUMBERED_MAIL.search(text)) and not int(number[1]):
        raise UsageError(f"{name} is not a patch, but the cover letter of a series. Name the series' folder.")
    if re.search(rb"[ \t>]@@ -\d+(?:,\d+)? \+\d+(?:,\d+)? @@", text):
        raise UsageError(
            f"{name} has something before each line of its diff, as a CI log, a web page or `git log --graph` "
            "has. Take that away, or save the diff itself."
        )
    raise UsageError(
        f"{name} is not a patch: it holds no unified diff. Make one with `git diff` or `diff -u`."
    )


def _assemble(name: str, diffs: Sequence[FileDiff], repairs: Sequence[str], in_order: bool = False) -> Patch:
    if not diffs:
        raise UsageError(f"{name} is not a patch: none of its files holds a change. Check the series.")
    text = b"".join(diff.text for diff in diffs)
    order = tuple(range(len(diffs))) if in_order or diffs[0].quoted else stated_order(diffs)
    return Patch(name, text, hashlib.sha256(text).hexdigest(), tuple(dict.fromkeys(repairs)), order)


def without_files(patch: Patch, globs: Sequence[str]) -> Patch:
    """The patch without the files that a glob matches. Its repairs name them."""
    if not globs:
        return patch
    diffs = read_diffs(patch.text, [])
    kept = [at for at in patch.order or range(len(diffs)) if not _excluded(diffs[at], globs)]
    if len(kept) == len(diffs):
        return patch
    if not kept:
        raise UsageError(f"--exclude leaves nothing of {patch.name}. Exclude fewer files.")
    paths = sorted({diff.path for diff in diffs if _excluded(diff, globs)})
    shown = [*paths[:10], "..."] if len(paths) > 10 else paths
    note = f"left out {count(len(paths), 'file')} for --exclude: {', '.join(shown)}"
    rest = _assemble(patch.name, [diffs[at] for at in kept], [*patch.repairs, note], bool(patch.order))
    return replace(rest, base=patch.base, accepts=patch.accepts)


def _excluded(diff: FileDiff, globs: Sequence[str]) -> bool:
    """A glob may name a folder. One with no slash inside matches at any depth, as in .gitignore."""
    for one in globs:
        pattern = one.removeprefix("./").strip("/")
        # Without git's header, how much of the name lies above the checkout is not known yet.
        anywhere = "/" not in one.rstrip("/") or pattern.startswith("**/") or diff.prefix is not None
        pattern = f"{'*' if anywhere else ''}/{pattern.removeprefix('**/')}/*"
        if any(fnmatch.fnmatchcase(f"/{path}/", pattern) for path in (diff.old, diff.new) if path):
            return True
    return False


def read_patches(specs: Sequence[str], stdin: BinaryIO | None = None) -> tuple[Patch, ...]:
    """One patch for each file or series, in the order given. A folder means the patch files directly in it."""
    if list(specs).count(_STDIN) > 1:
        raise UsageError("Standard input can be read only once. Pass - once.")
    try:
        sources = [source for spec in specs for source in _expand(spec)]
        _require_within_limits([file for _, files in sources for file in files])
        patches, total = [], 0
        for (path, files), name in zip(sources, _short_names([path for path, _ in sources]), strict=True):
            is_series = files != [path]
            diffs, repairs, accepts = list[FileDiff](), list[str](), list[str]()
            for file in files:
                part = f"{name}/{Path(file).name}" if is_series else name
                found = _diffs_in(part, data := _read(file, part, stdin), repairs, is_series)
                accepts += accepted_in(unwrap(data, []).decode(errors="replace"))
                total += sum(len(diff.text) for diff in found)
                _require_total(total)
                diffs += found
            if len({diff.quoted for diff in diffs}) > 1:
                raise UsageError(
                    f"{name} mixes unified diffs with an assistant's edits. Write them in one form."
                )
            patches.append(
                replace(_assemble(name, diffs, repairs, in_order=is_series), accepts=tuple(accepts))
            )
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from error
    return tuple(patches)


def _expand(spec: str) -> list[tuple[str, list[str]]]:
    """Each candidate's path and files."""
    if spec == _STDIN:
        return [(spec, [spec])]
    path = spec if os.path.lexists(spec) else os.path.expanduser(spec)  # noqa: PTH111 (keeps the spelling)
    matches = [path] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True))  # noqa: PTH207
    if not matches:
        problem = (
            f"No file matches {spec}" if glob.escape(spec) != spec else f"There is no patch file {spec!r}"
        )
        raise UsageError(f"{problem}. Check the path.")
    # A glob that matches files and folders alike means the files.
    files = [match for match in matches if not Path(match).is_dir()]
    if not files:
        return [source for folder in matches for source in _from_folder(folder)]
    quilts = {Path(file).parent: _quilt_files(Path(file)) for file in files if Path(file).name == _QUILT_LIST}
    singles = [file for file in files if Path(file).parent not in quilts]
    return [
        *((str(folder), listed) for folder, listed in quilts.items()),
        *((file, [file]) for file in singles if len(files) == 1 or not _is_cover_letter(file)),
    ]


def _from_folder(folder: str) -> list[tuple[str, list[str]]]:
    """A folder that holds quilt's list, or one whole numbered series of mails, is one candidate."""
    if Path(folder, _QUILT_LIST).is_file():
        return [(folder, _quilt_files(Path(folder, _QUILT_LIST)))]
    files = _in_folder(folder)
    places = {_place_in_series(file): file for file in files}
    whole = [(number, len(files)) for number in range(1, len(files) + 1)]
    if len(files) > 1 and places.keys() == set(whole):
        return [(folder, [places[place] for place in whole])]
    return [(file, [file]) for file in files]


def _quilt_files(listing: Path) -> list[str]:
    files = []
    for number, line in enumerate(decode(_read(str(listing), str(listing), None)).split("\n"), 1):
        if words := re.sub(r"(^|\s)#.*", "", line).split():
            # How many folders to strip is found from the tree.
            if unknown := [word for word in words[1:] if not re.fullmatch(r"-p\d*|\d+|-pab", word)]:
                raise UsageError(
                    f"{listing} has {unknown[0][:40]!r} on line {number}, and only -p is supported there. "
                    "Refresh that patch so that it needs no option."
                )
            if not (listing.parent / words[0]).is_file():
                raise UsageError(
                    f"{listing} lists {words[0]!r} on line {number}, which is no file. Correct it."
                )
            files.append(str(listing.parent / words[0]))
    return files


def _place_in_series(file: str) -> tuple[int, int] | None:
    """A pipe is not looked into, as it can be read only once."""
    if not Path(file).is_file():
        return None
    with Path(file).open("rb") as opened:
        found = NUMBERED_MAIL.search(opened.read(4096))
    return (int(found[1]), int(found[2])) if found else None


def _is_cover_letter(file: str) -> bool:
    """False for an mbox that has patches after its cover letter."""
    place = _place_in_series(file)
    return place is not None and not place[0] and _read(file, file, None).count(b"\nSubject:") <= 1


def _in_folder(folder: str) -> list[str]:
    files = sorted(
        str(path)
        for path in Path(folder).iterdir()
        if path.name.lower().removesuffix(".gz").removesuffix(".txt").endswith(_SUFFIXES)
        and not path.name.startswith(".")
        and not path.name.endswith("0000-cover-letter.patch")
        and not path.is_dir()
        and not _is_cover_letter(str(path))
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
