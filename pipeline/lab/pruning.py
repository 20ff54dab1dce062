"""Bounds the disk that images take in the lab's registry, node and Docker engine. Runs as root."""

import http.client
import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import RigError
from pipeline.lab import api, images
from pipeline.lab.state import BASE_IMAGE, CONTAINERD_SOCKET, ETC, LOGS, PAUSE_IMAGE, REGISTRY, REGISTRY_FILES
from pipeline.process import run

# In each repository: enough for the next run to find its control and its runtime already pushed.
KEEP_NEWEST = 4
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


def prune(node: str) -> None:
    stored = list(_manifests(REGISTRY_FILES))
    kept = worth_keeping(stored, f"{BASE_IMAGE} {PAUSE_IMAGE} {_cluster_text(node)}")
    _prune_engine(kept)
    _prune_node(kept)
    for manifest in stored:
        if manifest.digest not in kept:
            _delete(REGISTRY_FILES, manifest)
    run(["docker-registry", "garbage-collect", ETC / "registry.yml"], seconds=300)
    for log in LOGS.iterdir():
        if log.stat().st_size > _LOG_BYTES:
            os.truncate(log, 0)


def worth_keeping(stored: list[Manifest], text: str) -> set[str]:
    """The digests of the images that `text` names, and of each repository's newest."""
    named = set(_NAMED.findall(text))
    kept = {name.partition("@")[2] for name in named if "@" in name}
    tagged = {name if ":" in name.removeprefix(REGISTRY) else f"{name}:latest" for name in named}
    for repository in {manifest.repository for manifest in stored}:
        own = sorted((each for each in stored if each.repository == repository), key=lambda m: -m.pushed)
        kept.update(each.digest for each in own[:KEEP_NEWEST])
        kept.update(
            each.digest for each in own if {f"{REGISTRY}/{repository}:{t}" for t in each.tags} & tagged
        )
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
            digest, code = link.read_text(), link.parent.name
            content = json.loads((storage / f"blobs/sha256/{code[:2]}/{code}/data").read_bytes())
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


def _prune_node(kept: set[str]) -> None:
    ctr = ["ctr", f"--address={CONTAINERD_SOCKET}", "--namespace=k8s.io", "images"]
    # An image is listed under several names: its tag, its digest and its id.
    rows = [line.split() for line in run([*ctr, "list"], seconds=60).stdout.splitlines()[1:]]
    unwanted = {digest for name, _, digest, *_ in rows if name.startswith(f"{REGISTRY}/")} - kept
    if names := [name for name, _, digest, *_ in rows if digest in unwanted]:
        run([*ctr, "remove", "--sync", *names], seconds=300)


def _prune_engine(kept: set[str]) -> None:
    with images.engine() as client:
        client.prune_containers()  # type: ignore[no-untyped-call]
        for image in client.images():
            if not kept & {name.partition("@")[2] for name in image["RepoDigests"] or ()}:
                for name in image["RepoTags"] or ():
                    if not name.startswith("<none>"):
                        client.remove_image(name, force=True)
        client.prune_images({"dangling": True})  # type: ignore[no-untyped-call]
