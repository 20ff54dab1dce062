"""How many more pods a namespace's quotas admit."""

from collections.abc import Iterable
from decimal import Decimal

from kubernetes.utils.quantity import parse_quantity

from pipeline.evidence import Json

# A function's pod has requests and no deadline, so a quota with any other scope does not count it.
_OUR_SCOPES = {"NotTerminating", "NotBestEffort"}


def room_for(pod: Json, quotas: Iterable[Json]) -> tuple[int, str] | None:
    """How many more pods like this one fit, and the tightest limit. None when nothing limits them."""
    limits = []
    for quota in quotas:
        if quota["spec"].get("scopeSelector") or set(quota["spec"].get("scopes", ())) - _OUR_SCOPES:
            continue
        status = quota.get("status", {})
        for resource, hard in status.get("hard", {}).items():
            used = status.get("used", {}).get(resource, "0")
            if cost := _cost(pod, resource):
                fits = max(0, int((amount(hard) - amount(used)) // cost))
                limits.append(
                    (fits, f"quota {quota['metadata']['name']} has {used} of {hard} {resource} in use")
                )
    return min(limits, default=None)


def _cost(pod: Json, resource: str) -> Decimal:
    if resource in ("pods", "count/pods"):
        return Decimal(1)
    side, _, name = resource.partition(".") if "." in resource else ("requests", "", resource)
    amounts = (c.get("resources", {}).get(side, {}).get(name, "0") for c in pod["spec"]["containers"])
    return sum(map(amount, amounts), Decimal(0))


def amount(quantity: str) -> Decimal:
    return Decimal(parse_quantity(quantity))  # type: ignore[no-untyped-call]
