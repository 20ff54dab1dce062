"""What a namespace asks of its pods, so that ours are admitted wherever Fission's own are."""

import math
from dataclasses import dataclass
from decimal import Decimal

from pipeline.cluster.kube import Kube, tolerating
from pipeline.cluster.quota import amount
from pipeline.evidence import Json

_ENFORCE = "pod-security.kubernetes.io/enforce"
# One user for all containers, as a fetcher leaves the function's code readable by its own user alone.
_RESTRICTED = {
    "runAsNonRoot": True,
    "runAsUser": 65532,
    "runAsGroup": 65532,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


@dataclass(frozen=True)
class Admission:
    restricted: bool = False
    limits: tuple[Json, ...] = ()
    """The entries of the namespace's LimitRanges."""

    @property
    def container(self) -> Json:
        """Not set on the pod: Fission would drop the chart's own settings for it."""
        return {"securityContext": _RESTRICTED} if self.restricted else {}

    def secured(self, name: str, spec: Json) -> Json:
        """The spec of the Environment `name`, with a context for each container that Fission makes from it."""
        parts = {"runtime": name, "builder": "builder"}
        return spec | {
            part: self._beside_fetcher(own, spec[part]) for part, own in parts.items() if spec.get(part)
        }

    def _beside_fetcher(self, name: str, part: Json) -> Json:
        """Fission merges a podspec's containers by name, and its schema requires the list."""
        if not (self.restricted or part.get("podspec")):
            return part
        podspec = part.get("podspec") or {}
        given = {one.get("name"): one for one in podspec.get("containers") or ()}
        ours = {
            one: {"name": one, **self.container, **given.get(one, {})}
            for one in (name, "fetcher")
            if self.restricted
        }
        return part | {"podspec": podspec | {"containers": list((given | ours).values())}}

    def resources(self, usual: Json) -> Json:
        """The nearest to `usual` that every limit allows."""
        fitted = {side: dict(amounts) for side, amounts in usual.items()}
        for name in fitted.get("requests", {}).keys() & fitted.get("limits", {}).keys():
            request, limit = (amount(usual[side][name]) for side in ("requests", "limits"))
            least = max([request, *self._bounds("min", name, "Container", "Pod")])
            most = min([max(limit, least), *self._bounds("max", name, "Container")])
            ratios = self._bounds("maxLimitRequestRatio", name, "Container", "Pod")
            least = min(most, max([least, *(most / ratio for ratio in ratios)]))
            if (least, most) != (request, limit):
                fitted["requests"][name], fitted["limits"][name] = (
                    _quantity(name, least),
                    _quantity(name, most),
                )
        return fitted

    def _bounds(self, bound: str, name: str, *types: str) -> list[Decimal]:
        entries = (one.get(bound, {}) for one in self.limits if one["type"] in types)
        return [amount(entry[name]) for entry in entries if name in entry]


def admission_in(kube: Kube, namespace: str) -> Admission:
    """As far as we may read it."""
    found: Json = {"metadata": {}}
    ranges: list[Json] = []
    with tolerating(403):
        found = kube.get("namespaces", None, namespace) or found
    with tolerating(403):
        ranges = kube.items("limitranges", namespace)
    return Admission(
        found["metadata"].get("labels", {}).get(_ENFORCE) == "restricted",
        tuple(entry for one in ranges for entry in one["spec"].get("limits") or ()),
    )


def _quantity(name: str, value: Decimal) -> str:
    return f"{math.ceil(value * 1000)}m" if name == "cpu" else str(math.ceil(value))
