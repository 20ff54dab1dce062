"""A tree plus a patch gives a tree. No worktree takes part."""

from dataclasses import dataclass

from pipeline.errors import Untestable
from pipeline.source.diffs import BadPatch, FileDiff, Misfit
from pipeline.source.file_names import folders_of, require_inside, rooted
from pipeline.source.merge import has_id, patch_content
from pipeline.source.parser import read_diffs
from pipeline.source.patches import Patch
from pipeline.source.placement import AlreadyThere, Patched
from pipeline.source.store import Entries, Store

_THERE_ALREADY = "the change was there already"


class AlreadyApplied(Untestable):
    """The tree has the patch's changes already."""


@dataclass(frozen=True)
class Applied:
    """`files` are the paths that changed; `notes` say where the patch did not fit as it stood."""

    tree: str
    files: tuple[str, ...]
    notes: tuple[str, ...] = ()


def apply_patch(store: Store, tree: str, patch: Patch) -> Applied:
    before = store.entries(tree)
    try:
        diffs, notes = rooted(read_diffs(patch.text, []), before)
        after = _apply_all(store, before, diffs, notes)
    except BadPatch as problem:
        raise Untestable(f"{patch.name} {problem}.") from None
    except Misfit as misfit:
        raise Untestable(f"{patch.name} does not apply: {misfit}. Rebase it, or pass --rev.") from None
    changed = sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))
    if not changed:
        raise AlreadyApplied(f"{patch.name} is already applied. Pass a --rev from before it.")
    with store.index(after) as git:
        return Applied(git("write-tree").text, tuple(changed), tuple(dict.fromkeys(notes)))


def _apply_all(store: Store, before: Entries, diffs: list[FileDiff], notes: list[str]) -> Entries:
    entries = dict(before)
    # A series that is applied fits neither way step by step, but its files are as its last steps leave them.
    if _is_end_of_series(diffs, before):
        return entries
    for diff in diffs:
        require_inside(diff.path)
        try:
            if diff.copy and diff.old and entries.get(diff.old) != before.get(diff.old):
                _copy_of_changed(store, before, entries, diff)
            else:
                notes += [f"{diff.path}: {note}" for note in _apply_file(store, entries, diff)]
        except AlreadyThere:
            notes.append(f"{diff.path}: {_THERE_ALREADY}")
        except Misfit as misfit:
            raise Misfit(f"{diff.old or diff.path} {misfit}") from None
    if clashes := folders_of(entries) & entries.keys():
        raise Misfit(f"{min(clashes)} would be both a file and a folder")
    return entries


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


def _copy_of_changed(store: Store, before: Entries, entries: Entries, diff: FileDiff) -> None:
    """One diff copies a file as it was, and a series as it has become: only the id tells which."""
    for version in (entries, before):
        source = version.get(diff.old or "")
        if source and diff.old_id and source[1].startswith(diff.old_id) and diff.path not in entries:
            content = _new_content(store, store.blob(source[1]), diff).content
            entries[diff.path] = (diff.mode or source[0], store.add_blob(content))
            return
    raise Misfit("is both changed and copied, in no clear order (make the patch without -C)")


def _apply_file(store: Store, entries: Entries, diff: FileDiff) -> tuple[str, ...]:
    source, target = entries.get(diff.old or ""), entries.get(diff.new or "")
    if diff.new is None:
        _delete(store, entries, diff)
        return ()
    if diff.old and not source and not target:
        raise Misfit("does not exist")
    if diff.old and diff.old != diff.new and source and target and not diff.copy:
        raise Misfit(f"cannot become {diff.new}, which exists")
    # Where only the new name exists, the rename has been made, but perhaps not the edits.
    mode, blob = (source or target or ("", "")) if diff.old else ("100644", "")
    patched = _new_content(store, store.blob(blob) if blob else b"", diff)
    blob = store.add_blob(patched.content)
    if target and (diff.copy or not diff.old) and target[1] != blob:
        raise Misfit(
            f"cannot be copied to {diff.new}, which exists"
            if diff.copy
            else "exists already, with other content"
        )
    if diff.old and not diff.copy:
        entries.pop(diff.old, None)
    entries[diff.new] = (diff.mode or mode, blob)
    return patched.notes


def _new_content(store: Store, content: bytes, diff: FileDiff) -> Patched:
    try:
        return patch_content(store, content, diff) if diff.hunks or diff.binary else Patched(content)
    except AlreadyThere:
        return Patched(content, (_THERE_ALREADY,))


def _delete(store: Store, entries: Entries, diff: FileDiff) -> None:
    if diff.path not in entries:
        # Only git's header is sure of the path: otherwise the file may be there under another.
        raise AlreadyThere if diff.prefix is None else Misfit("does not exist")
    content = store.blob(entries[diff.path][1])
    expected = b"".join(line for hunk in diff.hunks for line in hunk.old)
    if not has_id(content, diff.old_id) and content.splitlines() != expected.splitlines():
        raise Misfit("has changed since the patch that deletes it was made")
    del entries[diff.path]
