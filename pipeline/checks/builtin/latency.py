"""Are warm calls slower than the control's?"""

import time
from collections.abc import Iterator

from pipeline.checks.builtin import OTHER_EXECUTORS, POOL_MANAGER
from pipeline.checks.timing import TOLERANCE, compare, milliseconds
from pipeline.checks.workspace import Caveat, CheckContext, Found
from pipeline.errors import Unproven
from pipeline.fission.environment import FunctionShape
from pipeline.model import CheckResult, Invoke

ORDER = 5
GUARDS = ("router", *POOL_MANAGER)
IGNORES = OTHER_EXECUTORS
ROLE = "comparison"
_CALLS = 50
_MOST_PODS = 3


def run(context: CheckContext) -> Iterator[Found]:
    invokes: list[Invoke] = []
    # With room for many requests in a pod, a call that beats the last one's release is still warm.
    with context.own_function(shape=FunctionShape(spec={"requestsPerPod": 10})) as (function, caller):
        while len(invokes) <= _CALLS and len({invoke.pod for invoke in invokes}) <= _MOST_PODS:
            invokes.append(caller.call().invoke)
            context.require_answered(function, invokes[-1])
            time.sleep(0.01)
    if len(invokes) <= _CALLS:
        yield Caveat("latency was left out: the calls took new pods, so they were not warm.")
        return
    warm, control = tuple(invokes[1:]), (context.control or {}).get("latency")
    ours = [invoke.seconds for invoke in warm]
    if control and control.invokes:
        answer, reason = compare([invoke.seconds for invoke in control.invokes], ours)
    elif context.control is None or min(ours) < TOLERANCE:
        answer, reason = "same", f"Warm calls take {milliseconds(ours)}."
    else:
        raise Unproven(
            f"Warm calls take {milliseconds(ours)}, which may be more than the control's.", symptom="slower"
        )
    if answer == "unknown":
        yield Caveat(reason)
    slower = answer == "slower"
    yield CheckResult(
        "latency",
        "fail" if slower else "pass",
        reason,
        answer if slower else None,
        function.title,
        invokes=warm,
    )
