"""Child processes: argument lists, a deadline, and nothing left running."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.errors import RigError
from pipeline.waiting import TimedOut, drop_if_unwanted

_WATCH_SECONDS = 20.0
# Reads a session's id, and kills that session when its input closes with no second line, as it does when we die.
# PDEATHSIG would reach no grandchild, and only Linux has it. The search finds those that have left the group.
_WATCHDOG = """
read -r session || exit
read -r _ && exit
kill -KILL "-$session"
for stat in $(grep -lE "[)] . [0-9]+ [0-9]+ $session [^)]*$" /proc/[0-9]*/stat); do
    stat=${stat#/proc/}
    kill -KILL "${stat%/stat}"
done
"""


@dataclass(frozen=True)
class Finished:
    """`code` is negative when a signal ended the child."""

    code: int
    stdout: str = field(repr=False)  # It may hold credentials.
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
    watch: Callable[[str], None] | None = None,
) -> Finished:
    """Run a child to its end. With `inherit`, `env` is added to ours; with `check`, a non-zero exit is a RigError.

    While a child takes long, `watch` is shown its standard error so far, from time to time.
    What it leaves running in its session ends when we do, however we end.
    """
    words = [str(word) for word in argv]
    # Files, not pipes: a grandchild that keeps a pipe open would keep us waiting.
    with (
        tempfile.TemporaryFile() as feed,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
        guarded_session() as guard,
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
        guard(child.pid)

        def look() -> None:
            # The child shares the file's position, so a plain read would move where it writes.
            if watch:
                watch(os.pread(err.fileno(), os.fstat(err.fileno()).st_size, 0).decode(errors="replace"))

        code = _wait(child, shlex.join(words), seconds, cancel, look)
        out.seek(0)
        err.seek(0)
        finished = Finished(code, out.read().decode(errors="replace"), err.read().decode(errors="replace"))
    if check and code:
        cause = (finished.stderr.strip() or finished.output).rpartition("\n")[2] or f"exit code {code}"
        raise RigError(f"{Path(words[0]).name} failed: {cause}", f"$ {shlex.join(words)}\n{finished.output}")
    return finished


@contextlib.contextmanager
def guarded_session() -> Iterator[Callable[[int], None]]:
    """Gives a function that names the session to guard. An exception ends that session at once."""
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG],
        bufsize=0,
        cwd="/",
        env={"PATH": os.defpath},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    session = 0

    def guard(leader: int) -> None:
        nonlocal session
        session = leader
        assert watchdog.stdin
        watchdog.stdin.write(b"%d\n" % leader)

    def dismiss() -> None:
        # Once the group is empty, its id may go to a stranger.
        while _has_members(session):
            time.sleep(1)
        watchdog.communicate(b"\n")

    try:
        yield guard
    except BaseException:
        watchdog.communicate()
        raise
    if _has_members(session):
        threading.Thread(target=dismiss, daemon=True).start()
    else:
        dismiss()


def _has_members(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _wait(
    child: subprocess.Popen[bytes],
    name: str,
    seconds: float,
    cancel: threading.Event | None,
    look: Callable[[], None],
) -> int:
    deadline, looked = time.monotonic() + seconds, time.monotonic()
    try:
        while time.monotonic() < deadline:
            if cancel and cancel.is_set():
                raise RigError(f"Cancelled: {name}")
            with contextlib.suppress(subprocess.TimeoutExpired):
                return child.wait(0.05)
            # Not any child: a user's command may have things to undo.
            if cancel:
                drop_if_unwanted()
            if time.monotonic() - looked > _WATCH_SECONDS:
                look()
                looked = time.monotonic()
        raise TimedOut(f"Gave up after {seconds:g} s waiting for `{name}`.")
    finally:
        end_group(child)


def end_group(child: subprocess.Popen[bytes]) -> None:
    """Kills a child that is still running, with the group that it leads."""
    if child.returncode is None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
