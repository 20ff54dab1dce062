"""Are warm calls slower than the control's?"""

import time
from collections.abc import Sequence
from dataclasses import replace

from pipeline.checks import timing
from pipeline.checks.builtin import OTHER_EXECUTORS, POOL_MANAGER
from pipeline.checks.workspace import Workspace
from pipeline.fission.environment import FunctionShape
from pipeline.model import Invoke
from pipeline.verdict.run import WHOLE, Break, CheckRun, Observations, held

ORDER = 5
GUARDS = ("router", *POOL_MANAGER)
IGNORES = OTHER_EXECUTORS
ROLE = "comparison"
_CALLS = 50
_MOST_PODS = 3


def run(workspace: Workspace) -> CheckRun:
    invokes: list[Invoke] = []
    # With room for many requests in a pod, a call that beats the last one's release is still warm.
    with workspace.own_function(shape=FunctionShape(spec={"requestsPerPod": 10})) as (function, caller):
        while len(invokes) <= _CALLS and len({invoke.pod for invoke in invokes}) <= _MOST_PODS:
            invokes.append(caller.call().invoke)
            workspace.require_answered(function, invokes[-1])
            time.sleep(0.01)
    if len(invokes) <= _CALLS:
        return CheckRun(
            saw=Observations(
                warnings=("latency was left out: the calls took new pods, so they were not warm.",)
            )
        )
    summary = f"Warm calls take {timing.milliseconds([one.seconds for one in invokes[1:]])}."
    return held(summary, function=function.title, invokes=tuple(invokes[1:]))


def compare(run: CheckRun, control: Sequence[CheckRun]) -> CheckRun:
    """Against the control's newest timing, which is the nearest in time."""
    ours, timings = [one.seconds for one in run.saw.invokes], [one for one in control if one.saw.invokes]
    if WHOLE not in run.held:
        return run
    if timings:
        answer, reason = timing.compare([one.seconds for one in timings[-1].saw.invokes], ours)
    elif timing.is_quick(ours):
        return run
    elif any(not one.spoiled for one in control):
        warning = "latency was not compared: the control made no warm calls."
        return replace(run, saw=replace(run.saw, warnings=(warning,)))
    else:
        answer, reason = "unknown", f"{run.summary} The control could not be timed."
    run = replace(run, summary=reason, held=run.held if answer == "same" else run.held - {WHOLE})
    if answer == "slower":
        return replace(run, broke=(*run.broke, Break(WHOLE, reason, "slower")))
    return replace(run, undecided={WHOLE: reason}) if answer == "unknown" else run
