"""The one way to wait."""

import time
from collections.abc import Callable
from typing import TypeVar

from pipeline.errors import RigError

T = TypeVar("T")


class TimedOut(RigError):
    """A wait reached its deadline."""


def wait_until(probe: Callable[[], T | None], what: str, seconds: float, every: float = 0.1) -> T:
    """Return the first true value of `probe`. `what` completes "waiting for ..."."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() >= deadline:
            raise TimedOut(f"Gave up after {seconds:g} s waiting for {what}.")
        time.sleep(every)
    return value
