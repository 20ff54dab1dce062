"""Is new code served after an update?

A cache that is keyed too loosely passes reuse and fails this.
"""

import time

from pipeline.checks.builtin import OTHER_EXECUTORS, POOL_MANAGER
from pipeline.checks.workspace import CheckContext
from pipeline.model import CheckResult

ORDER = 1
GUARDS = POOL_MANAGER
IGNORES = OTHER_EXECUTORS

_NEW_CODE = "second"
# The router learns of the change through a watch, usually within 0.1 s.
_PAUSE, _PATIENCE = 0.5, 10


def run(context: CheckContext) -> CheckResult:
    with context.own_function() as (function, caller):
        replies = [caller.call()]
        context.require_answered(function, replies[0].invoke)
        context.own_environment().change_code(function, _NEW_CODE)
        fresh: list[bool] = []
        # Until the new code has come twice, or the old has come back after it.
        while len(fresh) < _PATIENCE + any(fresh) and not any(fresh[:-1]):
            time.sleep(_PAUSE)
            replies.append(caller.call())
            context.require_answered(function, replies[-1].invoke)
            fresh.append(replies[-1].said.get("code") == _NEW_CODE)
    invokes = tuple(reply.invoke for reply in replies)
    if fresh[-1]:
        reason = "The new code was served after an update."
        return CheckResult("update", "pass", reason, None, function.title, invokes=invokes)
    reason = f"The old code was still served {len(fresh)} calls after an update."
    return CheckResult("update", "fail", reason, "stale-code", function.title, invokes=invokes)
