"""Scratch folders that hold exactly one tree, kept between runs so that only changed files are written."""

import contextlib
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

import filelock

from pipeline.errors import RigError
from pipeline.patch.file_names import folders_of
from pipeline.source.store import ObjectStore
from pipeline.waiting import wait_until

_SLOTS = 16
_WAIT_SECONDS = 1800


@contextlib.contextmanager
def worktree(store: ObjectStore, tree: str) -> Iterator[Path]:
    lock = wait_until(lambda: _free_slot(store), "a free scratch worktree", _WAIT_SECONDS)
    try:
        slot = Path(lock.lock_file).parent
        try:
            _fill(store, slot, tree)
        except RigError:
            (slot / "index").unlink(missing_ok=True)
            _fill(store, slot, tree)
        yield slot / "tree"
    finally:
        lock.release()


def _free_slot(store: ObjectStore) -> filelock.BaseFileLock | None:
    for number in range(_SLOTS):
        slot = store.home / "worktrees" / str(number)
        slot.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(slot / "lock", thread_local=False)
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(blocking=False)
            return lock
    return None


def _fill(store: ObjectStore, slot: Path, tree: str) -> None:
    files, entries = slot / "tree", store.entries(tree)
    try:
        (slot / "index.lock").unlink(missing_ok=True)
        files.mkdir(exist_ok=True)
        _sweep(str(files), "", entries, folders_of(entries))
    except OSError as error:
        raise RigError(f"Cannot clean {error.filename}: {error.strerror}. Delete {slot}.") from error
    # With --reset, git also rewrites each file that differs from what it last wrote there.
    git = store.git.given(GIT_WORK_TREE=files, GIT_INDEX_FILE=slot / "index")
    git("read-tree", "--reset", "-u", tree)


def _sweep(folder: str, prefix: str, files: Collection[str], folders: Collection[str]) -> None:
    """Remove all that the tree lacks. `git clean` would spare a .git, and fail in a read-only folder."""
    place = Path(folder)
    if place.stat().st_mode & stat.S_IRWXU != stat.S_IRWXU:
        place.chmod(0o755)
    for entry in list(os.scandir(folder)):
        path = prefix + entry.name
        if entry.is_dir(follow_symlinks=False):
            _sweep(entry.path, f"{path}/", files, folders)
            if path not in folders:
                shutil.rmtree(entry.path)
        elif path not in files:
            Path(entry.path).unlink()
