"""Do overlapping calls stay out of a pod that allows one at a time?"""

import time
from concurrent.futures import ThreadPoolExecutor

from pipeline.checks.builtin import OTHER_EXECUTORS, POOL_MANAGER
from pipeline.checks.reuse.observe import PAUSE
from pipeline.checks.workspace import Workspace
from pipeline.errors import RigError
from pipeline.verdict.run import CheckRun, broke, held

ORDER = 2
GUARDS = POOL_MANAGER
IGNORES = OTHER_EXECUTORS
ALONE = False

_CALLS = 3
_HOLD_SECONDS = 1.5


def run(workspace: Workspace) -> CheckRun:
    with workspace.own_function() as (function, caller):
        # First a pod to be crowded into: without one, each call would cold-start its own.
        first = caller.call()
        workspace.require_answered(function, first.invoke)
        time.sleep(PAUSE)
        pool = ThreadPoolExecutor(_CALLS)
        try:
            replies = list(pool.map(caller.call, [f"?ms={_HOLD_SECONDS * 1000:.0f}"] * _CALLS))
        finally:
            pool.shutdown(wait=False)
        for reply in replies:
            workspace.require_answered(function, reply.invoke)
    invokes = (first.invoke, *sorted((reply.invoke for reply in replies), key=lambda invoke: invoke.at))
    most = max(int(reply.said.get("in_flight", 0)) for reply in replies)
    if most > 1:
        reason = f"{most} calls ran at once in a pod that allows 1."
        return broke(reason, "overlap", "certain", function=function.title, invokes=invokes)
    if most < 1 or invokes[-1].at - invokes[1].at > _HOLD_SECONDS / 2:
        raise RigError("The burst's calls did not overlap, so they show nothing.")
    reason = f"{_CALLS} overlapping calls each had a pod to themselves."
    return held(reason, function=function.title, invokes=invokes)
