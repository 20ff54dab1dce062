"""Signals as exceptions, so that every `finally` runs."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

from pipeline.errors import Interrupted

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def interrupts_raised() -> Iterator[None]:
    def interrupt(signum: int) -> None:
        raise Interrupted(signum)

    with _handled_by(interrupt):
        yield


@contextlib.contextmanager
def interrupts_deferred() -> Iterator[None]:
    """For work that must not stop half way, such as a restore. The signal takes effect after it."""
    arrived: list[int] = []
    with _handled_by(arrived.append):
        yield
    if arrived:
        raise Interrupted(arrived[0])


@contextlib.contextmanager
def _handled_by(handle: Callable[[int], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    # Under nohup a hangup is ignored, and must stay so.
    wanted = [s for s in _SIGNALS if s != signal.SIGHUP or signal.getsignal(s) != signal.SIG_IGN]
    before = {s: signal.signal(s, lambda signum, _frame: handle(signum)) for s in wanted}
    try:
        yield
    finally:
        for signum, handler in before.items():
            signal.signal(signum, handler)
