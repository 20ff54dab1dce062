"""Changing one file's content, three-way when it is no longer the file that the patch was made from."""

import contextlib
import hashlib
import tempfile
from pathlib import Path

from pipeline.errors import RigError
from pipeline.patch.diffs import FileDiff, PatchConflict, split_lines
from pipeline.patch.placement import (
    KEEP_TABS,
    HunksAlreadyApplied,
    PatchedFile,
    context_is_unique,
    label,
    patch_by_context,
    patch_original,
    patch_passages,
)
from pipeline.patch.tabs import raw_strings, with_tabs
from pipeline.source.store import ObjectStore


def has_id(content: bytes, short_id: str) -> bool:
    digest = hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False)
    return bool(short_id) and digest.hexdigest().startswith(short_id)


def patch_content(store: ObjectStore, content: bytes, diff: FileDiff) -> PatchedFile:
    try:
        return _patch_as_written(store, content, diff)
    except PatchConflict:
        results = {}
        for reading in with_tabs(diff):
            with contextlib.suppress(PatchConflict):
                patched = _patch_as_written(store, content, reading)
                results[patched.content] = patched.notes
        if not results:
            raise
    result, notes = results.popitem()
    if results or not raw_strings(result) <= raw_strings(content):
        raise PatchConflict(
            "has tabs where the patch has spaces, and they cannot be put back for sure", KEEP_TABS
        )
    return PatchedFile(result, (*notes, "turned the patch's leading spaces back into tabs"))


def _patch_as_written(store: ObjectStore, content: bytes, diff: FileDiff) -> PatchedFile:
    if diff.quoted and diff.old:
        return patch_passages(content, diff.hunks)
    if has_id(content, diff.new_id) and not has_id(content, diff.old_id):
        raise HunksAlreadyApplied
    if diff.binary:
        return _patch_binary(store, content, diff)
    if diff.old is None or has_id(content, diff.old_id):
        return _patch_original(content, diff)
    original_id = store.find(f"{diff.old_id}^{{blob}}") if diff.old_id else None
    if not original_id:
        return patch_by_context(content, diff.hunks, numbered=not diff.old_id)
    original = store.blob(original_id)
    try:
        intended = _patch_original(original, diff).content
    except (PatchConflict, HunksAlreadyApplied):
        # The index line was kept from another patch, so it says nothing about this one.
        return patch_by_context(content, diff.hunks, numbered=False)
    store.add_blob(intended)  # The next patch of a series starts from it.
    merged = _merge(store, content, original, intended)
    if merged == content:
        raise HunksAlreadyApplied
    if merged is not None:
        return PatchedFile(merged, ("merged three-way, as the file has changed since the patch was made",))
    # Context that fitted two places in the original may now be left only in the wrong one.
    if context_is_unique(original, diff.hunks):
        return patch_by_context(content, diff.hunks, numbered=False)
    raise PatchConflict(f"has changed at {_conflicting_hunk(store, content, original, diff)}")


def _patch_original(content: bytes, diff: FileDiff) -> PatchedFile:
    patched = patch_original(content, diff.hunks) if diff.hunks else PatchedFile(content)
    if not diff.new_id or has_id(patched.content, diff.new_id):
        return patched
    # Without context, only the id of the result can show that the added lines have lost their CR.
    with_cr = patched.content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    if has_id(with_cr, diff.new_id):
        return PatchedFile(with_cr, ("the added lines got their CRLF back",))
    doubt = "the result is not the one that the index line names, so the patch was edited or cut short"
    return PatchedFile(patched.content, (*patched.notes, doubt))


def _merge(store: ObjectStore, ours: bytes, original: bytes, theirs: bytes) -> bytes | None:
    """None on a conflict, or when the place is in doubt.

    Among repeated lines git puts a change as low as it can, which may be inside the wrong copy of them.
    Merging upside down puts it as high as it can, so the place is sure only if both give the same file.
    """
    versions = (ours, original, theirs)
    merged = _merge_file(store, *versions)
    if merged is None:
        return None
    flipped = _merge_file(store, *map(_upside_down, versions))
    return merged if flipped == _upside_down(merged) else None


def _upside_down(content: bytes) -> bytes:
    return b"".join(reversed(split_lines(content + b"\n")))


def _merge_file(store: ObjectStore, *versions: bytes) -> bytes | None:
    if any(b"\0" in version for version in versions):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, name) for name in ("ours", "original", "theirs")]
        for path, version in zip(paths, versions, strict=True):
            path.write_bytes(version)
        answer = store.git.attempt("merge-file", "--stdout", *paths)
    if answer.code > 127:  # Up to there, the code counts the conflicts.
        raise RigError(f"git merge-file failed: {answer.complaint}.", answer.err)
    return None if answer.code else answer.out


def _conflicting_hunk(store: ObjectStore, content: bytes, original: bytes, diff: FileDiff) -> str:
    for number, hunk in enumerate(diff.hunks[:50], 1):
        try:
            alone = patch_original(original, [hunk]).content
        except HunksAlreadyApplied:
            continue
        if _merge(store, content, original, alone) is None:
            return label(hunk, number)
    return "one of its hunks"


def _patch_binary(store: ObjectStore, content: bytes, diff: FileDiff) -> PatchedFile:
    if diff.old and not has_id(content, diff.old_id):
        raise PatchConflict("is binary, and is not the version that the patch was made from")
    old_id = store.add_blob(content)
    text = f"diff --git a/file b/file\nindex {old_id}..{diff.new_id} 100644\n".encode() + diff.binary
    with store.index({"file": ("100644", old_id)}) as git:
        # Checking first tells damaged data from a full disk.
        if git.attempt("apply", "--check", "--cached", stdin=text).code:
            raise PatchConflict("is binary, and the patch's data for it is damaged")
        git("apply", "--cached", stdin=text)
        return PatchedFile(git("cat-file", "blob", ":file").out)
