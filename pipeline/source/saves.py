"""Noticing that the user has saved a change to the checkout."""

import contextlib
import threading
from collections.abc import Iterator, Sequence

import watchfiles

from pipeline.errors import PipelineError, UsageError, explained
from pipeline.patch.patches import Patch, without_files
from pipeline.source.checkout import LEFT_OUT, Checkout
from pipeline.source.folder import LocalRepository

# Editors write a file in several steps.
_QUIET_MS = 50
# Some file systems, such as a share from a virtual machine's host, tell of no change.
_LOOK_MS = 3000


class Saves:
    """`changed` is set once the folder's edits differ from those that were last taken.

    The edits are a patch from `head`, or else a sentence that says why there is none.
    """

    def __init__(self, checkout: Checkout, head: str, exclude: Sequence[str]) -> None:
        self._checkout, self._head, self._exclude = checkout, head, exclude
        self._looking = threading.Lock()
        self._taken: Patch | str = ""
        self.changed = threading.Event()
        self.changed.set()

    def take(self) -> Patch | str:
        with self._looking:
            self.changed.clear()
            self._taken = self._edits()
            return self._taken

    def look(self) -> bool:
        """Whether the edits have changed. Touching a file, or saving one that is left out, does not count."""
        with self._looking:
            if not self.changed.is_set() and _essence(self._edits()) != _essence(self._taken):
                self.changed.set()
        return self.changed.is_set()

    def _edits(self) -> Patch | str:
        try:
            return without_files(self._checkout.edits_since(self._head), self._exclude)
        except (PipelineError, OSError) as error:
            return str(explained(error))


def _essence(edits: Patch | str) -> str:
    """Without the names of the files that were left out."""
    return edits.sha256 if isinstance(edits, Patch) else edits.partition(LEFT_OUT)[0]


@contextlib.contextmanager
def open_saves(checkout: Checkout, head: str, exclude: Sequence[str]) -> Iterator[Saves]:
    folder = watchable(checkout)
    saves, stop = Saves(checkout, head, exclude), threading.Event()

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


def watchable(checkout: Checkout) -> LocalRepository:
    if not (isinstance(checkout.origin, LocalRepository) and checkout.origin.files):
        raise UsageError(f"--watch needs a folder with files to edit as --src, and {checkout.name} is none.")
    return checkout.origin
