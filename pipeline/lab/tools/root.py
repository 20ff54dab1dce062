"""The few commands that need root. Everything else runs as the user."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence

from pipeline.errors import RigError
from pipeline.process import Finished
from pipeline.progress import Progress
from pipeline.waiting import TimedOut

_PASSWORD_SECONDS = 300
_CLEANUP_SECONDS = 60


def is_root() -> bool:
    return os.geteuid() == 0


def authorize(purpose: str, progress: Progress) -> None:
    """Let sudo ask for its password now, before a spinner draws over the prompt."""
    if is_root():
        return
    if not shutil.which("sudo"):
        raise RigError(f"Root is needed to {purpose}, and sudo is not installed. Run this as root.")
    if not as_root(["true"], seconds=30).code:
        return
    progress.note(f"Asking sudo, to {purpose}.")
    asked = _on_our_terminal(["sudo", "-v"], _PASSWORD_SECONDS)
    if asked.code:
        raise RigError(
            f"Root is needed to {purpose}, and sudo refused. Run this on a terminal, or as root.",
            asked.output,
        )


def as_root(argv: Sequence[str], *, seconds: float) -> Finished:
    """Never asks for a password: call `authorize` first."""
    return _on_our_terminal(argv if is_root() else ["sudo", "-n", "--", *argv], seconds)


def _on_our_terminal(argv: Sequence[str], seconds: float) -> Finished:
    # Not process.run: sudo remembers a password for one terminal session, and that starts a new one.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        child = subprocess.Popen(argv, cwd="/", stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        try:
            code = child.wait(seconds)
        except subprocess.TimeoutExpired as error:
            raise TimedOut(f"Gave up after {seconds:g} s waiting for a command run as root.") from error
        finally:
            if child.returncode is None:
                # Asked, not killed: it undoes what it began.
                with contextlib.suppress(PermissionError):
                    child.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(_CLEANUP_SECONDS)
        out.seek(0)
        err.seek(0)
        return Finished(code, out.read().decode(errors="replace"), err.read().decode(errors="replace"))
