"""Sequential calls to one function, and what each independent source says of them."""

import contextlib
import time
from dataclasses import dataclass, replace

from pipeline.checks.workspace import Workspace
from pipeline.cluster.kube import name_of, uid_of
from pipeline.evidence import Evidence, Json
from pipeline.fission.calls import Caller
from pipeline.fission.function import LEAK, Function
from pipeline.fission.metrics import Metrics
from pipeline.fission.running import LogMarks
from pipeline.model import Invoke
from pipeline.waiting import TimedOut, drop_if_unwanted, wait_until

# The router frees a pod in the background, after the reply. 2 ms is enough on an idle machine.
PAUSE = 0.2
LONG_PAUSE = 1.0

_COLD_STARTS = "fission_function_cold_starts_total"
_CALLS = "fission_function_calls_total"


@dataclass(frozen=True)
class Round:
    function: Function
    pause: float
    invokes: tuple[Invoke, ...]
    before: tuple[Json, ...]
    """The function's specialized pods before the first call."""
    new: tuple[Json, ...]
    """Those specialized since, as last seen."""
    gone: frozenset[str]
    """The names of any of these that have left."""
    cold_starts: int
    routed: int
    """Calls to it that the routers counted or are still serving, ours included."""
    after: Json | None
    """The Function after the last call."""
    since: LogMarks
    """Where the logs stood before the first call."""
    takers: int = 0
    """Calls with which at least one new pod came."""
    unused: int = 0
    """Pods that left the pool meanwhile, and served no call."""
    stuck: int | None = None
    """Of two pods, how many never came free again. None where that was not tried."""

    @property
    def answered(self) -> int:
        return sum(invoke.answered for invoke in self.invokes)

    @property
    def by_others(self) -> int:
        return max(0, self.routed - len(self.invokes))


def observe(
    workspace: Workspace,
    function: Function,
    caller: Caller,
    pause: float,
    *,
    stop_early: bool,
    hurry: bool = False,
    calls: int | None = None,
) -> Round:
    """With `hurry`, a pause ends once the executor has been told that the pod is free.

    The first is always whole, and so are all after a second pod, so that hurrying can neither hide nor make a leak.
    """
    fission, calls = workspace.fission, calls or workspace.smoke.plan.invokes
    since = fission.mark()
    before = {uid_of(pod): pod for pod in workspace.pods_of(function)}
    counters = fission.metrics("executor")
    cold_before, untaps_before = counters.total(_COLD_STARTS, **function.labels), _untaps(counters)
    routed_before = fission.metrics("router").total(_CALLS, **function.labels)
    seen, alive = dict(before), dict(before)
    invokes, takers = list[Invoke](), 0
    for number in range(calls):
        drop_if_unwanted()
        invoke = caller.call().invoke
        if not pause and invoke.answered and number + 1 < calls:
            # Even a look at the pods would be a pause.
            invokes.append(invoke)
            continue
        next_call = time.monotonic() + pause
        alive = {uid_of(pod): pod for pod in workspace.pods_of(function)}
        arrived = [name_of(pod) for uid, pod in alive.items() if uid not in seen]
        seen |= alive
        takers += bool(arrived)
        # Another runtime's replies name no pod, but a pod that came with a call was made for it.
        invokes.append(replace(invoke, pod=arrived[0]) if len(arrived) == 1 and not invoke.pod else invoke)
        proven = stop_early and len(seen) - len(before) >= LEAK
        if proven or not invoke.answered or number + 1 == calls:
            break
        if hurry and number and len(seen) == 1:
            # A fork that counts no untaps gets whole pauses from here on.
            hurry = _untapped(workspace, untaps_before + len(invokes), next_call - time.monotonic())
        else:
            time.sleep(max(0, next_call - time.monotonic()))
    answered = sum(invoke.answered for invoke in invokes)
    return Round(
        function,
        pause,
        tuple(invokes),
        tuple(before.values()),
        tuple(pod for uid, pod in seen.items() if uid not in before),
        frozenset(name_of(pod) for uid, pod in seen.items() if uid not in alive),
        fission.metrics("executor").total(_COLD_STARTS, **function.labels) - cold_before,
        _routed(workspace, function, routed_before + answered) - routed_before,
        workspace.kube.get("functions", function.namespace, function.name),
        since,
        takers,
    )


def _untaps(counters: Metrics) -> int:
    return counters.total("http_requests_total", path="/v2/unTapService")


def _untapped(workspace: Workspace, expected: int, seconds: float) -> bool:
    """The executor counts a request after its handler has returned."""
    with contextlib.suppress(TimedOut):
        return wait_until(
            lambda: _untaps(workspace.fission.metrics("executor")) >= expected, "it", seconds, 0.01
        )
    return False


def _routed(workspace: Workspace, function: Function, expected: int) -> int:
    """The router counts a call a moment after it has replied."""
    counted = in_flight = 0

    def settled() -> bool:
        nonlocal counted, in_flight
        metrics = workspace.fission.metrics("router")
        counted = metrics.total(_CALLS, **function.labels)
        in_flight = metrics.total("http_requests_in_flight", path=function.route)
        return counted >= expected and not in_flight

    with contextlib.suppress(TimedOut):
        wait_until(settled, "the router's count", workspace.kube.slowness, 0.02)
    return counted + in_flight


def evidence_of(workspace: Workspace, seen: Round) -> Evidence:
    function = seen.function
    return Evidence(
        function=function.raw,
        function_after=seen.after or function.raw,
        environment=function.environment,
        invokes=seen.invokes,
        pause=seen.pause,
        pods_before=seen.before,
        pods=seen.new,
        gone=seen.gone,
        cold_starts=seen.cold_starts,
        by_others=seen.by_others,
        executor_logs=workspace.fission.logs("executor", seen.since),
        router_logs=workspace.fission.logs("router", seen.since),
        events=tuple(workspace.kube.items("events", function.pod_namespace, fields="type=Warning")),
        quotas=tuple(workspace.kube.items("resourcequotas", function.pod_namespace)),
    )
