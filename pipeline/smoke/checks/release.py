"""Does every pod go once the function is idle?"""

import time
from collections.abc import Iterator

from pipeline.errors import RigError
from pipeline.model import Check
from pipeline.smoke.function import LEAK
from pipeline.smoke.observe import PAUSE
from pipeline.smoke.site import Site
from pipeline.text import count
from pipeline.waiting import TimedOut, wait_until

ORDER = 4

_IDLE = 2
# The reaper spares whatever was used in the last 5 s; the rest is slack for a busy machine.
_SLACK = 5 + 8


def run(site: Site) -> Iterator[Check]:
    seconds = _IDLE + _SLACK + 2 * site.fission.reaper_interval
    with site.own_function(idle=_IDLE) as (function, caller):
        invokes = []
        for _ in range(LEAK):
            time.sleep(PAUSE)
            invokes.append(caller.call().invoke)
            site.require_answered(function, invokes[-1])
        if not (used := len(site.pods_of(function))):
            raise RigError("The calls were answered, but the function has no specialized pod.")
        try:
            wait_until(lambda: not site.pods_of(function), "the pods to be released", seconds, 0.3)
            left = 0
        except TimedOut:
            left = len(site.pods_of(function))
    if left:
        reason = f"{left} of {count(used, 'pod')} stayed for {seconds} s, with an idle timeout of {_IDLE} s."
        yield Check("release", "fail", reason, "not-released", function.title, invokes=tuple(invokes))
    else:
        reason = "Every pod went after the idle timeout."
        yield Check("release", "pass", reason, None, function.title, invokes=tuple(invokes))
