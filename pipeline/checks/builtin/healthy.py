"""Is every workload ready, and has none logged a panic?

One that exits fails whichever check is running.
"""

import re

from pipeline.checks.workspace import CheckContext
from pipeline.cluster.workloads import has_ready_pod
from pipeline.errors import Unproven
from pipeline.model import CheckResult
from pipeline.text import count

ORDER = 99
CALLS = None
GUARDS = ("*",)
# Go's HTTP server and Kubernetes' libraries each survive a panic, and say so.
_PANIC = re.compile(r"(?:http: panic serving \S+ |Observed a panic\W*|^panic: ).{0,120}", re.MULTILINE)


def run(context: CheckContext) -> CheckResult:
    workloads = context.lock.workloads()
    for role, workload in workloads.items():
        if not has_ready_pod(context.kube, workload):
            raise Unproven(f"The {role} has no ready pod.", symptom="not-ready")
    for role in context.fission.workloads:
        if found := _PANIC.search(
            "".join(context.fission.logs(role, {} if context.fission.fresh else context.since))
        ):
            return CheckResult(
                "healthy", "fail", f"The {role} logged a panic: {found[0].rstrip('.')}.", "panic"
            )
    return CheckResult(
        "healthy", "pass", f"{count(len(workloads), 'workload')} are ready, and none logged a panic."
    )
