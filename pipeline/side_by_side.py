"""Running several jobs at once, so that none goes on changing the cluster after we have given up."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import TypeVar

from pipeline.signals import interrupts_deferred
from pipeline.waiting import TimedOut, halted_when, wait_until

T = TypeVar("T")
# A check waits for about half of its time.
_PER_CORE = 2
_LONGEST = 6 * 3600
# For a request to the API server that is on its way. A job that waits for anything else can make no other.
_GRACE = 2


def usual_width() -> int:
    return _PER_CORE * (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1)


@contextlib.contextmanager
def in_background(job: Callable[[], T]) -> Iterator["AsyncResult[T]"]:
    """At the end of the block, a job that still runs is halted."""
    with _begun([job], 1) as (one,):
        yield one


def side_by_side(jobs: Sequence[Callable[[], T]], width: int) -> list[T]:
    """The first error, or an interrupt, halts the others."""
    if min(len(jobs), width) < 2:
        return [job() for job in jobs]
    with _begun(jobs, width) as begun:
        wait_until(
            lambda: len([one.get() for one in begun if one.ready()]) == len(jobs), "them", _LONGEST, 0.05
        )
        return [one.get() for one in begun]


@contextlib.contextmanager
def _begun(jobs: Sequence[Callable[[], T]], width: int) -> Iterator[list["AsyncResult[T]"]]:
    halt = threading.Event()

    def run(job: Callable[[], T]) -> T:
        with halted_when(halt):
            return job()

    # Its threads are daemons, unlike those of concurrent.futures: Ctrl-C must not wait for a call.
    with ThreadPool(width) as pool:
        begun = [pool.apply_async(run, (job,)) for job in jobs]
        try:
            yield begun
        finally:
            with interrupts_deferred(), contextlib.suppress(TimedOut):
                halt.set()
                wait_until(lambda: all(one.ready() for one in begun), "them", _GRACE, 0.05)
