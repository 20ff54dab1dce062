"""Over 200 calls to three functions, is every pod that left the pool in use or free?"""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

from pipeline.cluster.kube import name_of
from pipeline.cluster.pods import terminating
from pipeline.errors import BuildFault, RigError
from pipeline.model import Check, Invoke
from pipeline.smoke.caller import Caller
from pipeline.smoke.checks import OTHER_EXECUTORS, POOL_MANAGER
from pipeline.smoke.context import CheckContext
from pipeline.smoke.function import Function
from pipeline.text import count

ORDER = 6
GUARDS = POOL_MANAGER
IGNORES = OTHER_EXECUTORS
ROLE = "question"
_CALLS, _FUNCTIONS = 200, 3
# So many pods for one function are enough to look into.
_ENOUGH = 3
# By then even a late release has arrived; and as long a call is held.
_SETTLE = 1.5


def run(context: CheckContext) -> Check:
    with contextlib.ExitStack() as stack:
        callers = [stack.enter_context(context.own_function()) for _ in range(_FUNCTIONS)]
        before, invokes, served = (
            _taken(context, callers[0][0]),
            list[Invoke](),
            [set[str]() for _ in callers],
        )
        for number in range(_CALLS):
            function, caller = callers[number % _FUNCTIONS]
            invokes.append(_answered(context, function, caller.call().invoke))
            served[number % _FUNCTIONS].add(str(invokes[-1].pod))
            if max(map(len, served)) > _ENOUGH:
                break
            time.sleep(0.01)
        used, calls = set[str]().union(*served), count(len(invokes), "call")
        if idle := _taken(context, function) - before - used:
            reason = f"In {calls}, {count(len(idle), 'pod')} left the pool and served none."
            return Check("sustained", "fail", reason, "unused-pods", invokes=tuple(invokes))
        if gone := used - _taken(context, function):
            raise RigError(
                f"Pod {min(gone)} was deleted during the calls, so the pods cannot be accounted for."
            )
        stuck = sum(
            _stuck(context, *pair, pods) for pair, pods in zip(callers, served, strict=True) if len(pods) > 1
        )
    took = f"{calls} to {_FUNCTIONS} functions took {count(len(used), 'pod')}"
    if stuck:
        return Check(
            "sustained",
            "fail",
            f"{took}, of which {stuck} never came free again.",
            "leak",
            invokes=tuple(invokes),
        )
    return Check("sustained", "pass", f"{took}, and each is free again.", invokes=tuple(invokes))


def _taken(context: CheckContext, function: Function) -> set[str]:
    """Every pod of the Environment that is no longer warm, whatever its other labels."""
    pods = context.kube.items("pods", function.pod_namespace, function.pool.replace("managed=", "managed!="))
    return {name_of(pod) for pod in pods if not terminating(pod)}


def _answered(context: CheckContext, function: Function, invoke: Invoke) -> Invoke:
    context.require_answered(function, invoke)
    if not invoke.pod:
        raise BuildFault(f"A reply of {function.title} did not come from our runtime.", "calls-fail")
    return invoke


def _stuck(context: CheckContext, function: Function, caller: Caller, pods: set[str]) -> int:
    """A call can beat the release of the one before, and take a second pod. Then both are free afterwards,
    and as many calls at once as there are pods take no new one.
    """
    time.sleep(_SETTLE)
    with ThreadPoolExecutor(len(pods)) as pool:
        replies = pool.map(caller.call, [f"?ms={_SETTLE * 1000:.0f}"] * len(pods))
        return len({_answered(context, function, reply.invoke).pod for reply in replies} - pods)
