"""The user's own images in the lab's registry, found by the names that they have outside."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import docker.auth

from pipeline.errors import RigError
from pipeline.lab import claims
from pipeline.lab.shelf import Shelf
from pipeline.lab.state import LOADED, REGISTRY, REGISTRY_FILES
from pipeline.paths import write_atomically


@dataclass(frozen=True)
class ImageName:
    """As Docker reads it: `python` is `docker.io/library/python:latest`."""

    given: str

    @property
    def registry(self) -> str:
        return str(docker.auth.resolve_repository_name(self._parts[0])[0])

    @property
    def path(self) -> str:
        path = str(docker.auth.resolve_repository_name(self._parts[0])[1])
        return f"library/{path}" if self.registry == docker.auth.INDEX_NAME and "/" not in path else path

    @property
    def version(self) -> str:
        """A digest after `@`, or else a tag after `:`."""
        return self._parts[1]

    @property
    def is_labs_own(self) -> bool:
        """Whether something was pushed to the lab's registry under this name."""
        return self.registry == REGISTRY and (REGISTRY_FILES / "repositories" / self.path).is_dir()

    @property
    def _parts(self) -> tuple[str, str]:
        name, at, digest = self.given.partition("@")
        folder, slash, last = name.rpartition("/")
        last, _, tag = last.partition(":")
        return folder + slash + last, at + digest or f":{tag or 'latest'}"

    def __str__(self) -> str:
        return f"{self.registry}/{self.path}{self.version}"


def store(name: str, saved: IO[bytes], origin: str) -> None:
    """`origin` is the image's id in the machine's Docker, if it is to follow that."""
    if REGISTRY_FILES.stat().st_uid != os.geteuid():
        raise RigError("Only the user who started the lab can load images into it.")
    repository, tag = _place(name)
    with claims.Claims(REGISTRY_FILES).storing():
        Shelf(REGISTRY_FILES, repository).put(saved, tag)
        write_atomically(_tag_folder(name) / "origin", origin)


def origin_of(name: str) -> str | None:
    """None for an image that is not loaded."""
    file = _tag_folder(name) / "origin"
    return file.read_text(encoding="utf-8") if file.exists() else None


def in_lab(name: str) -> str:
    """By digest, or a node would go on running an earlier image of this name. Any other name stays as it is."""
    if origin_of(name) is None:
        return name
    return f"{REGISTRY}/{_place(name)[0]}@{(_tag_folder(name) / 'current/link').read_text(encoding='utf-8')}"


def _place(name: str) -> tuple[str, str]:
    image = ImageName(name)
    host = "".join(letter if letter.isalnum() or letter == "." else "-" for letter in image.registry.lower())
    return f"{LOADED}/{host.strip('-')}/{image.path}", image.version[1:].replace(":", "-")


def _tag_folder(name: str) -> Path:
    repository, tag = _place(name)
    return REGISTRY_FILES / "repositories" / repository / "_manifests/tags" / tag
