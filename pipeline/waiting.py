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
_halted: ContextVar[threading.Event | None] = ContextVar("halted", default=None)


@contextlib.contextmanager
def halted_when(halt: threading.Event) -> Iterator[None]:
    """For a thread that must not even tidy up, because another is doing that."""
    token = _halted.set(halt)
    try:
        stop_if_halted()
        yield
    finally:
        _halted.reset(token)


def stop_if_halted() -> None:
    if (halt := _halted.get()) and halt.is_set():
        raise Dropped


@contextlib.contextmanager
def dropped_when(unwanted: threading.Event) -> Iterator[None]:
    token = _unwanted.set(unwanted)
    try:
        yield
    finally:
        _unwanted.reset(token)


def drop_if_unwanted() -> None:
    """Raises once, so that the waits of tidying up run to their ends."""
    stop_if_halted()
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
