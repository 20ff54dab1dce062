"""What a cluster shows of its Fission to someone who has no settings for it yet."""

import contextlib
from collections import Counter
from dataclasses import dataclass

import yaml

from pipeline.cluster.kube import ApiError, Kube, tolerating
from pipeline.cluster.workloads import NotInstalled, Workload, find
from pipeline.errors import UsageError
from pipeline.evidence import Json


@dataclass(frozen=True)
class Survey:
    """`router` and `executor` are None where there is no Fission. `namespaces` counts each one's functions."""

    router: Workload | None
    executor: Workload | None
    namespaces: dict[str, int]
    registry: str | None
    registry_for_nodes: str | None


def survey(kube: Kube, namespace: str, *, search: bool) -> Survey:
    """With `search`, Fission is looked for in other namespaces too. What may not be read is left out."""
    executors = _labelled(kube, None, "executor") if search else []
    homes = sorted({one.namespace for one in executors if one.env("FETCHER_IMAGE")})
    if len(homes) > 1 and namespace not in homes:
        raise UsageError(f"Fission runs in {', '.join(homes)}. Choose one with --fission-namespace.")
    namespace = homes[0] if len(homes) == 1 else namespace
    router, executor = (_workload(kube, namespace, role) for role in ("router", "executor"))
    namespaces = Counter(one["metadata"]["namespace"] for one in _visible(kube, "functions", None))
    for served in executor.served_namespaces if executor else ():
        namespaces[served] += 0
    hosting = _local_registry(kube)
    return Survey(
        router,
        executor,
        dict(namespaces.most_common()),
        hosting.get("host"),
        hosting.get("hostFromContainerRuntime"),
    )


def _visible(kube: Kube, kind: str, namespace: str | None, labels: str = "") -> list[Json]:
    with tolerating(403):
        return kube.items(kind, namespace, labels)
    return []


def _labelled(kube: Kube, namespace: str | None, role: str) -> list[Workload]:
    kinds = ("deployments", "daemonsets")
    return [
        Workload(role, kind, raw) for kind in kinds for raw in _visible(kube, kind, namespace, f"svc={role}")
    ]


def _workload(kube: Kube, namespace: str, role: str) -> Workload | None:
    labelled = _labelled(kube, namespace, role)
    if len(labelled) == 1:
        return labelled[0]
    with contextlib.suppress(NotInstalled):
        return find(kube, namespace, role, role)
    return None


def _local_registry(kube: Kube) -> dict[str, str]:
    """The local registry that kind or k3d advertises (KEP-1755)."""
    with contextlib.suppress(ApiError, yaml.YAMLError, AttributeError):
        advert = kube.get("configmaps", "kube-public", "local-registry-hosting") or {}
        fields = yaml.safe_load(advert.get("data", {}).get("localRegistryHosting.v1", ""))
        return {key: value for key, value in fields.items() if isinstance(value, str)}
    return {}
