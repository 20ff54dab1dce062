"""Is every workload ready, and has none logged a panic?

One that exits fails whichever check is running.
"""

import re

from pipeline.checks.workspace import Workspace
from pipeline.cluster.logs import PANIC, ROTATED
from pipeline.cluster.workloads import has_ready_pod
from pipeline.text import count
from pipeline.verdict.run import Break, CheckRun, Observations

ORDER = 99
CALLS = None
LOOKS_BACK = True
GUARDS = ("*",)
# Addresses, names of pods and indexes differ between two panics of one cause.
_VARYING = re.compile(r"\S*\d\S*")


def run(workspace: Workspace) -> CheckRun:
    workloads, steps = workspace.lock.workloads(), set[str]()
    breaks, lost, logs = dict[tuple[str, str], Break](), dict[str, str](), dict[str, str]()
    for role, workload in workloads.items():
        steps.add(step := f"the {role} is ready")
        if not has_ready_pod(workspace.kube, workload):
            breaks[step, ""] = Break(step, f"The {role} has no ready pod.", "not-ready", "doubtful")
    # What was logged since the last check is put down to this one.
    latest = {
        role: "".join(workspace.fission.logs(role, workspace.since)) for role in workspace.fission.workloads
    }
    # A window that names its check comes first, since a repeat needs to know that.
    windows = sorted([*workspace.smoke.logged, (None, latest)], key=lambda window: window[0] is None)
    for check, by_pod in windows:
        for name, log in by_pod.items():
            role = name if name in workloads else name.rpartition("-")[0]
            steps.add(step := f"the {role} logs no panic")
            if ROTATED in log:
                lost[step] = "The node rotated its log, so some lines could not be read."
            for panic in (found[0].rstrip(".") for found in PANIC.finditer(log)):
                reason, variant = f"The {role} logged a panic: {panic}.", _VARYING.sub("", panic)
                breaks.setdefault(
                    (step, variant), Break(step, reason, "panic", "certain", variant=variant, after=check)
                )
                logs.setdefault(name, log)
    steps -= {*lost, *(step for step, _ in breaks)}
    summary = "" if breaks else f"{count(len(workloads), 'workload')} are ready, and none logged a panic."
    return CheckRun(summary, frozenset(steps), tuple(breaks.values()), lost, saw=Observations(logs=logs))
