"""Bounds the disk that images take in the lab's registry, node and Docker engine."""

import contextlib
import http.client
import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import docker

from pipeline.errors import RigError
from pipeline.lab import api, claims, images
from pipeline.lab.shelf import blob_in
from pipeline.lab.state import (
    BASE_IMAGE,
    CONTAINERD_SOCKET,
    ETC,
    LOADED,
    LOGS,
    PAUSE_IMAGE,
    REGISTRY,
    REGISTRY_FILES,
    LabRecord,
)
from pipeline.paths import write_atomically
from pipeline.process import run

# In each repository: enough for the next run to find its control and its runtime already pushed.
KEEP_NEWEST = 4
# In the registry and the engine: some 25 images of Fission. The node unpacks about as much again.
BOUND_BYTES = 2_000_000_000
_LEFT = REGISTRY_FILES / "left-by-prune"
_LOG_BYTES = 20_000_000
_NAMED = re.compile(rf"{re.escape(REGISTRY)}/[\w./-]+(?::[\w.-]+)?(?:@sha256:[0-9a-f]{{64}})?")
# Whatever runs an image, will run one, or remembers one for a restore. Old ReplicaSets do none of these.
_HOLDERS = (
    "/api/v1/pods",
    "/api/v1/configmaps",
    "/apis/apps/v1/deployments",
    "/apis/apps/v1/daemonsets",
    "/apis/apps/v1/statefulsets",
    "/apis/batch/v1/cronjobs",
    "/apis/batch/v1/jobs",
    "/apis/coordination.k8s.io/v1/leases",
    "/apis/fission.io/v1/environments",
    "/apis/fission.io/v1/functions",
)


@dataclass(frozen=True)
class Manifest:
    """`parts` are the digests that an index lists."""

    repository: str
    digest: str
    pushed: float
    tags: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()


def is_due() -> bool:
    """Whether the images are over the bound. If those in use alone come near it, they must first grow by half of it."""
    left = int(_LEFT.read_text()) if _LEFT.exists() else 0
    return _size() > max(BOUND_BYTES, left + BOUND_BYTES // 2)


def prune(lab: LabRecord) -> None:
    env = {"PATH": lab.path}
    with claims.nobody_storing(REGISTRY_FILES):
        stored = list(_manifests(REGISTRY_FILES))
        # Before the cluster is read: a run may roll an image and release it at any moment.
        claimed = [
            f"{REGISTRY}/{each.repository}@{each.digest}"
            for each in stored
            if claims.is_claimed(REGISTRY_FILES, each.digest)
        ]
        kept = worth_keeping(stored, " ".join([BASE_IMAGE, PAUSE_IMAGE, *claimed, _cluster_text(lab.node)]))
        _prune_engine(kept)
        _prune_node(kept, env)
        for manifest in stored:
            if manifest.digest not in kept:
                _delete(REGISTRY_FILES, manifest)
        run(["docker-registry", "garbage-collect", ETC / "registry.yml"], seconds=300, env=env)
        write_atomically(_LEFT, str(_size()))
    for log in LOGS.iterdir():
        if log.stat().st_size > _LOG_BYTES:
            os.truncate(log, 0)


def _size() -> int:
    with images.engine() as client:
        total = sum(int(image["Size"]) for image in client.images())
    # Another run's prune may be deleting them, and then there is no need of ours.
    with contextlib.suppress(FileNotFoundError):
        total += sum(blob.stat().st_size for blob in REGISTRY_FILES.glob("blobs/sha256/*/*/data"))
    return total


def worth_keeping(stored: list[Manifest], text: str) -> set[str]:
    """The digests of the images that `text` names, of those that the user has loaded, and of the newest."""
    named = set(_NAMED.findall(text))
    kept = {name.partition("@")[2] for name in named if "@" in name}
    tagged = {name if ":" in name.removeprefix(REGISTRY) else f"{name}:latest" for name in named}
    for repository in {manifest.repository for manifest in stored}:
        own = sorted((each for each in stored if each.repository == repository), key=lambda m: -m.pushed)
        kept.update(each.digest for each in own[:KEEP_NEWEST])
        kept.update(
            each.digest for each in own if {f"{REGISTRY}/{repository}:{t}" for t in each.tags} & tagged
        )
    kept.update(each.digest for each in stored if each.tags and each.repository.startswith(f"{LOADED}/"))
    return kept | {part for each in stored if each.digest in kept for part in each.parts}


def _cluster_text(node: str) -> str:
    texts = []
    for path in _HOLDERS:
        status, body = api.read(node, path, seconds=30)
        if status not in (http.client.OK, http.client.NOT_FOUND):
            raise RigError("The lab's API server does not say which images are in use, so none was pruned.")
        texts.append(body.decode(errors="replace"))
    return " ".join(texts)


def _manifests(storage: Path) -> Iterator[Manifest]:
    # From its files: the registry's API lists no manifest that has lost its tag.
    for folder in storage.glob("repositories/**/_manifests"):
        repository = str(folder.parent.relative_to(storage / "repositories"))
        tags = {link.parents[1].name: link.read_text() for link in folder.glob("tags/*/current/link")}
        for link in folder.glob("revisions/sha256/*/link"):
            digest = link.read_text()
            content = json.loads(blob_in(storage, digest).read_bytes())
            yield Manifest(
                repository,
                digest,
                link.stat().st_mtime,
                tuple(tag for tag, target in tags.items() if target == digest),
                tuple(part["digest"] for part in content.get("manifests", ())),
            )


def _delete(storage: Path, manifest: Manifest) -> None:
    folder = storage / "repositories" / manifest.repository / "_manifests"
    for tag in manifest.tags:
        shutil.rmtree(folder / "tags" / tag)
    shutil.rmtree(folder / "revisions" / manifest.digest.replace(":", "/"))


def _prune_node(kept: set[str], env: dict[str, str]) -> None:
    ctr = ["ctr", f"--address={CONTAINERD_SOCKET}", "--namespace=k8s.io", "images"]
    # An image is listed under several names: its tag, its digest and its id.
    rows = [line.split() for line in run([*ctr, "list"], seconds=60, env=env).stdout.splitlines()[1:]]
    unwanted = {digest for name, _, digest, *_ in rows if name.startswith(f"{REGISTRY}/")} - kept
    if names := [name for name, _, digest, *_ in rows if digest in unwanted]:
        run([*ctr, "remove", "--sync", *names], seconds=300, env=env)


def _prune_engine(kept: set[str]) -> None:
    with images.engine() as client:
        client.prune_containers()  # type: ignore[no-untyped-call]
        for image in client.images():
            if not kept & {name.partition("@")[2] for name in image["RepoDigests"] or ()}:
                for name in image["RepoTags"] or ():
                    if not name.startswith("<none>"):
                        # The run that built it may be removing it too.
                        with contextlib.suppress(docker.errors.NotFound):
                            client.remove_image(name, force=True)
        client.prune_images({"dangling": True})  # type: ignore[no-untyped-call]
