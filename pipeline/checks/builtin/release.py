"""Does every pod go once the function is idle?"""

import time

from pipeline.checks.reuse.observe import PAUSE
from pipeline.checks.workspace import CheckContext
from pipeline.errors import RigError
from pipeline.fission.function import LEAK
from pipeline.model import CheckResult
from pipeline.text import count
from pipeline.waiting import TimedOut, wait_until

ORDER = 4

_IDLE = 2
# The reaper spares whatever was used in the last 5 s; the rest is slack for a busy machine.
_SLACK = 5 + 8


def run(context: CheckContext) -> CheckResult:
    fission = context.fission
    with context.own_function(idle=_IDLE) as (function, caller):
        seconds = _IDLE + _SLACK + 2 * fission.reaper_interval + fission.drain_seconds(function.raw)
        invokes = []
        for _ in range(LEAK):
            time.sleep(PAUSE)
            invokes.append(caller.call().invoke)
            context.require_answered(function, invokes[-1])
        if not (used := len(context.pods_of(function))):
            raise RigError("The calls were answered, but the function has no specialized pod.")
        try:
            wait_until(lambda: not context.pods_of(function), "the pods to be released", seconds, 0.3)
            left = 0
        except TimedOut:
            left = len(context.pods_of(function))
    if left:
        reason = f"{left} of {count(used, 'pod')} stayed for {seconds} s, with an idle timeout of {_IDLE} s."
        return CheckResult("release", "fail", reason, "not-released", function.title, invokes=tuple(invokes))
    reason = "Every pod went after the idle timeout."
    return CheckResult("release", "pass", reason, None, function.title, invokes=tuple(invokes))
