"""Is a deleted pod forgotten?

It is judged on the addresses that are handed out, never on time.
"""

import time
from dataclasses import dataclass

from pipeline.checks.builtin import OTHER_EXECUTORS, POOL_MANAGER
from pipeline.checks.workspace import Workspace
from pipeline.cluster.sweep import remove_pods
from pipeline.errors import RigError
from pipeline.fission.function import Function
from pipeline.verdict.run import WHOLE, CheckRun, broke, held

ORDER = 3
GUARDS = POOL_MANAGER
IGNORES = OTHER_EXECUTORS

# For the executor's watch to hear of the deletion, on a busy machine too.
_NEWS_SECONDS = 1.5
# Counters rise just after the reply has gone.
_COUNT_SECONDS = 0.3


@dataclass(frozen=True)
class _Counts:
    reused: int
    """Addresses that the executor handed out without starting a pod."""
    calls: int


def run(workspace: Workspace) -> CheckRun:
    with workspace.own_function() as (function, caller):
        first = caller.call().invoke
        workspace.require_answered(function, first)
        remove_pods(workspace.kube, function.pod_namespace, function.specialized)
        time.sleep(_NEWS_SECONDS)
        since, before = workspace.fission.mark(), _counts(workspace, function)
        second = caller.call().invoke
        time.sleep(_COUNT_SECONDS)
        after = _counts(workspace, function)
        # A handler that panics is counted as a 200 too, though it handed out nothing.
        panics = "".join(workspace.fission.logs("executor", since)).count("http: panic serving")
        stale = after.reused - before.reused - panics
        if stale > 0 and after.calls - before.calls > 1:
            raise RigError(
                "Other people's calls hide whether the deleted pod was handed out. Try at a quiet time."
            )
        dialled = stale > 0 or second.pod == first.pod
        if not dialled:
            workspace.require_answered(function, second)
    if dialled:
        reason = f"The router was sent to the deleted pod {first.pod}."
        return broke(reason, "dead-pod", function=function.title, invokes=(first, second))
    if stale + panics < 0:
        return CheckRun(blocked={WHOLE: "The executor does not count the addresses that it hands out."})
    reason = "After its pod was deleted, the next call went straight to a new one."
    return held(reason, function=function.title, invokes=(first, second))


def _counts(workspace: Workspace, function: Function) -> _Counts:
    executor, router = workspace.fission.metrics("executor"), workspace.fission.metrics("router")
    handed_out = executor.total("http_requests_total", path="/v2/getServiceForFunction", code="200")
    return _Counts(
        handed_out - executor.total("fission_function_cold_starts_total", **function.labels),
        router.total("fission_function_calls_total") + router.total("http_requests_in_flight"),
    )
