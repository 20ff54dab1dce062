"""Applies a patch to a git tree and writes the new tree, without a worktree."""

import glob
import re
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pipeline.errors import Untestable
from pipeline.patch.diffs import BadPatch, FileDiff, PatchConflict
from pipeline.patch.file_names import folders_of, require_inside, rooted
from pipeline.patch.parser import read_diffs
from pipeline.patch.patches import Patch
from pipeline.patch.placement import HunksAlreadyApplied, PatchedFile
from pipeline.patch.series import possible_orders
from pipeline.source.merge import has_id, patch_content
from pipeline.source.renames import find_renames, follow, vanished_folders
from pipeline.source.store import Entries, ObjectStore

_THERE_ALREADY = "the change was there already"
_TEST_OR_DOC = re.compile(r"_test\.go$|\.md$|(^|/)(tests?|testdata|docs?|Documentation)/")


class AlreadyApplied(Untestable):
    """The tree has the patch's changes already."""


@dataclass(frozen=True)
class Applied:
    """`files` are the paths that changed; `notes` say where the patch did not fit as it stood."""

    tree: str
    files: tuple[str, ...]
    notes: tuple[str, ...] = ()


@dataclass
class _Attempt:
    """What comes of applying the diffs in one order. `skipped` are the paths that had their change already."""

    entries: Entries
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    conflicts: dict[str, PatchConflict] = field(default_factory=dict)


def apply_patch(
    store: ObjectStore, tree: str, patch: Patch, tips: Callable[[], Sequence[str]], excludable: bool
) -> Applied:
    """`tips` gives the commits whose history may show that a file was renamed."""
    before = store.entries(tree)
    try:
        diffs = read_diffs(patch.text, [])
        diffs, notes = (diffs, []) if patch.base else rooted(diffs, before)
        renames = find_renames(store, tree, before, diffs, patch.base, tips)
        orders = [[diffs[at] for at in patch.order]] if patch.order else possible_orders(diffs)
        attempt = _best([_attempt(store, before, order, renames) for order in orders], diffs)
        _require_fit(attempt, diffs, excludable)
    except BadPatch as problem:
        raise Untestable(f"{patch.name} {problem}.") from None
    except PatchConflict as conflict:
        raise Untestable(f"{patch.name} does not apply: {conflict}. {conflict.advice}.") from None
    after = attempt.entries
    changed = sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))
    if not changed:
        raise AlreadyApplied(f"{patch.name} is already applied. Pass a --rev from before it.")
    with store.index(after) as git:
        return Applied(git("write-tree").text, tuple(changed), tuple(dict.fromkeys(notes + attempt.notes)))


def _best(attempts: list[_Attempt], diffs: list[FileDiff]) -> _Attempt:
    """Picks the order that skips the fewest diffs: in the wrong order, a revert seems applied already."""
    fitting = sorted((one for one in attempts if not one.conflicts), key=lambda one: len(one.skipped))
    if not fitting:
        return min(attempts, key=lambda one: (not _only_tests_or_docs(one), len(one.conflicts)))
    best, other = fitting[0], fitting[-1]
    advice = "Make it one diff with `git diff`, or a numbered series with `git format-patch`"
    if len(best.skipped) == len(other.skipped) and best.entries != other.entries:
        raise PatchConflict("its diffs fit in either order, with different results", advice)
    changes = Counter(diff.path for diff in diffs)
    for path, skipped in Counter(best.skipped).items():
        if len(attempts) > 1 and skipped < changes[path]:
            raise PatchConflict(
                f"{path} fits only if one of its diffs is left out, and their order is not clear", advice
            )
    return best


def _only_tests_or_docs(attempt: _Attempt) -> bool:
    return all(map(_TEST_OR_DOC.search, attempt.conflicts))


def _require_fit(attempt: _Attempt, diffs: list[FileDiff], excludable: bool) -> None:
    if attempt.conflicts:
        path, conflict = next(iter(attempt.conflicts.items()))
        # Report the last conflict, the only one outside tests and docs.
        if not _only_tests_or_docs(attempt):
            path, conflict = attempt.conflicts.popitem()
        elif excludable and not all(_TEST_OR_DOC.search(diff.path) for diff in diffs):
            flags = " ".join(f"--exclude {shlex.quote(glob.escape(one))}" for one in attempt.conflicts)
            conflict.advice = f"Only tests or docs conflict. To try the rest, pass {flags}"
        raise PatchConflict(f"{path} {conflict}", conflict.advice)
    if clashes := folders_of(attempt.entries) & attempt.entries.keys():
        raise PatchConflict(f"{min(clashes)} would be both a file and a folder")
    # A short replacement may be in the file by chance, so it is no proof that its edit was made.
    if diffs[0].quoted and 0 < len(attempt.skipped) < len(diffs):
        raise PatchConflict(
            f"{attempt.skipped[0]} seems to have one of the edits already, but not all are there"
        )


