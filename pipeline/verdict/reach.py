"""How far a verdict reaches: a pass stands only for code that ran."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from pipeline.model import Trial

_SHOWN = 3


def bounded(
    trial: Trial, changed: Collection[str], *, tested: bool, strict: bool, counts_lines: bool
) -> Trial:
    """`changed` are the candidate's files of code. `tested`: a check read its source, as Go's tests do."""
    if trial.lines:
        ran = {line.path for line in trial.lines.hit}
        trial = replace(trial, not_deployed=tuple(path for path in trial.not_deployed if path not in ran))
    if trial.verdict != "pass":
        return trial
    if not tested and (not trial.deployed or set(changed) <= set(trial.not_deployed)):
        return _untestable(trial, "Nothing that it changes was deployed or tested")
    if not strict:
        return trial
    if trial.not_deployed:
        return _untestable(trial, f"--strict: nothing ran {_some(trial.not_deployed)}")
    if trial.lines and (idle := trial.lines.idle_packages):
        return _untestable(trial, f"--strict: no changed line ran in {_some(idle)}")
    if trial.untried:
        return _untestable(trial, "--strict: something was left untried")
    if counts_lines and not trial.lines:
        reason = f"--strict: which lines ran is unknown. {trial.reason}"
        return replace(trial, verdict="error", effect=None, reason=reason)
    return trial


def _untestable(trial: Trial, why: str) -> Trial:
    return replace(
        trial, verdict="untestable", effect=None, reason=f"{why}, so this is no pass. {trial.reason}"
    )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")
