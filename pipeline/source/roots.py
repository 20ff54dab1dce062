"""Which files of a tree a patch means, when it was not made from the top of the checkout."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from pipeline.source.diffs import FileDiff
from pipeline.source.placement import Misfit


def rooted(diffs: Sequence[FileDiff], files: Collection[str]) -> tuple[list[FileDiff], list[str]]:
    """The diffs with paths from the top of the tree, and notes. All of a patch's paths move alike."""
    tops = {path.partition("/")[0] for path in files}
    made = {diff.new for diff in diffs if diff.new != diff.old}
    needed = [diff for diff in diffs if diff.old and diff.old not in made]
    loose = [diff for diff in diffs if diff.prefix is not None]
    depth = _prefix_depth([diff for diff in needed if diff.prefix is not None], loose, files, tops)
    moved = [_move(diff, _depth_of(diff, depth, tops), "") for diff in diffs]
    notes = [
        f"read {old.path} as {new.path}"
        for old, new in zip(diffs, moved, strict=True)
        if old.prefix and depth and depth > old.prefix and old.path != new.path
    ][:1]
    made = {diff.new for diff in moved if diff.new != diff.old}
    # A deleted or renamed file that is missing may mean that the patch is applied: look no further for it.
    wanted = [diff.path for diff in moved if diff.old == diff.new and diff.old not in made]
    if not wanted or any(path in files for path in wanted):
        return moved, notes
    folders = set.intersection(
        *({file.removesuffix(path) for file in files if file.endswith(f"/{path}")} for path in wanted)
    )
    if len(folders) > 1:
        raise Misfit(f"{wanted[0]} could be in {' or '.join(sorted(folders)[:3])}")
    return (
        ([_move(diff, 0, *folders) for diff in moved], [f"took the paths to be under {min(folders)}"])
        if folders
        else (moved, notes)
    )


def _prefix_depth(
    needed: Sequence[FileDiff], loose: Sequence[FileDiff], files: Collection[str], tops: Collection[str]
) -> int | None:
    """The fewest folders to drop for the files to be found; None if no number does it."""
    for depth in range(min((diff.path.count("/") for diff in loose), default=-1) + 1):
        paths = [_strip(diff.old or "", depth) for diff in needed]
        if needed and all(path in files for path in paths):
            return depth
        # Past a folder that the tree has, a shorter path would be some other file of the same name.
        here = [diff.path.split("/")[depth:] for diff in needed or loose]
        if depth >= max(diff.prefix or 0 for diff in loose) - 1 and any(
            len(parts) > 1
            and parts[0] in tops
            and any(file.startswith("/".join(parts[:2])) for file in files)
            for parts in here
        ):
            return depth
    return None


def _depth_of(diff: FileDiff, depth: int | None, tops: Collection[str]) -> int:
    if diff.prefix is None:
        return 0
    return diff.prefix if depth is None else depth


def _strip(path: str, depth: int) -> str:
    return path.split("/", depth)[-1]


def _move(diff: FileDiff, depth: int, folder: str) -> FileDiff:
    old, new = (path and folder + _strip(path, depth) for path in (diff.old, diff.new))
    return replace(diff, old=old, new=new)
