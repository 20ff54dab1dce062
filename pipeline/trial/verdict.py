"""What a candidate's verdict may claim, given how much of it ran and how the control fared. Pure."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from pipeline.checks.runner import Outcome
from pipeline.checks.scenario.policy import SHUT_OUT
from pipeline.cluster.workloads import CORE
from pipeline.errors import NotReady, RigError, Unproven, Untestable
from pipeline.model import CheckResult, Trial
from pipeline.source.components import Footprint
from pipeline.trial.values import Examined, Scope

CONTROL_BROKEN = "The control does not work here either."
CONTROL_SILENT = "The control gave no answer to this check, so the patch cannot be blamed."
CONTROL_NO_BETTER = "The control does not pass this check either, so the patch cannot be blamed."
TWICE = "That happened twice, and the control worked in between."
ONCE = "That did not happen again, so the cluster may be at fault."
_SHOWN = 3


def in_doubt(examined: Examined) -> bool:
    """Whether it went wrong in a way that a broken cluster can also bring about."""
    if error := examined.timeline.error:
        return isinstance(error, Unproven | NotReady)
    return bool(examined.outcome and examined.outcome.if_proven)


def suspects(outcome: Outcome, guards: Collection[str]) -> list[CheckResult]:
    """The checks that count only once they are compared with the control. None, if another has failed anyway."""
    unsure = [
        c for c in outcome.checks if c in outcome.if_proven or (c.name in guards and c.verdict != "pass")
    ]
    settled = any(check.verdict == "fail" and check not in unsure for check in outcome.checks)
    return [] if settled else unsure


def works(examined: Examined) -> bool:
    """Whether Fission started and answered the reuse check's calls. A leak is no obstacle to that."""
    outcome = examined.outcome
    if examined.timeline.error or not outcome:
        return False
    reuse = [check for check in outcome.checks if check.name == "reuse"]
    return all(c.verdict != "error" and c.symptom != "crash" and c not in outcome.if_proven for c in reuse)


def blamed(examined: Examined, *, proven: bool, why: str) -> Examined:
    """A roll that was in doubt, once the control has been tried."""
    error = examined.timeline.error
    assert error
    kind = Untestable if proven else RigError
    return replace(examined, timeline=replace(examined.timeline, error=kind(f"{error} {why}", error.detail)))


def fails_already(check: CheckResult, control: CheckResult | None) -> bool:
    """A guard that the control does not pass either, unless the candidate does worse."""
    if check.effect:
        return check.effect == "unchanged"
    if not control or control.verdict == "pass":
        return False
    if control.verdict == "error":
        # The rig's trouble with the control excuses no failure.
        return check.verdict == "error"
    if check.symptom == "crash":
        return control.symptom == "crash"
    if check.symptom == control.symptom == "panic":
        return check.reason.partition(":")[0] == control.reason.partition(":")[0]  # In the same workload.
    steps = [re.match(r"step-(\d+)", one.symptom or "") for one in (check, control)]
    return not (steps[0] and steps[1] and int(steps[0][1]) < int(steps[1][1]))


def settled(
    first: Outcome, guards: Collection[str], control: Mapping[str, CheckResult] | None, again: Outcome | None
) -> Outcome:
    """`control` is None when the control does not work. `again` is the candidate's second go."""
    checks, warnings, unsure = [], list(first.warnings), suspects(first, guards)
    for check in first.checks:
        theirs, proven = (control or {}).get(check.name), first.if_proven.get(check, check)
        guard = check.name in guards
        if check not in unsure:
            checks.append(check)
        elif control is None:
            checks.append(_error(proven, CONTROL_BROKEN))
        elif proven.symptom == "slower" and not (theirs and theirs.invokes):
            warnings.append(f"{check.name} was left out: the control made no warm calls to compare with.")
        elif guard and not check.effect and proven.verdict != "error" and _unanswered(theirs, control):
            checks.append(_error(proven, CONTROL_SILENT))
        elif guard and (
            fails_already(proven, theirs) or not (theirs or check.effect or check.symptom == "crash")
        ):
            both_fail = check.verdict == "fail" and (check.effect or (theirs and theirs.verdict == "fail"))
            checks.append(replace(check, counts=False, effect="unchanged" if both_fail else None))
            warnings.append(
                f"{check.name} does not pass on the control either, so it does not count. {check.reason}"
            )
        elif (
            not guard
            and (proven.symptom or "").endswith(SHUT_OUT)
            and not (theirs and theirs.verdict == "pass")
        ):
            checks.append(_error(proven, CONTROL_NO_BETTER))
        else:
            found = _repeated(check, first, again) if check in first.if_proven else check
            regresses = found.verdict == "fail" and theirs and theirs.verdict == "pass"
            checks.append(replace(found, effect="regresses") if regresses else found)
    return replace(first, warnings=tuple(warnings), if_proven={}).with_checks(checks)


def _unanswered(theirs: CheckResult | None, control: Mapping[str, CheckResult]) -> bool:
    """Whether the rig spoiled the control's answer, or its smoke may have ended before this check."""
    if theirs:
        return theirs.verdict == "error"
    return any(one.verdict == "error" or one.symptom == "crash" for one in control.values())


def _repeated(check: CheckResult, first: Outcome, again: Outcome | None) -> CheckResult:
    proven = first.if_proven[check]
    seconds = [one for one in again.checks if one.name == check.name] if again else []
    second = next((one for one in seconds if one.verdict != "pass"), next(iter(seconds), None))
    if second and proven.symptom == "slower" and second.verdict != "error":
        # The second go was timed against a fresh control, so it is the better answer either way.
        return replace(second, why=check.why)
    if again and second and (second.verdict == "fail" or second in again.if_proven):
        return replace(proven, reason=f"{proven.reason} {TWICE}")
    return _error(proven, ONCE)


def _error(check: CheckResult, why: str) -> CheckResult:
    return replace(check, verdict="error", symptom=None, effect=None, reason=f"{check.reason} {why}")


def bounded(trial: Trial, footprint: Footprint, scope: Scope) -> Trial:
    """A pass stands only for code that ran."""
    if trial.lines:
        ran = {line.path for line in trial.lines.hit}
        trial = replace(trial, not_deployed=tuple(path for path in trial.not_deployed if path not in ran))
    if trial.verdict != "pass":
        # A leak has its diagnosis, and router and executor go without saying.
        named = trial.verdict != "error" and not trial.cause and set(trial.deployed) - set(CORE)
        return (
            replace(trial, reason=f"{trial.reason} Its change reaches: {', '.join(trial.deployed)}.")
            if named
            else trial
        )
    tested = any(check.name == "go-test" and check.counts for check in trial.checks)
    if not tested and (not trial.deployed or footprint.owners.keys() <= set(trial.not_deployed)):
        return _untestable(trial, "Nothing that it changes was deployed or tested")
    if scope.strict and trial.not_deployed:
        return _untestable(trial, f"--strict: nothing ran {_some(trial.not_deployed)}")
    if scope.strict and trial.lines and (idle := trial.lines.idle_packages):
        return _untestable(trial, f"--strict: no changed line ran in {_some(idle)}")
    if scope.strict and scope.lines and not trial.lines:
        return replace(trial, verdict="error", reason=f"--strict: which lines ran is unknown. {trial.reason}")
    return trial


def _untestable(trial: Trial, why: str) -> Trial:
    return replace(trial, verdict="untestable", reason=f"{why}, so this is no pass. {trial.reason}")


def _some(names: tuple[str, ...] | list[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")
