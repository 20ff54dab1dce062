"""Child processes: argument lists, a deadline, and nothing left running."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import RigError
from pipeline.waiting import TimedOut


@dataclass(frozen=True)
class Finished:
    """`code` is negative when a signal ended the child."""

    code: int
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return (self.stdout + self.stderr).strip()


def run(
    argv: Sequence[str | Path],
    *,
    seconds: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    check: bool = True,
    cancel: threading.Event | None = None,
    inherit: bool = True,
) -> Finished:
    """Run a child to its end. With `inherit`, `env` is added to ours; with `check`, a non-zero exit is a RigError."""
    words = [str(word) for word in argv]
    # Files, not pipes: a grandchild that keeps a pipe open would keep us waiting.
    with (
        tempfile.TemporaryFile() as feed,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        feed.write(stdin)
        feed.seek(0)
        try:
            child = subprocess.Popen(
                words,
                cwd=cwd,
                env={**(os.environ if inherit else {}), **(env or {})},
                stdin=feed,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        except OSError as error:
            raise RigError(f"Cannot run {words[0]}: {error.strerror}.") from error
        code = _wait(child, shlex.join(words), seconds, cancel)
        out.seek(0)
        err.seek(0)
        finished = Finished(code, out.read().decode(errors="replace"), err.read().decode(errors="replace"))
    if check and code:
        cause = (finished.stderr.strip() or finished.output).rpartition("\n")[2] or f"exit code {code}"
        raise RigError(f"{Path(words[0]).name} failed: {cause}", f"$ {shlex.join(words)}\n{finished.output}")
    return finished


def _wait(child: subprocess.Popen[bytes], name: str, seconds: float, cancel: threading.Event | None) -> int:
    deadline = time.monotonic() + seconds
    try:
        while time.monotonic() < deadline:
            if cancel and cancel.is_set():
                raise RigError(f"Cancelled: {name}")
            with contextlib.suppress(subprocess.TimeoutExpired):
                return child.wait(0.05)
        raise TimedOut(f"Gave up after {seconds:g} s waiting for `{name}`.")
    finally:
        if child.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
