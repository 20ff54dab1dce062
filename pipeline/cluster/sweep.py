"""Removing what a smoke made, whether or not Fission is in a state to help."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass

from pipeline.cluster.kube import MANAGER, ApiError, Kube, name_of, path_of
from pipeline.evidence import Json
from pipeline.waiting import wait_until

SMOKE_LABEL = f"{MANAGER}/smoke"
_SECONDS = 60


@dataclass(frozen=True)
class Smoked:
    """An Environment of ours, with all that is labelled as belonging to it."""

    name: str
    namespace: str
    pod_namespace: str
    builder: bool = False


def remove(kube: Kube, kind: str, things: Iterable[Json]) -> None:
    """At once: an Environment's grace period can be 360 s, all of it charged to the quota."""
    for thing in things:
        path = path_of(kind, thing["metadata"].get("namespace"), name_of(thing))
        left = kube.delete_now(path)
        # From v1.25.0 a Function waits for the executor, which may be the thing that is broken.
        if kind != "pods":
            kube.drop_finalizers(path, left)


def remove_at(kube: Kube, path: str) -> None:
    try:
        kube.drop_finalizers(path, kube.delete_now(path))
    except ApiError as error:
        # Where we may not delete, we were not allowed to create either.
        if error.status != 403 or exists(kube, path):
            raise


def exists(kube: Kube, path: str) -> bool:
    with contextlib.suppress(ApiError):
        return bool(kube.json("GET", path))
    return False


def remove_pods(kube: Kube, namespace: str, labels: str) -> None:
    def gone() -> bool:
        pods = kube.items("pods", namespace, labels)
        remove(kube, "pods", pods)
        return not pods

    wait_until(gone, f"the smoke's pods in {namespace} to go", _SECONDS * kube.slowness, 0.02)


def builder_selector(environment: str) -> str:
    return f"envName={environment},owner=buildermgr"


def sweep(kube: Kube, smoked: Smoked) -> None:
    ours, its = f"{SMOKE_LABEL}={smoked.name}", f"environmentName={smoked.name}"
    places = [
        *(
            (kind, smoked.namespace, ours)
            for kind in ("httptriggers", "functions", "packages", "environments")
        ),
        *((kind, smoked.pod_namespace, its) for kind in ("deployments", "replicasets", "pods")),
        # A container function has no Environment, and its pods carry the Function's labels.
        *((kind, smoked.pod_namespace, ours) for kind in ("deployments", "pods")),
        *(
            (kind, smoked.pod_namespace, builder_selector(smoked.name))
            for kind in ("deployments", "pods")
            if smoked.builder
        ),
    ]

    def gone() -> bool:
        found = False
        for kind, namespace, labels in places:
            things = kube.items(kind, namespace, labels)
            # Kubernetes removes a ReplicaSet with its Deployment; until then it would replace the pods.
            if kind != "replicasets":
                remove(kube, kind, things)
            found |= bool(things)
        return not found

    wait_until(gone, f"{smoked.name} to leave {smoked.namespace}", _SECONDS * kube.slowness, 0.02)


def wait_namespace_gone(kube: Kube, name: str) -> None:
    wait_until(lambda: not kube.get("namespaces", None, name), f"namespace {name} to go", _SECONDS * 2, 0.2)
