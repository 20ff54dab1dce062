"""Noticing that the user has saved a change to the checkout."""

import contextlib
import threading
from collections.abc import Iterator

import watchfiles

from pipeline.errors import PipelineError, UsageError
from pipeline.source.checkout import Checkout
from pipeline.source.folder import Folder

# Editors write a file in several steps.
_QUIET_MS = 50
# Some file systems, such as a share from a virtual machine's host, tell of no change.
_LOOK_MS = 3000


class Saves:
    """`changed` is set while the folder differs from the tree that was last taken."""

    def __init__(self, checkout: Checkout, folder: Folder) -> None:
        self._checkout, self._folder = checkout, folder
        self._looking = threading.Lock()
        self._taken: str | None = None
        self.changed = threading.Event()
        self.changed.set()

    def take(self) -> str | None:
        """The tree that the folder holds now."""
        with self._looking:
            self.changed.clear()
            self._taken = None
            self._taken = self._folder.snapshot(self._checkout.store)
            return self._taken

    def look(self) -> bool:
        """Touching a file, or saving one that git ignores, changes nothing."""
        # A file can vanish while git reads it. Its vanishing brings another look.
        with self._looking, contextlib.suppress(PipelineError, OSError):
            if self._folder.snapshot(self._checkout.store) != self._taken:
                self.changed.set()
        return self.changed.is_set()


@contextlib.contextmanager
def open_saves(checkout: Checkout) -> Iterator[Saves]:
    folder = watchable(checkout)
    saves, stop = Saves(checkout, folder), threading.Event()

    def follow() -> None:
        assert folder.files
        with contextlib.suppress(OSError, RuntimeError):
            for _ in watchfiles.watch(
                folder.files,
                step=_QUIET_MS,
                stop_event=stop,
                rust_timeout=_LOOK_MS,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                saves.look()
        # The system has no watch left to give, or the folder has gone.
        while not stop.wait(_LOOK_MS / 1000):
            saves.look()

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield saves
    finally:
        stop.set()
        follower.join(10)


def watchable(checkout: Checkout) -> Folder:
    if not (isinstance(checkout.origin, Folder) and checkout.origin.files):
        raise UsageError(f"--watch needs a folder with files to edit as --src, and {checkout.name} is none.")
    return checkout.origin
