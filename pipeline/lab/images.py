"""The two images that the lab must make itself, as it can pull none."""

import contextlib
import io
import tarfile
from collections.abc import Iterator
from pathlib import Path

import docker
import requests

from pipeline.errors import RigError
from pipeline.lab.state import BASE_IMAGE, BASE_USER, DOCKER_SOCKET, PAUSE_IMAGE


@contextlib.contextmanager
def engine() -> Iterator[docker.APIClient]:
    try:
        with docker.APIClient(f"unix://{DOCKER_SOCKET}", version="auto", timeout=120) as client:
            yield client
    except (docker.errors.DockerException, requests.RequestException) as error:
        raise RigError(f"The lab's Docker engine failed: {error}") from error


def engine_answers() -> bool:
    with contextlib.suppress(RigError), engine():
        return True
    return False


def seed(busybox: Path) -> None:
    pause = _archive({"sleep": busybox.read_bytes()}, {})
    # As in the static image that Fission builds on: no shell, a user who is not root, a writable /tmp.
    base = _archive(
        {
            "etc/passwd": f"root:x:0:0::/root:\nnonroot:x:{BASE_USER}:{BASE_USER}::/home/nonroot:\n".encode(),
            "etc/group": f"root:x:0:\nnonroot:x:{BASE_USER}:\n".encode(),
        },
        {"etc": (0o755, 0), "tmp": (0o1777, 0), "home": (0o755, 0), "home/nonroot": (0o700, BASE_USER)},
    )
    with engine() as client:
        for image, layer, change in (
            (PAUSE_IMAGE, pause, 'ENTRYPOINT ["/sleep", "inf"]'),
            (BASE_IMAGE, base, f"USER {BASE_USER}"),
        ):
            repository, _, tag = image.rpartition(":")
            client.import_image_from_data(layer, repository, tag, changes=[change])
            # A failed push is an HTTP 200 whose stream holds the error.
            for message in client.push(repository, tag, stream=True, decode=True, auth_config={}):
                if "errorDetail" in message:
                    raise RigError(f"Cannot push {image}: {message['errorDetail'].get('message')}")


def _archive(files: dict[str, bytes], folders: dict[str, tuple[int, int]]) -> bytes:
    """`folders` gives each one's mode and owner."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, (mode, owner) in folders.items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode, entry.uid, entry.gid = tarfile.DIRTYPE, mode, owner, owner
            archive.addfile(entry)
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755 if content.startswith(b"\x7fELF") else 0o644
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()
