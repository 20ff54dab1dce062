"""What a candidate's verdict may claim, given how much of it ran and how the control fared. Pure."""

from dataclasses import replace

from pipeline.cluster.workloads import CORE
from pipeline.errors import NotReady, RigError, Unproven, Untestable
from pipeline.model import Trial
from pipeline.source.components import Footprint
from pipeline.trial.values import Examined, Scope

_SHOWN = 3


def in_doubt(examined: Examined) -> bool:
    """Whether it went wrong in a way that a broken cluster can also bring about."""
    if error := examined.timeline.error:
        return isinstance(error, Unproven | NotReady)
    return bool(examined.outcome and examined.outcome.doubted)


def is_sound(examined: Examined) -> bool:
    """Whether Fission started and answered. A leak is no obstacle to that."""
    outcome = examined.outcome
    if examined.timeline.error or not outcome or outcome.doubted:
        return False
    return all(check.verdict in ("pass", "fail") and check.symptom != "crash" for check in outcome.checks)


def blamed(examined: Examined, *, proven: bool, why: str) -> Examined:
    """A trial that was in doubt, once the control has been tried."""
    timeline, outcome = examined.timeline, examined.outcome
    if error := timeline.error:
        kind = Untestable if proven else RigError
        return replace(examined, timeline=replace(timeline, error=kind(f"{error} {why}", error.detail)))
    assert outcome and outcome.if_proven
    found = outcome.if_proven
    if not proven:
        cleared = (
            replace(c, verdict="error", symptom=None)
            if c.name in outcome.doubted and c.verdict != "pass"
            else c
            for c in found.checks
        )
        found = replace(found, verdict="error", checks=tuple(cleared))
    return replace(
        examined,
        outcome=replace(outcome, verdict=found.verdict, reason=f"{found.reason} {why}", checks=found.checks),
    )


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
    tested = any(check.name == "go-test" for check in trial.checks)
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
