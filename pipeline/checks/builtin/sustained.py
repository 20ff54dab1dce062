"""Over 200 calls to three functions, is every pod that left the pool in use or free?"""

import contextlib
import time

from pipeline.checks.builtin import OTHER_EXECUTORS, POOL_MANAGER
from pipeline.checks.reuse import accounting
from pipeline.checks.reuse.judge import lost_pods
from pipeline.checks.workspace import Workspace
from pipeline.errors import RigError
from pipeline.model import Invoke
from pipeline.text import count
from pipeline.verdict.run import CheckRun, held

ORDER = 6
GUARDS = POOL_MANAGER
IGNORES = OTHER_EXECUTORS
ROLE = "question"
ALONE = False
_CALLS, _FUNCTIONS = 200, 3
# So many pods for one function are enough to look into.
_ENOUGH = 3


def run(workspace: Workspace) -> CheckRun:
    with contextlib.ExitStack() as stack:
        callers = [stack.enter_context(workspace.own_function()) for _ in range(_FUNCTIONS)]
        before, invokes, served = (
            accounting.out_of_pool(workspace, callers[0][0]),
            list[Invoke](),
            [set[str]() for _ in callers],
        )
        for number in range(_CALLS):
            function, caller = callers[number % _FUNCTIONS]
            invokes.append(accounting.answered(workspace, function, caller.call().invoke))
            served[number % _FUNCTIONS].add(str(invokes[-1].pod))
            if max(map(len, served)) > _ENOUGH:
                break
            time.sleep(0.01)
        used, calls = set[str]().union(*served), count(len(invokes), "call")
        if idle := accounting.out_of_pool(workspace, function) - before - used:
            reason = f"In {calls}, {count(len(idle), 'pod')} left the pool and served none."
            return lost_pods(reason, "unused-pods", 1, invokes=tuple(invokes))
        if gone := used - accounting.out_of_pool(workspace, function):
            raise RigError(
                f"Pod {min(gone)} was deleted during the calls, so the pods cannot be accounted for."
            )
        stuck = sum(
            accounting.stuck(workspace, *pair, pods)
            for pair, pods in zip(callers, served, strict=True)
            if len(pods) > 1
        )
    took = f"{calls} to {_FUNCTIONS} functions took {count(len(used), 'pod')}"
    if stuck:
        reason = f"{took}, of which {stuck} never came free again."
        return lost_pods(reason, "leak", stuck, invokes=tuple(invokes))
    return held(f"{took}, and each is free again.", invokes=tuple(invokes))
