"""One smoke: the chosen checks against what is deployed, with everything removed afterwards."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import ModuleType

from pipeline.cluster.lock import ClusterLock
from pipeline.cluster.workloads import CORE
from pipeline.diagnosis.explain import explain
from pipeline.errors import BuildFault, RigError, Unproven
from pipeline.evidence import Evidence
from pipeline.model import Cause, Check, Lines, Verdict, worst
from pipeline.process import Finished
from pipeline.progress import Progress
from pipeline.smoke import checks
from pipeline.smoke.context import Caveat, CheckContext, Found, Output
from pipeline.smoke.fission import Fission
from pipeline.smoke.own import OwnEnvironment, Runtime
from pipeline.smoke.plan import SmokePlan

# Shorter header values, such as `json`, are no secrets, and would riddle a log.
_SECRET_LENGTH = 8
# Failures that a broken cluster can bring about too.
_DOUBTFUL = ("calls-fail", "no-route")
_NO_START = "no-start"


@dataclass(frozen=True)
class Rollout:
    """From the roll stage: the workloads that it started, and what else it made for the smoke."""

    components: Collection[str]
    environment: OwnEnvironment | None = None
    """The smoke's, when its pool was warmed during the roll."""
    builder: tuple[str, str] | None = None
    """The namespace and the selector of the builder's pod."""


@dataclass(frozen=True)
class Outcome:
    """A verdict, and all that it rests on."""

    verdict: Verdict
    reason: str
    checks: tuple[Check, ...] = ()
    cause: Cause | None = None
    logs: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    image: str | None = None
    """What the executor ran."""
    lines: Lines | None = None
    doubted: tuple[str, ...] = ()
    """The checks that went wrong in a way that a broken cluster can also bring about."""
    if_proven: "Outcome | None" = None
    """The verdict, if the control then works and this build does not."""


@contextlib.contextmanager
def open_context(
    lock: ClusterLock,
    plan: SmokePlan,
    runtime: Callable[[], Runtime],
    progress: Progress,
    go_test: Callable[[], Finished] | None = None,
    rollout: Rollout | None = None,
) -> Iterator[CheckContext]:
    """With no `rollout`, what is deployed is smoked as it runs."""
    headers, environment = lock.target.calls.headers, rollout and rollout.environment
    secrets = [plan.token or "", *(value for value in headers.values() if len(value) >= _SECRET_LENGTH)]
    with contextlib.ExitStack() as stack:
        if not rollout:
            lock.sweep()
        watched = {
            role: one
            for role, one in lock.workloads().items()
            if role in (rollout.components if rollout else CORE)
        }
        fission = Fission(lock.kube, watched, secrets, stack, fresh=bool(rollout))
        since = fission.mark()
        namespace = stack.enter_context(lock.smoke_namespace())
        own = functools.cache(
            lambda: (
                environment or OwnEnvironment(lock, runtime(), namespace, fission.pod_namespace(namespace))
            )
        )
        yield CheckContext(lock, fission, namespace, plan, runtime, own, go_test, progress, since)
        # After an error or an interrupt the lock does this, from its record.
        lock.sweep()


def run_checks(context: CheckContext, *, whole_logs: bool) -> Outcome:
    """`whole_logs`: the pods are ours, so their logs are kept from the start and not just from now."""
    found: list[Found] = []
    for name, module in checks.load(context.plan.checks):
        results, remarks, disturbed = _run_check(context, name, module)
        found += [*results, *remarks]
        if disturbed or (context.plan.stop_early and any(check.verdict != "pass" for check in results)):
            break
    logs = {one.name: one.text for one in found if isinstance(one, Output)}
    with contextlib.suppress(RigError):
        for role in sorted(context.fission.workloads):
            for number, log in enumerate(context.fission.logs(role, {} if whole_logs else context.since), 1):
                logs[role if number == 1 else f"{role}-{number}"] = log
    warnings = [one.text for one in found if isinstance(one, Caveat)]
    router, executor = (context.fission.workloads[role].version.image for role in ("router", "executor"))
    if router != executor:
        warnings.insert(0, f"The router runs another image than the executor: {router}.")
    doubted = [one for one in found if isinstance(one, Check) and _in_doubt(one)]
    alone, proven = (
        [change(one) if isinstance(one, Check) and one in doubted else one for one in found]
        for change in (_unproven, _proven)
    )
    outcome = replace(_concluded(alone, context), logs=logs, warnings=tuple(warnings), image=executor)
    if not doubted or (
        outcome.verdict == "fail" and any(c.verdict == "fail" and c not in doubted for c in outcome.checks)
    ):
        return outcome
    return replace(
        outcome, doubted=tuple(dict.fromkeys(c.name for c in doubted)), if_proven=_concluded(proven, context)
    )


def _in_doubt(check: Check) -> bool:
    """An error has a symptom only while it is unproven."""
    return check.symptom in _DOUBTFUL or (check.verdict == "error" and bool(check.symptom))


def _unproven(check: Check) -> Check:
    if check.verdict != "error":
        return check
    return replace(check, reason=f"{check.reason} The cluster may be at fault.", symptom=None)


def _proven(check: Check) -> Check:
    return (
        replace(check, verdict="untestable", symptom=None)
        if check.symptom == _NO_START
        else replace(check, verdict="fail")
    )


def _concluded(found: Sequence[Found], context: CheckContext) -> Outcome:
    if not (results := tuple(one for one in found if isinstance(one, Check))):
        return Outcome("error", "No check had anything to test.")
    verdict = worst(check.verdict for check in results)
    deciding = next(check for check in results if check.verdict == verdict)
    named = len(context.target.functions) > 1 and deciding.function
    reason = f"{named}: {deciding.reason}" if named else deciding.reason
    evidence = next((one for one in found if isinstance(one, Evidence)), None)
    cause = explain(evidence) if evidence and deciding.symptom == "leak" else None
    return Outcome(verdict, f"{reason} {cause.summary}" if cause else reason, results, cause)


def _run_check(context: CheckContext, name: str, module: ModuleType) -> tuple[list[Check], list[Found], bool]:
    """Its results, what else it found, and whether a workload was lost on the way."""
    outages = context.kube.outages
    results: list[Check] = []
    remarks: list[Found] = []
    try:
        answer = module.run(context)
        for one in [answer] if isinstance(answer, Check) else answer:
            (results if isinstance(one, Check) else remarks).append(one)
    except (BuildFault, RigError) as error:
        results.append(_blamed(Check(name, "error"), error))
    disturbed = False
    try:
        odd = any(c.verdict == "error" or c.symptom in ("calls-fail", "no-route", "command") for c in results)
        context.fission.require_undisturbed(suspicious=odd)
    except (BuildFault, RigError) as error:
        results, disturbed = [_blamed(check, error) for check in results or [Check(name, "error")]], True
    if context.kube.outages != outages:
        lost = RigError(
            "The API server was out of reach during the check, which can make a sound build fail."
        )
        results = [
            _blamed(check, lost) if check.verdict == "fail" or check.symptom else check for check in results
        ]
    return results, remarks, disturbed


def _blamed(check: Check, error: BuildFault | RigError) -> Check:
    if isinstance(error, BuildFault):
        return replace(check, verdict="fail", reason=str(error), symptom=error.symptom)
    symptom = (error.symptom or _NO_START) if isinstance(error, Unproven) else None
    return replace(check, verdict="error", reason=str(error), symptom=symptom)
