"""One smoke: the chosen checks against what is deployed, with everything removed afterwards."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipeline.checks.catalog import CheckEntry
from pipeline.checks.plan import SmokePlan
from pipeline.checks.scenario.format import Scenario
from pipeline.checks.scenario.running import run_scenario
from pipeline.checks.workspace import Caveat, CheckContext, Found, OtherRuntime, Output, TrialSource
from pipeline.cluster.kube import ApiError
from pipeline.cluster.lock import ClusterLock
from pipeline.cluster.workloads import CORE
from pipeline.diagnosis.explain import explain
from pipeline.errors import BuildFault, RigError, Unproven
from pipeline.evidence import Evidence
from pipeline.fission.environment import OwnEnvironment, Runtime
from pipeline.fission.running import Fission
from pipeline.model import Cause, CheckResult, Lines, Verdict, worst
from pipeline.progress import Progress

# Shorter header values, such as `json`, are no secrets, and would riddle a log.
_SECRET_LENGTH = 8
# Failures that a broken cluster can bring about too.
_DOUBTFUL = ("calls-fail", "no-route", "no-answer", "slower", "dead-pod")
_NO_START = "no-start"
_SELF_EXPLAINING = ("leak", "panic", "slower", "tests-fail", "step-")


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
    checks: tuple[CheckResult, ...] = ()
    cause: Cause | None = None
    logs: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    image: str | None = None
    """What the executor ran."""
    lines: Lines | None = None
    if_proven: Mapping[CheckResult, CheckResult] = field(default_factory=dict)
    """The checks that a broken cluster could also explain, and what each becomes if the control shows it sound."""
    provoked: frozenset[str] = frozenset()
    """The lines logged during scenarios that passed, some of which cause errors on purpose."""

    @property
    def telling_logs(self) -> dict[str, str]:
        return {
            name: "\n".join(line for line in text.split("\n") if line not in self.provoked)
            for name, text in self.logs.items()
        }

    def with_checks(self, checks: Sequence[CheckResult]) -> "Outcome":
        """With the verdict and the reason that these give."""
        if not (counting := [check for check in checks if check.counts]):
            return replace(
                self, verdict="error", reason="No check had anything to test.", checks=tuple(checks)
            )
        verdict = worst(check.verdict for check in counting)
        deciding = next(check for check in counting if check.verdict == verdict)
        several = sum(check.name == deciding.name for check in checks) > 1
        reason = f"{deciding.function}: {deciding.reason}" if several else deciding.reason
        if self.cause and (deciding.name, deciding.symptom) == ("reuse", "leak"):
            reason += f" {self.cause.summary}"
        return replace(self, verdict=verdict, reason=reason, checks=tuple(checks))


def outcome_of(found: Sequence[Found]) -> Outcome:
    """Of what the checks found. One that is unproven stands as an error."""
    checks = [one for one in found if isinstance(one, CheckResult)]
    evidence = next((one for one in found if isinstance(one, Evidence)), None)
    return Outcome(
        "error",
        "",
        cause=explain(evidence) if evidence and any(check.symptom == "leak" for check in checks) else None,
        logs={one.name: one.text for one in found if isinstance(one, Output)},
        warnings=tuple(one.text for one in found if isinstance(one, Caveat)),
        if_proven={_unproven(check): _proven(check) for check in checks if is_doubtful(check)},
    ).with_checks([_unproven(check) if is_doubtful(check) else check for check in checks])


@contextlib.contextmanager
def open_context(
    lock: ClusterLock,
    plan: SmokePlan,
    runtime: Callable[[], Runtime],
    progress: Progress,
    source: TrialSource | None = None,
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
        yield CheckContext(lock, fission, namespace, plan, runtime, own, source, progress, since)
        # After an error or an interrupt the lock does this, from its record.
        lock.sweep()


def run_checks(context: CheckContext, *, whole_logs: bool) -> Outcome:
    """`whole_logs`: the pods are ours, so their logs are kept from the start and not just from now."""
    found: list[Found] = []
    plan, passing, provoked = context.plan, True, set[str]()
    # What the user asked about comes first; the rest could add nothing to its failure.
    for entry in sorted(plan.entries, key=lambda entry: (entry.name in plan.extras, entry.order)):
        if entry.name in plan.extras and not passing:
            break
        since = context.fission.mark()
        results, remarks, disturbed = _run_check(context, entry, since)
        if isinstance(entry.body, Scenario) and all(check.verdict == "pass" for check in results):
            provoked.update(context.fission.lines_without_panic(since))
        # The control runs a comparison only for its figures, which it may fail to give.
        figures = entry.role == "comparison" and context.control is None and bool(plan.extras.get(entry.name))
        why = plan.extras.get(entry.name)
        found += [
            *(replace(c, why=why, counts=not figures or c.verdict == "pass" or disturbed) for c in results),
            *remarks,
        ]
        passing &= entry.name in plan.guards or all(
            c.verdict == "pass" or c.symptom == "slower" for c in results
        )
        if disturbed or (plan.stop_early and not passing):
            break
    with contextlib.suppress(RigError):
        for role in sorted(context.fission.workloads):
            for number, log in enumerate(context.fission.logs(role, {} if whole_logs else context.since), 1):
                found.append(Output(role if number == 1 else f"{role}-{number}", log))
    router, executor = (context.fission.workloads[role].version.image for role in CORE)
    if router != executor:
        found.insert(0, Caveat(f"The router runs another image than the executor: {router}."))
    return replace(outcome_of(found), image=executor, provoked=frozenset(provoked))


def is_doubtful(check: CheckResult) -> bool:
    """An error has a symptom only while it is unproven."""
    return (check.symptom or "").endswith(_DOUBTFUL) or (check.verdict == "error" and bool(check.symptom))


def _unproven(check: CheckResult) -> CheckResult:
    if check.verdict != "error":
        return check
    return replace(check, reason=f"{check.reason} The cluster may be at fault.", symptom=None)


def _proven(check: CheckResult) -> CheckResult:
    return (
        replace(check, verdict="untestable", symptom=None)
        if check.symptom == _NO_START
        else replace(check, verdict="fail")
    )


def _answer(context: CheckContext, entry: CheckEntry) -> Iterator[Found]:
    """A check that the user did not name is left out where it cannot run."""
    extra = entry.name in context.plan.extras
    try:
        if (extra or context.source) and (lacking := context.lacks(entry.needs)):
            yield Caveat(
                f"{entry.name} was left out: it needs {lacking}, which this Fission is not known to have."
            )
            return
        body = entry.body
        answer = run_scenario(entry.name, body, context) if isinstance(body, Scenario) else body.run(context)
        yield from [answer] if isinstance(answer, CheckResult) else answer
    except (ApiError, OtherRuntime) as error:
        if not extra or (isinstance(error, ApiError) and error.status != 403):
            raise
        yield Caveat(f"{entry.name} was left out. {error}")


def _with_logged_error(check: CheckResult, context: CheckContext, since: dict[str, str]) -> CheckResult:
    if check.verdict != "fail" or (check.symptom or "").startswith(_SELF_EXPLAINING):
        return check
    return replace(check, reason=context.fission.with_logged_error(check.reason, since))


def _run_check(
    context: CheckContext, entry: CheckEntry, since: dict[str, str]
) -> tuple[list[CheckResult], list[Found], bool]:
    """Its results, what else it found, and whether a workload was lost on the way."""
    name, outages = entry.name, context.kube.outages
    results: list[CheckResult] = []
    remarks: list[Found] = []
    try:
        for one in _answer(context, entry):
            if isinstance(one, CheckResult):
                results.append(one)
            else:
                remarks.append(one)
    except (BuildFault, RigError) as error:
        results.append(_blamed(CheckResult(name, "error"), error))
    results = [_with_logged_error(check, context, since) for check in results]
    disturbed = False
    try:
        odd = any(c.verdict == "error" or c.symptom == "command" or is_doubtful(c) for c in results)
        context.fission.require_undisturbed(suspicious=odd)
    except (BuildFault, RigError) as error:
        results, disturbed = (
            [_blamed(check, error) for check in results or [CheckResult(name, "error")]],
            True,
        )
    if context.kube.outages != outages:
        lost = RigError(
            "The API server was out of reach during the check, which can make a sound build fail."
        )
        results = [
            _blamed(check, lost) if check.verdict == "fail" or check.symptom else check for check in results
        ]
    return results, remarks, disturbed


def _blamed(check: CheckResult, error: BuildFault | RigError) -> CheckResult:
    if isinstance(error, BuildFault):
        return replace(check, verdict="fail", reason=str(error), symptom=error.symptom)
    symptom = (error.symptom or _NO_START) if isinstance(error, Unproven) else None
    return replace(check, verdict="error", reason=str(error), symptom=symptom)
