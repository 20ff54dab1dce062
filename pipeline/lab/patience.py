"""How long the lab waits for each of its parts to start, and how much longer all waits are on a slow machine."""

import os
import time
from collections.abc import Callable

from pipeline.errors import UsageError
from pipeline.waiting import TimedOut, wait_until

VARIABLE = "FISSION_PIPELINE_LAB_TIMEOUT"
_DEFAULT, _MOST = 600, 86400
# A part that takes longer than this is on a slow machine, which constant asking would slow further.
_EAGER_SECONDS = 20


def seconds() -> int:
    text = os.environ.get(VARIABLE) or str(_DEFAULT)
    if not (text.isdecimal() and 1 <= int(text) <= _MOST):
        raise UsageError(f"{VARIABLE} takes a whole number of seconds from 1 to {_MOST}, not {text!r}.")
    return int(text)


def slowness(start_seconds: float) -> int:
    """What a trial's waits are multiplied by. A lab usually starts in 4 to 12 s."""
    return max(1, min(10, int(start_seconds // 15)))


def wait_for(probe: Callable[[], object], what: str, every: float) -> None:
    started, limit = time.monotonic(), seconds()

    def paced() -> object:
        if time.monotonic() - started > _EAGER_SECONDS:
            time.sleep(1)
        return probe()

    try:
        wait_until(paced, what, limit, every)
    except TimedOut as error:
        raise TimedOut(
            f"Gave up after {limit} s waiting for {what}; on a slow machine, raise {VARIABLE}."
        ) from error
