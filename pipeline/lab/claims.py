"""Keeps a prune, in any process, from the images that a run is storing or has yet to roll.

Both are locks on the registry's own files, so they end with the run, however it ends.
"""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from pipeline.lab.shelf import blob_in
from pipeline.lab.state import REGISTRY_FILES
from pipeline.settings.target import Target
from pipeline.waiting import wait_until

_PRUNE_SECONDS, _STORE_SECONDS = 900, 120


class Claims:
    """One run's claims. With no `storage`, as on any target but the lab, it does nothing."""

    def __init__(self, storage: Path | None) -> None:
        self._storage = storage
        self._held: dict[str, list[int]] = {}

    def storing(self) -> AbstractContextManager[None]:
        """No prune runs meanwhile. Look an image up or store it, and claim it, within one such block."""
        if not self._storage:
            return contextlib.nullcontext()
        return _locked(self._storage, fcntl.LOCK_SH, "the lab's images to be pruned", _PRUNE_SECONDS)

    def claim(self, digest: str) -> None:
        """The image stays until it has been released as often as it was claimed."""
        if self._storage:
            # The lab may be pushing to another registry.
            with contextlib.suppress(FileNotFoundError):
                handle = os.open(blob_in(self._storage, digest), os.O_RDONLY)
                fcntl.flock(handle, fcntl.LOCK_SH)
                self._held.setdefault(digest, []).append(handle)

    def release(self, image: str) -> None:
        if handles := self._held.get(image.rpartition("@")[2]):
            os.close(handles.pop())

    def close(self) -> None:
        while self._held:
            for handle in self._held.popitem()[1]:
                os.close(handle)


def claims_for(target: Target) -> Claims:
    return Claims(REGISTRY_FILES if target.lab else None)


def nobody_storing(storage: Path, seconds: float = _STORE_SECONDS) -> AbstractContextManager[None]:
    return _locked(storage, fcntl.LOCK_EX, "another run to finish storing its images", seconds)


def is_claimed(storage: Path, digest: str) -> bool:
    with blob_in(storage, digest).open("rb") as manifest:
        return not _lock(manifest.fileno(), fcntl.LOCK_EX)


@contextlib.contextmanager
def _locked(folder: Path, kind: int, what: str, seconds: float) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        wait_until(lambda: _lock(handle, kind), what, seconds)
        yield
    finally:
        os.close(handle)


def _lock(handle: int, kind: int) -> bool:
    try:
        fcntl.flock(handle, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
