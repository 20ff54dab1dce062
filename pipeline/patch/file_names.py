"""Which file of a tree a diff means, whatever its headers put in front of the path."""

import codecs
import itertools
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from pipeline.patch.diffs import BadPatch, FileDiff, Hunk, PatchConflict

_QUOTED = rb'"(?:[^"\\]|\\.)*"'
_TIME = re.compile(rb"\t.*|(?<! ) +\d{4}-\d\d-\d\d \d\d:\d\d.*")
# `diff -N` dates a file that does not exist at the start of 1970.
_EPOCH = re.compile(
    rb"\s(1970-01-01|1969-12-31) \d\d:\d\d:00(\.0+)?( |$)|\s(Thu Jan  1|Wed Dec 31) .* 19(70|69)$"
)
# Also as Windows and macOS would read it.
_DOT_GIT = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE)


def header_paths(
    fields: dict[bytes, bytes], hunks: Sequence[Hunk]
) -> tuple[str | None, str | None, str | None]:
    """The old and new path, and the prefix that seems to be still on them."""
    for verb in (b"rename", b"copy"):
        if verb + b" from" in fields and verb + b" to" in fields:
            source, target = (unquote(fields[verb + end]) for end in (b" from", b" to"))
            require_inside(source)
            require_inside(target)
            return _tidy(source), _tidy(target), None
    sides = [_side_name(fields[side]) if side in fields else "" for side in (b"---", b"+++")]
    created = sides[0] is None or b"new file mode" in fields
    deleted = sides[1] is None or b"deleted file mode" in fields
    if len(hunks) == 1:
        created |= not hunks[0].old and bool(_EPOCH.search(fields.get(b"---", b"")))
        deleted |= not hunks[0].new and bool(_EPOCH.search(fields.get(b"+++", b"")))
    if b"git" in fields:
        for name in filter(None, sides):
            require_inside(name)
        path, prefix = _common_path(*_git_names(fields[b"git"]), git=True)
    else:
        path, prefix = _common_path(sides[0] or sides[1] or "", sides[1] or sides[0] or "", git=False)
    if not path or (created and deleted):
        raise BadPatch("has a file's header that names no file. Make it again with `git diff`")
    return None if created else path, None if deleted else path, prefix


def _common_path(old: str, new: str, git: bool) -> tuple[str, str | None]:
    shared = _shared_end(old, new)
    if not shared:
        # `diff -u x.go.orig x.go`, or `diff -u x.go x.go.new`.
        path = old if posixpath.basename(new).startswith(posixpath.basename(old)) else new
        return plain_path(path), ""
    require_inside(shared)
    path, shared = _tidy(new), _tidy(shared)
    prefix = path.removesuffix(shared)
    if git and prefix.count("/") <= 1 and old.count("/") == new.count("/"):
        return shared, None
    return path, prefix or (path[:2] if path.startswith(("a/", "b/")) else "")


def unquote(name: bytes) -> str:
    if re.fullmatch(_QUOTED, name):
        name = re.sub(
            rb"\\([0-3][0-7]{2}|[abfnrtv\"\\])", lambda code: codecs.escape_decode(code[0])[0], name[1:-1]
        )
    return os.fsdecode(name)


def _side_name(rest: bytes) -> str | None:
    """From what follows `---` or `+++`; None when that side has no file."""
    quoted = re.match(_QUOTED, rest)
    name = unquote(quoted[0] if quoted else _TIME.sub(b"", rest).strip().replace(b"\\", b"/"))
    return None if name in ("/dev/null", "NUL", "nul") else name


def _git_names(rest: bytes) -> tuple[str, str]:
    """From what follows `diff --git`. Names may hold spaces, so the split is where the halves agree most."""
    if quoted := re.fullmatch(rb"(%s) (.*)" % _QUOTED, rest) or re.fullmatch(rb"(.*?) (%s)" % _QUOTED, rest):
        return unquote(quoted[1]), unquote(quoted[2])
    text = os.fsdecode(rest)
    splits = [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == " "]
    return max(splits, key=lambda halves: len(_shared_end(*halves)), default=(text, text))


def _shared_end(old: str, new: str) -> str:
    """The trailing folders and file name that two names have in common."""
    pairs = zip(reversed(old.split("/")), reversed(new.split("/")), strict=False)
    shared = [part for part, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]
    return "/".join(reversed(shared))


def require_inside(path: str) -> None:
    parts = re.split(r"[/\\]", path)
    if not parts[0] or ".." in parts or "\0" in path:
        raise BadPatch(f"reaches outside the tree, to {path!r}. Make it again from the top of the checkout")
    if any(_DOT_GIT.fullmatch(part) for part in parts):
        raise BadPatch(f"reaches into .git, to {path!r}. Leave that file out of it")


