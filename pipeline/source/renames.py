"""Following a file that has another name in the tree than in the patch, as `git cherry-pick` does."""

import posixpath
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from pipeline.patch.diffs import FileDiff, PatchConflict
from pipeline.patch.file_names import folders_of
from pipeline.source.store import ObjectStore

_MOST_LOOKUPS = 20  # Each walks the history. A patch that lacks more files is for another tree.


def find_renames(
    store: ObjectStore,
    tree: str,
    files: Collection[str],
    diffs: Sequence[FileDiff],
    base: str,
    tips: Callable[[], Sequence[str]],
) -> dict[str, str]:
    """The tree's name for each file of `base`, the commit that the patch was made from, that it has renamed.

    Without that commit, the last one that had a missing file stands in. Looking for a similar file
    with no commit to compare would take a deleted file's sibling for its new name.
    """
    made = {diff.new for diff in diffs if diff.new and diff.new != diff.old}
    missing = sorted({diff.old for diff in diffs if diff.old and diff.old not in files} - made)
    found: dict[str, str] = {}
    if base and (missing or folders_of(made) - folders_of(files)):
        found = _renames(store, base, tree)
    for path in [] if base else missing[:_MOST_LOOKUPS]:
        if path not in found:
            # A partial or shallow history may lack what this needs, and then nothing is followed.
            words = [
                "log",
                "-1",
                "--format=%P",
                "--diff-filter=D",
                "--no-renames",
                "--ignore-missing",
                "--stdin",
            ]
            removal = store.git.attempt(*words, "--", f":(literal){path}", stdin="\n".join(tips()).encode())
            for parent in removal.text.split()[:1]:
                found = _renames(store, parent, tree) | found
    return {old: new for old, new in found.items() if old not in made}


def _renames(store: ObjectStore, base: str, tree: str) -> dict[str, str]:
    # 7000 is the limit that a merge has.
    words = ["diff-tree", "-r", "-z", "-M", "-l7000", "--diff-filter=R", "--name-status", base, tree]
    records = store.git(*words).records
    return dict(zip(records[1::3], records[2::3], strict=True))


def vanished_folders(renames: dict[str, str], files: Collection[str]) -> dict[str, str]:
    """Where the files went, for each folder that renames have emptied."""
    folders = {"", *folders_of(files)}
    moves = (map(posixpath.dirname, pair) for pair in renames.items())
    return {old: new for old, new in moves if old not in folders}


def follow(diff: FileDiff, renames: dict[str, str], folders: dict[str, str]) -> FileDiff:
    """Refuses where git would report a conflict."""
    if diff.new != diff.old and (moved := folders.get(posixpath.dirname(diff.new or ""))) is not None:
        raise PatchConflict(f"would go into a folder that is now {moved or 'the top folder'}")
    name = renames.get(diff.old or "")
    if name is None or name == diff.new:
        return diff
    if diff.old != diff.new and not diff.copy:
        raise PatchConflict(f"is now {name}, and the patch {'renames' if diff.new else 'deletes'} it")
    return replace(diff, old=name, new=diff.new if diff.copy else name)
