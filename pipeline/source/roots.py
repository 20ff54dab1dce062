"""Which files of a tree a patch means, when its names do not start at the top of the checkout."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from pipeline.source.diffs import FileDiff
from pipeline.source.names import folders_of
from pipeline.source.placement import Misfit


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
        raise Misfit(f"{diff.path} could be {' or '.join(diff.path.removeprefix(p) for p in fitting)}")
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
        raise Misfit(f"{min(wanted)} could be in {' or '.join(folders[:3])}")
    return folders[0] if folders else ""
