"""Preparing the next subjects while one is in the cluster."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from multiprocessing.pool import ThreadPool

from pipeline.trial.values import Prepared, Subject

# One compiles while the other builds and pushes an image.
_WORKERS = 2
# Each prepared subject keeps its images from being pruned.
_MOST_AHEAD = 8
_TURN_SECONDS = 3600


@contextlib.contextmanager
def ahead(
    prepare: Callable[[Subject, AbstractContextManager[None]], Prepared],
    subjects: Sequence[Subject],
    *,
    lead: bool = False,
) -> Iterator[Iterator[Prepared]]:
    """Prepares the subjects in the background, and hands them over in order.

    `prepare` compiles within the turn that it is given, or the cluster could idle while a later subject compiles.
    With `lead` the first is prepared alone, so that its trial can run during the others' compiles.
    """
    compiled = [threading.Event() for _ in subjects]

    @contextlib.contextmanager
    def turn(number: int) -> Iterator[None]:
        for earlier in compiled[:number]:
            earlier.wait(_TURN_SECONDS)
        yield
        if number or not lead:
            compiled[number].set()

    def in_turn(number: int) -> Prepared:
        try:
            return prepare(subjects[number], turn(number))
        finally:
            compiled[number].set()

    # Its threads are daemons, unlike those of concurrent.futures: Ctrl-C must not wait for a push.
    with ThreadPool(_WORKERS) as pool:
        begun = [pool.apply_async(in_turn, (number,)) for number in range(len(subjects))[:_MOST_AHEAD]]

        def in_order() -> Iterator[Prepared]:
            for number in range(len(subjects)):
                if len(begun) < len(subjects):
                    begun.append(pool.apply_async(in_turn, (len(begun),)))
                yield begun[number].get()

        yield in_order()
