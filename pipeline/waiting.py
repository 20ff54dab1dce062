"""The one way to wait, and a way to give up work at its next wait."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from pipeline.errors import RigError

T = TypeVar("T")
_LONGEST_REST = 2


class TimedOut(RigError):
    """A wait reached its deadline."""


class Dropped(Exception):
    """Nobody wants this work any more. It is no error of the rig's or the candidate's."""


_unwanted: ContextVar[threading.Event | None] = ContextVar("unwanted", default=None)


@contextlib.contextmanager
def dropped_when(unwanted: threading.Event) -> Iterator[None]:
    token = _unwanted.set(unwanted)
    try:
        yield
    finally:
        _unwanted.reset(token)


def drop_if_unwanted() -> None:
    """Raises once, so that the waits of tidying up run to their ends."""
    if (unwanted := _unwanted.get()) and unwanted.is_set():
        _unwanted.set(None)
        raise Dropped


def wait_until(probe: Callable[[], T | None], what: str, seconds: float, every: float = 0.1) -> T:
    """Return the first true value of `probe`. `what` completes "waiting for ..."."""
    deadline, took = time.monotonic() + seconds, list[float]()
    while True:
        asked = time.monotonic()
        if value := probe():
            return value
        took = [*took[-2:], time.monotonic() - asked]
        if time.monotonic() >= deadline:
            raise TimedOut(f"Gave up after {seconds:g} s waiting for {what}.")
        drop_if_unwanted()
        # Where every look is slow, constant looking would starve what we wait for.
        time.sleep(max(every, min(2 * min(took), _LONGEST_REST)) if len(took) == 3 else every)
