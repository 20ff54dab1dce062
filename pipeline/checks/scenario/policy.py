"""Whether the cluster's own rules, and not Fission, stopped a scenario's step."""

import re
from collections.abc import Iterable

from pipeline.cluster.kube import Kube, tolerating

_OTHERS_RULE = re.compile(r'ValidatingAdmissionPolicy|admission webhook "(?![^"]*fission\.io")')
# Fission keeps this much of a function's name in the names of what it makes for it.
_KEPT = 17


def quotes_a_rule(problem: str) -> bool:
    return bool(_OTHERS_RULE.search(problem))


def refused_pod(kube: Kube, namespace: str, names: Iterable[str]) -> str | None:
    """Why a pod for one of `names` was not made. From events, as Fission deletes a Deployment that stays empty."""
    events = []
    with tolerating(403):
        events = kube.items("events", namespace, fields="reason=FailedCreate")
    ours = [name[:_KEPT] for name in names]
    refusals = (one for one in events if any(name in one["involvedObject"].get("name", "") for name in ours))
    return next((one["message"].removeprefix("Error creating: ").rstrip(".") for one in refusals), None)
