"""Is a deleted pod forgotten? Judged on the addresses handed out, never on time."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.cluster.sweep import remove_pods
from pipeline.errors import RigError
from pipeline.model import Check
from pipeline.smoke.function import Function
from pipeline.smoke.site import Site

ORDER = 3

# For the executor's watch to hear of the deletion, on a busy machine too.
_NEWS_SECONDS = 1.5
# Counters rise just after the reply has gone.
_COUNT_SECONDS = 0.3


@dataclass(frozen=True)
class _Counts:
    reused: int
    """Addresses that the executor handed out without starting a pod."""
    calls: int


def run(site: Site) -> Iterator[Check]:
    with site.own_function() as (function, caller):
        first = caller.call().invoke
        site.require_answered(function, first)
        remove_pods(site.kube, function.pod_namespace, function.specialized)
        time.sleep(_NEWS_SECONDS)
        since, before = site.fission.mark(), _counts(site, function)
        second = caller.call().invoke
        time.sleep(_COUNT_SECONDS)
        after = _counts(site, function)
        # A handler that panics is counted as a 200 too, though it handed out nothing.
        panics = "".join(site.fission.logs("executor", since)).count("http: panic serving")
        stale = after.reused - before.reused - panics
        if stale > 0 and after.calls - before.calls > 1:
            raise RigError(
                "Other people's calls hide whether the deleted pod was handed out. Try at a quiet time."
            )
        dialled = stale > 0 or second.pod == first.pod
        if not dialled:
            site.require_answered(function, second)
    if dialled:
        reason = f"The router was sent to the deleted pod {first.pod}."
        yield Check("recovery", "fail", reason, "dead-pod", function.title, invokes=(first, second))
    elif stale + panics < 0:
        raise RigError("The executor does not count the addresses that it hands out, so nothing is known.")
    else:
        reason = "After its pod was deleted, the next call went straight to a new one."
        yield Check("recovery", "pass", reason, None, function.title, invokes=(first, second))


def _counts(site: Site, function: Function) -> _Counts:
    executor, router = site.fission.metrics("executor"), site.fission.metrics("router")
    handed_out = executor.total("http_requests_total", path="/v2/getServiceForFunction", code="200")
    return _Counts(
        handed_out - executor.total("fission_function_cold_starts_total", **function.labels),
        router.total("fission_function_calls_total") + router.total("http_requests_in_flight"),
    )
