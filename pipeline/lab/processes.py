"""Processes, known by more than a pid, which the kernel hands out again."""

import contextlib
import os
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_PROC = Path("/proc")
# Places in /proc/PID/stat, counted from the field after the name.
_STATE, _PARENT, _STARTED = 0, 1, 19


@dataclass(frozen=True)
class Process:
    pid: int
    birth: str

    @classmethod
    def of(cls, pid: int) -> "Process":
        return cls(pid, _birth(pid))

    def alive(self) -> bool:
        return bool(self.birth) and _birth(self.pid) == self.birth

    def kill(self) -> None:
        # The descriptor pins the process, so the one that we checked is the one that we signal.
        with contextlib.suppress(ProcessLookupError):
            handle = os.pidfd_open(self.pid)
            try:
                if self.alive():
                    signal.pidfd_send_signal(handle, signal.SIGKILL)
            finally:
                os.close(handle)


def all_pids() -> Iterator[int]:
    return (int(entry.name) for entry in _PROC.iterdir() if entry.name.isdecimal())


def parent_of(pid: int) -> int | None:
    fields = _stat(pid)
    return int(fields[_PARENT]) if fields else None


def children_of(pid: int) -> list[int]:
    return [other for other in all_pids() if parent_of(other) == pid]


def command_of(pid: int) -> list[str]:
    """Empty once it has ended."""
    try:
        return os.fsdecode((_PROC / f"{pid}/cmdline").read_bytes()).split("\0")[:-1]
    except OSError:
        return []


def _birth(pid: int) -> str:
    """Which boot, and when in it. Empty once it has ended."""
    fields = _stat(pid)
    if not fields or fields[_STATE] in "ZX":
        return ""
    return f"{(_PROC / 'sys/kernel/random/boot_id').read_text().strip()}/{fields[_STARTED]}"


def _stat(pid: int) -> list[str]:
    try:
        return (_PROC / f"{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    except OSError:
        return []
