"""Building the commits that a search may want next, while the cluster is busy with this one."""

import contextlib
import threading
from collections.abc import Callable, Iterable

from pipeline.waiting import Dropped, dropped_when


class Guesses:
    """`build` leaves its work in the caches, where the trial then finds it."""

    def __init__(self, build: Callable[[str], object], seconds: float) -> None:
        self._build, self._seconds = build, seconds
        self._begun: dict[str, tuple[threading.Thread, threading.Event]] = {}

    def begin(self, commits: Iterable[str]) -> None:
        for commit in commits:
            if commit not in self._begun:
                wrong = threading.Event()
                thread = threading.Thread(target=self._try, args=(commit, wrong), daemon=True)
                self._begun[commit] = thread, wrong
                thread.start()

    def settle(self, commit: str) -> None:
        """Drops the other guesses, and waits for this one. A wrong compile could hold up the right one for minutes."""
        for other, (_, wrong) in self._begun.items():
            if other != commit:
                wrong.set()
        if commit in self._begun:
            self._begun[commit][0].join(self._seconds)
        # One that is still making its image must not be begun a second time.
        self._begun = {other: begun for other, begun in self._begun.items() if begun[0].is_alive()}

    def end(self) -> None:
        """A compile ends at once. An image is finished, so that the engine is left tidy."""
        for _, wrong in self._begun.values():
            wrong.set()
        for thread, _ in self._begun.values():
            thread.join(self._seconds)

    def _try(self, commit: str, wrong: threading.Event) -> None:
        with contextlib.suppress(Dropped), dropped_when(wrong):
            self._build(commit)
