"""Puts images into the lab's registry as files, uncompressed. A push would spend most of its time on gzip."""

import contextlib
import hashlib
import io
import json
import os
import tarfile
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, cast

from pipeline.errors import RigError
from pipeline.evidence import Json
from pipeline.lab.state import DOCKER_SOCKET, REGISTRY, REGISTRY_FILES
from pipeline.paths import write_atomically
from pipeline.settings.target import Target

_DOCKER = "application/vnd.docker"
_CONFIG, _LAYER = f"{_DOCKER}.container.image.v1+json", f"{_DOCKER}.image.rootfs.diff.tar"
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Shelf:
    """One repository, in the layout of the registry's filesystem driver. Each method returns a manifest's digest."""

    root: Path
    name: str

    def put(self, saved: IO[bytes], tag: str) -> str:
        """`saved` is what `docker save` gives for one image."""
        with tarfile.open(fileobj=saved) as archive:
            (listed,) = json.load(_member(archive, "manifest.json"))
            layers = [self._copy(_member(archive, name), _LAYER) for name in listed["Layers"]]
            return self._publish(self._copy(_member(archive, listed["Config"]), _CONFIG), layers, tag)

    def put_replaced(
        self, like: str, old: str, binary: Path, labels: Mapping[str, str], tag: str
    ) -> str | None:
        """The image `like`, with `binary` in place of the file whose SHA-256 is `old`.

        None unless just one layer holds that file, as a Dockerfile may have done more than copy it.
        """
        try:
            manifest = json.loads(self._blob(like).read_bytes())
            config = json.loads(self._blob(manifest["config"]["digest"]).read_bytes())
            layers = manifest["layers"]
            found = [(at, name) for at, layer in enumerate(layers) for name in self._copies(layer, old)]
        except FileNotFoundError:
            return None
        if len(found) != 1:
            return None
        at, name = found[0]
        with (
            tempfile.NamedTemporaryFile(dir=self.root) as draft,
            tarfile.open(self._blob(layers[at]["digest"])) as before,
            binary.open("rb") as content,
        ):
            with tarfile.open(fileobj=draft, mode="w") as after:
                for entry in before:
                    if entry.name == name:
                        entry.size = binary.stat().st_size
                    body = before.extractfile(entry) if entry.isfile() and entry.name != name else content
                    after.addfile(entry, body if entry.isfile() else None)
            layers[at] = self._keep(draft, _LAYER)
        config["rootfs"]["diff_ids"][at] = layers[at]["digest"]
        config["config"]["Labels"] = {**(config["config"].get("Labels") or {}), **labels}
        return self._publish(self._copy(io.BytesIO(json.dumps(config).encode()), _CONFIG), layers, tag)

    def _copies(self, layer: Json, sha256: str) -> list[str]:
        with tarfile.open(self._blob(layer["digest"])) as archive:
            programs = (entry.name for entry in archive if entry.isfile() and entry.mode & 0o111)
            return [name for name in programs if _sha256(_member(archive, name)) == sha256]

    def _publish(self, config: Json, layers: list[Json], tag: str) -> str:
        form = f"{_DOCKER}.distribution.manifest.v2+json"
        manifest = {"schemaVersion": 2, "mediaType": form, "config": config, "layers": layers}
        digest = str(self._copy(io.BytesIO(json.dumps(manifest).encode()), form)["digest"])
        for part in (config, *layers):
            self._link(f"_layers/{_folder(part['digest'])}", part["digest"])
        for place in (
            f"revisions/{_folder(digest)}",
            f"tags/{tag}/index/{_folder(digest)}",
            f"tags/{tag}/current",
        ):
            self._link(f"_manifests/{place}", digest)
        return digest

    def _link(self, place: str, digest: str) -> None:
        write_atomically(self.root / "repositories" / self.name / place / "link", digest)

    def _copy(self, source: IO[bytes], form: str) -> Json:
        with tempfile.NamedTemporaryFile(dir=self.root) as draft:
            draft.writelines(iter(lambda: source.read(_CHUNK), b""))
            return self._keep(draft, form)

    def _keep(self, draft: IO[bytes], form: str) -> Json:
        size = draft.tell()
        draft.seek(0)
        blob = self._blob(digest := f"sha256:{_sha256(draft)}")
        blob.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            blob.hardlink_to(draft.name)
        return {"mediaType": form, "size": size, "digest": digest}

    def _blob(self, digest: str) -> Path:
        return blob_in(self.root, digest)


def blob_in(storage: Path, digest: str) -> Path:
    code = digest.removeprefix("sha256:")
    return storage / "blobs/sha256" / code[:2] / code / "data"


def shelf_for(target: Target) -> Shelf | None:
    """Only for the user who started the lab, as its registry could not write into anyone else's folders."""
    host, _, name = (target.repository or "").partition("/")
    if not (target.lab and host == REGISTRY and target.docker_host == f"unix://{DOCKER_SOCKET}"):
        return None
    return Shelf(REGISTRY_FILES, name) if REGISTRY_FILES.stat().st_uid == os.geteuid() else None


def _member(archive: tarfile.TarFile, name: str) -> IO[bytes]:
    if not (member := archive.extractfile(name)):
        raise RigError(f"The image that Docker saved has no file {name}.")
    return member


def _sha256(file: IO[bytes]) -> str:
    return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()


def _folder(digest: str) -> PurePosixPath:
    return PurePosixPath(*digest.split(":"))