def _attempt(store: ObjectStore, before: Entries, diffs: list[FileDiff], renames: dict[str, str]) -> _Attempt:
    attempt, folders = _Attempt(dict(before)), vanished_folders(renames, before)
    # A series that is already applied does not fit diff by diff, so compare the files with its final result.
    if _is_end_of_series(diffs, before) and not any(diff.old in renames and not diff.new for diff in diffs):
        return attempt
    for written in diffs:
        require_inside(written.path)
        try:
            diff = follow(written, renames, folders)
            if diff.old != written.old:
                attempt.notes.append(f"followed {written.old} to its other name, {diff.old}")
            if diff.copy and diff.old and attempt.entries.get(diff.old) != before.get(diff.old):
                _copy_of_changed(store, before, attempt.entries, diff)
            else:
                attempt.notes += [
                    f"{diff.path}: {note}" for note in _apply_file(store, attempt.entries, diff)
                ]
        except HunksAlreadyApplied:
            attempt.notes.append(f"{written.path}: {_THERE_ALREADY}")
            attempt.skipped.append(written.path)
        except PatchConflict as conflict:
            attempt.conflicts.setdefault(written.old or written.path, conflict)
            if not _TEST_OR_DOC.search(written.old or written.path):
                break
    return attempt


def _is_end_of_series(diffs: list[FileDiff], entries: Entries) -> bool:
    last: dict[str, FileDiff] = {}
    for diff in diffs:
        if diff.path in last and last[diff.path].new_id != diff.old_id:
            return False
        last[diff.path] = diff
    return all(_is_result(diff, entries) for diff in last.values())


def _is_result(diff: FileDiff, entries: Entries) -> bool:
    if diff.new is None:
        return diff.old not in entries and diff.prefix is None
    mode, blob = entries.get(diff.new, ("", ""))
    moved = diff.old != diff.new and not diff.copy and diff.old in entries
    return bool(diff.new_id) and blob.startswith(diff.new_id) and diff.mode in ("", mode) and not moved


def _copy_of_changed(store: ObjectStore, before: Entries, entries: Entries, diff: FileDiff) -> None:
    """Copies a file that the patch also changes. The blob id tells whether the old or new version is meant."""
    for version in (entries, before):
        source = version.get(diff.old or "")
        if source and diff.old_id and source[1].startswith(diff.old_id) and diff.path not in entries:
            content = _new_content(store, store.blob(source[1]), diff).content
            entries[diff.path] = (diff.mode or source[0], store.add_blob(content))
            return
    raise PatchConflict("is both changed and copied, in no clear order (make the patch without -C)")


def _apply_file(store: ObjectStore, entries: Entries, diff: FileDiff) -> tuple[str, ...]:
    source, target = entries.get(diff.old or ""), entries.get(diff.new or "")
    if diff.new is None:
        _delete(store, entries, diff)
        return ()
    if diff.old and not source and not target:
        raise PatchConflict("does not exist")
    if diff.old and diff.old != diff.new and source and target and not diff.copy:
        raise PatchConflict(f"cannot become {diff.new}, which exists")
    # Where only the new name exists, the rename has been made, but perhaps not the edits.
    mode, blob = (source or target or ("", "")) if diff.old else ("100644", "")
    patched = _new_content(store, store.blob(blob) if blob else b"", diff)
    blob = store.add_blob(patched.content)
    if target and (diff.copy or not diff.old) and target[1] != blob:
        raise PatchConflict(
            f"cannot be copied to {diff.new}, which exists"
            if diff.copy
            else "exists already, with other content"
        )
    if target == (diff.mode or mode, blob) and (diff.old == diff.new or diff.copy or not source):
        raise HunksAlreadyApplied
    if diff.old and not diff.copy:
        entries.pop(diff.old, None)
    entries[diff.new] = (diff.mode or mode, blob)
    return patched.notes


def _new_content(store: ObjectStore, content: bytes, diff: FileDiff) -> PatchedFile:
    try:
        return patch_content(store, content, diff) if diff.hunks or diff.binary else PatchedFile(content)
    except HunksAlreadyApplied:
        return PatchedFile(content, (_THERE_ALREADY,))


def _delete(store: ObjectStore, entries: Entries, diff: FileDiff) -> None:
    if diff.path not in entries:
        # Only git's header is sure of the path: otherwise the file may be there under another.
        raise HunksAlreadyApplied if diff.prefix is None else PatchConflict("does not exist")
    content = store.blob(entries[diff.path][1])
    expected = b"".join(line for hunk in diff.hunks for line in hunk.old)
    unseen = diff.quoted and not diff.hunks
    if not unseen and not has_id(content, diff.old_id) and content.splitlines() != expected.splitlines():
        raise PatchConflict("has changed since the patch that deletes it was made")
    del entries[diff.path]
