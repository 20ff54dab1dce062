"""Runs a Go test binary in an empty container. `go test -exec` calls it with HOST TREE BINARY [ARGUMENT...]."""

import contextlib
import io
import os
import signal
import sys
import tarfile
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import docker.errors

from pipeline.errors import explained
from pipeline.image.engine import Engine

IMAGE = "fission-pipeline-empty"
_NOBODY = 65534
_CALL_SECONDS = 120
# Go ends a test after 10 minutes, and this program a minute later.
_LONGEST_SECONDS = 900
_KILLED = 128 + signal.SIGKILL


class ContainerEngine(Engine):
    """Files are copied in and never mounted, so the engine may be on another machine."""

    def __init__(self, host: str | None) -> None:
        super().__init__(host, _CALL_SECONDS)
        self.arch = self._platform.removeprefix("linux/")
        self._calls: Any = self._api

    def prepare(self) -> None:
        """Makes the empty image, and raises unless the engine can start a container."""
        with self._translated("start a container"):
            if not self._calls.images(IMAGE):
                self._calls.import_image_from_data(_bare_root(), repository=IMAGE)
            with self._container(["/absent"], "/") as name:
                try:
                    self._calls.start(name)
                except docker.errors.APIError as error:
                    # The program is looked for last, when all the isolation is in place.
                    if "/absent" not in str(error.explanation):
                        raise

    def run_test(self, tree: Path, binary: Path, arguments: Sequence[str]) -> int:
        """Copies the output to ours, and returns the exit code."""
        folder = Path("/box/tree", Path.cwd().relative_to(tree))
        with (
            self._translated("run a test"),
            self._container(["/box/test", *arguments], str(folder)) as name,
            tempfile.TemporaryFile() as files,
        ):
            _pack(files, tree, binary)
            self._calls.put_archive(name, "/", files)
            output = self._calls.attach(name, stream=True)
            self._calls.start(name)
            for chunk in output:
                sys.stdout.buffer.write(chunk)
                sys.stdout.buffer.flush()
            return int(self._calls.wait(name, timeout=_LONGEST_SECONDS)["StatusCode"])

    @contextlib.contextmanager
    def _container(self, argv: Sequence[str], folder: str) -> Iterator[str]:
        name = self._calls.create_container(
            IMAGE,
            argv,
            user=f"{_NOBODY}:{_NOBODY}",
            working_dir=folder,
            environment={"HOME": "/tmp", "USER": "nobody", "KUBECONFIG": "/dev/null"},
            # The SDK would pass on the user's proxies, with their passwords.
            use_config_proxy=False,
            host_config=self._calls.create_host_config(
                network_mode="none",
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                log_config={"type": "none"},
            ),
        )["Id"]
        try:
            yield name
        finally:
            self._calls.remove_container(name, force=True)


def _bare_root() -> bytes:
    data, scratch = io.BytesIO(), tarfile.TarInfo("tmp")
    scratch.type, scratch.mode = tarfile.DIRTYPE, 0o1777
    with tarfile.open(fileobj=data, mode="w") as archive:
        archive.addfile(scratch)
    return data.getvalue()


def _pack(file: IO[bytes], tree: Path, binary: Path) -> None:
    def owned(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = _NOBODY
        return member

    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.add(tree, "box/tree", filter=owned)
        archive.add(binary, "box/test", filter=owned)
    file.seek(0)


def _stop_with(parent: int) -> None:
    pause = threading.Event()
    for _ in range(_LONGEST_SECONDS * 5):
        if os.getppid() != parent:
            break
        pause.wait(0.2)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def main(host: str, tree: str, binary: str, *arguments: str) -> int:
    for signum in (signal.SIGTERM, signal.SIGQUIT):
        signal.signal(signum, lambda *_: sys.exit(1))
    # The container would outlive a kill of Go's session, so this leaves the session and stays to remove it.
    threading.Thread(target=_stop_with, args=(os.getppid(),), daemon=True).start()
    os.setsid()
    try:
        code = ContainerEngine(host or None).run_test(Path(tree), Path(binary), arguments)
    except Exception as error:  # It must not read as a failing test.
        sys.stdout.write(f"\ntest sandbox: {explained(error)}\n")
        return 1
    if code == _KILLED:
        signal.raise_signal(signal.SIGKILL)
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