def plain_path(path: str) -> str:
    """A name that may be absolute. `rooted` finds out later how much of it lies above the checkout."""
    require_inside(path.lstrip("/"))
    return _tidy(path)


def _tidy(path: str) -> str:
    return "/".join(part for part in path.split("/") if part not in ("", "."))


def folders_of(paths: Iterable[str]) -> set[str]:
    """Every folder, at any depth, that the paths lie in."""
    nearest = {path.rpartition("/")[0] + "/" for path in paths if "/" in path}
    return {folder[:at] for folder in nearest for at, letter in enumerate(folder) if letter == "/"}


def rooted(diffs: Sequence[FileDiff], files: Collection[str]) -> tuple[list[FileDiff], list[str]]:
    """The diffs with paths from the top of the tree, and notes on each reading that was not the plain one."""
    folders = folders_of(files)
    found = {diff.path: _found_prefix(diff, files, folders) for diff in diffs if diff.prefix is not None}
    learned = sorted({prefix for prefix in found.values() if prefix is not None}, key=len, reverse=True)
    two_folders = any(diff.prefix and diff.text.startswith(b"diff --git") for diff in diffs)
    moved, notes = [], []
    for diff in diffs:
        if diff.prefix is None:
            moved.append(_from_two_folders(diff, files, learned) if two_folders else diff)
            continue
        prefix = found[diff.path]
        if prefix is None:
            prefix = next(filter(diff.path.startswith, learned), _likely_prefix(diff, folders))
        path = diff.path.removeprefix(prefix)
        if prefix != diff.prefix:
            notes.append(f"read {diff.path} as {path}")
        moved.append(replace(diff, old=diff.old and path, new=diff.new and path))
    if folder := _subfolder(moved, files):
        moved = [replace(d, old=d.old and folder + d.old, new=d.new and folder + d.new) for d in moved]
        notes.append(f"took the paths to be under {folder}")
    return moved, notes


def _prefixes(path: str) -> list[str]:
    return ["", *(path[: at + 1] for at, letter in enumerate(path) if letter == "/")]


def _from_two_folders(diff: FileDiff, files: Collection[str], learned: Sequence[str]) -> FileDiff:
    """`git diff --no-index old new` names added, deleted and renamed files with those folders in front."""
    old, new = diff.old, diff.new
    if old:
        old = next((path for prefix in _prefixes(old) if (path := old.removeprefix(prefix)) in files), old)
    if new:
        new = next((f"b/{new}".removeprefix(p) for p in learned if p and f"b/{new}".startswith(p)), new)
    return replace(diff, old=old, new=new)


def _found_prefix(diff: FileDiff, files: Collection[str], folders: Collection[str]) -> str | None:
    """The prefix without which the diff names a file of the tree."""
    if diff.old is None:
        return None
    fitting = []
    for prefix in _prefixes(diff.path):
        path = diff.path.removeprefix(prefix)
        if path in files:
            fitting.append(prefix)
        # Past a folder that the tree has, a shorter path would be another file of the same name.
        inside = "/".join(path.split("/")[: 1 if prefix == diff.prefix else 2]) in folders
        if len(prefix) >= len(diff.prefix or "") and (fitting or inside):
            break
    if len(fitting) > 1:
        raise PatchConflict(f"{diff.path} could be {' or '.join(diff.path.removeprefix(p) for p in fitting)}")
    return fitting[0] if fitting else None


def _likely_prefix(diff: FileDiff, folders: Collection[str]) -> str:
    """For a file that the tree lacks: the reading that puts it in folders that the tree has."""

    def known_folders(prefix: str) -> tuple[int, bool]:
        return len(folders_of([diff.path.removeprefix(prefix)]).intersection(folders)), prefix == diff.prefix

    sure = (
        diff.prefix in ("a/", "b/") or diff.path.removeprefix(diff.prefix or "").partition("/")[0] in folders
    )
    return (diff.prefix or "") if sure else max(_prefixes(diff.path), key=known_folders)


def _subfolder(diffs: Sequence[FileDiff], files: Collection[str]) -> str:
    """The one folder that has all the edited files, if the top has none of them."""
    made = {diff.new for diff in diffs if diff.new != diff.old}
    # A missing file that is to be deleted or renamed proves nothing: the patch may be applied already.
    wanted = {diff.path for diff in diffs if diff.old == diff.new and diff.old not in made}
    if not wanted or any(path in files for path in wanted):
        return ""
    homes = [{file.removesuffix(path) for file in files if file.endswith(f"/{path}")} for path in wanted]
    folders = sorted(set.intersection(*homes))
    if len(folders) > 1:
        raise PatchConflict(f"{min(wanted)} could be in {' or '.join(folders[:3])}")
    return folders[0] if folders else ""
