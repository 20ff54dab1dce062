"""One login through the system's ssh, shared by commands and tunnels, and reopened when it drops."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import termios
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline import process
from pipeline.errors import RigError
from pipeline.progress import Progress
from pipeline.waiting import wait_until

# Long enough to type a passphrase.
_LOGIN_SECONDS = 120
_COMMAND_SECONDS = 60
_OUTAGE_SECONDS = 900

# ssh stays in our process group, where it may prompt on the terminal. It leaves alone a signal
# that it inherits as ignored, so it outlasts the Ctrl-C that starts a restore.
_DEAF = 'trap "" INT TERM HUP; exec "$@"'
# Its input ends without a line only when we were killed.
_WATCHDOG = 'read -r _ || { kill -KILL "$1"; rm -f "$2/control" "$2/docker"; rmdir "$2"; }'

# ssh takes the first value that it sees: these precede the user's arguments, and the rest follow them.
_REQUIRED = (
    "ControlPersist=no",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "StreamLocalBindUnlink=yes",
)
_DEFAULTS = ("ConnectTimeout=15", "ServerAliveInterval=5", "ServerAliveCountMax=3")


class _Refused(RigError):
    """Trying again would not help, and could get the user locked out."""


class Link:
    """`folder` is private to the user, and holds sockets alone."""

    def __init__(self, destination: str, arguments: Sequence[str], folder: Path, progress: Progress) -> None:
        self.destination = destination
        self.docker_socket = folder / "docker"
        self._arguments = arguments
        self._control = folder / "control"
        self._progress = progress
        self._forwards: list[str] = []
        self._closing = threading.Event()
        self._login = contextlib.ExitStack()

    def run(self, script: str) -> process.Finished:
        """The script goes by stdin, so the user's shell, whichever it is, has nothing to unquote."""
        return self._shared("-T", command=("sh",), stdin=script.encode())

    def reaches(self, address: str) -> bool:
        return "forwarding request failed" not in self._shared("-W", address).stderr

    def forward(self, local: str, remote: str) -> None:
        self._request(f"{local}:{remote}")
        self._forwards.append(f"{local}:{remote}")

    @contextlib.contextmanager
    def supervised(self) -> Iterator[None]:
        with self._login:
            supervisor = threading.Thread(target=self._supervise, args=(self._connect(),), daemon=True)
            supervisor.start()
            try:
                yield
            finally:
                self._closing.set()
                supervisor.join(_COMMAND_SECONDS)

    def _shared(self, *options: str, command: Sequence[str] = (), stdin: bytes = b"") -> process.Finished:
        # With the login gone, ssh would dial out by itself; the failing ProxyCommand stops that.
        ssh = ["ssh", "-F", os.devnull, "-S", str(self._control), "-o", "ProxyCommand=false"]
        argv = [*ssh, *options, "shared-login", *command]
        return process.run(argv, seconds=_COMMAND_SECONDS, stdin=stdin, check=False, cancel=self._closing)

    def _request(self, forward: str) -> None:
        finished = self._shared("-O", "forward", "-L", forward)
        if finished.code:
            raise RigError(f"ssh could not open a tunnel to {self.destination}; try again.", finished.stderr)

    def _connect(self) -> subprocess.Popen[bytes]:
        self._login.close()
        self._control.unlink(missing_ok=True)
        required, defaults = ([f"-o{option}" for option in group] for group in (_REQUIRED, _DEFAULTS))
        argv = ["ssh", *required, *self._arguments, *defaults, "-NM", "-S", str(self._control)]
        log = self._login.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._login.enter_context(terminal := contextlib.ExitStack()).enter_context(_terminal_modes_kept())
        ssh = self._login.enter_context(
            _guarded([*argv, "--", self.destination], log.fileno(), self._control)
        )
        wait_until(
            lambda: self._control.exists() or ssh.poll() is not None or self._closing.is_set(),
            f"ssh to log in to {self.destination}",
            _LOGIN_SECONDS,
            every=0.02,
        )
        if not self._control.exists():
            log.seek(0)
            raise self._failure(log.read().decode(errors="replace"))
        terminal.close()
        for forward in self._forwards:
            self._request(forward)
        return ssh

    def _failure(self, said: str) -> RigError:
        refusal = re.search(r"Permission denied|Host key verification failed|Too many authentication", said)
        cause = refusal[0] if refusal else said.strip().rpartition("\n")[2].rstrip(".") or "ssh ended"
        return (_Refused if refusal else RigError)(
            f"Cannot log in to {self.destination}: {cause}. "
            f"Make `ssh {self.destination}` work, with any options of yours in ssh_args.",
            said,
        )

    def _supervise(self, first: subprocess.Popen[bytes]) -> None:
        ssh: subprocess.Popen[bytes] | None = first
        while ssh and not self._closing.wait(0.1):
            if ssh.poll() is not None:
                self._progress.warn(f"The tunnel to {self.destination} dropped; reopening it.")
                ssh = self._reconnect()

    def _reconnect(self) -> subprocess.Popen[bytes] | None:
        deadline, pause = time.monotonic() + _OUTAGE_SECONDS, 0.05
        while not self._closing.wait(pause):
            try:
                ssh = self._connect()
            except (RigError, OSError) as error:
                if isinstance(error, _Refused) or time.monotonic() > deadline:
                    self._progress.warn(f"The tunnel stays down. {error}")
                    break
                pause = min(pause * 2, 5)
            else:
                self._progress.note(f"The tunnel to {self.destination} is open again.")
                return ssh
        return None


@contextlib.contextmanager
def open_link(destination: str, arguments: Sequence[str], progress: Progress) -> Iterator[Link]:
    if not shutil.which("ssh"):
        raise RigError(f"There is no ssh on PATH to reach {destination} with; install OpenSSH's client.")
    # A socket's path has room for about 100 bytes, and ssh reads % and : in it.
    parent = tempfile.gettempdir()
    parent = parent if re.fullmatch(r"[-\w./]{1,56}", parent, re.ASCII) else "/tmp"
    with tempfile.TemporaryDirectory(prefix="fp-ssh-", dir=parent) as folder:
        link = Link(destination, arguments, Path(folder), progress)
        with link.supervised():
            yield link


@contextlib.contextmanager
def _guarded(argv: Sequence[str], log: int, control: Path) -> Iterator[subprocess.Popen[bytes]]:
    ssh = subprocess.Popen(["sh", "-c", _DEAF, "sh", *argv], stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    with contextlib.ExitStack() as stack:
        stack.callback(ssh.wait)
        stack.callback(ssh.kill)
        watchdog = subprocess.Popen(
            ["sh", "-c", _WATCHDOG, "sh", str(ssh.pid), str(control.parent)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        stack.callback(watchdog.communicate, b"\n")
        yield ssh


@contextlib.contextmanager
def _terminal_modes_kept() -> Iterator[None]:
    """An ssh that is killed at its passphrase prompt would leave the echo off."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, termios.error):
            terminal = os.open("/dev/tty", os.O_RDWR)
            stack.callback(os.close, terminal)
            stack.callback(_set_modes, terminal, termios.tcgetattr(terminal))
        yield


def _set_modes(terminal: int, modes: list[int | list[bytes | int]]) -> None:
    with contextlib.suppress(OSError, termios.error):
        # A background job that sets them is stopped.
        if os.tcgetpgrp(terminal) == os.getpgrp():
            termios.tcsetattr(terminal, termios.TCSANOW, modes)
