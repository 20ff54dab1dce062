"""What each trial says about the one fault that the bad end shows."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from pipeline.model import Trial
from pipeline.search.line import Outcome, Seen


class Fault(NamedTuple):
    check: str
    symptom: str | None

    def __str__(self) -> str:
        return f"{self.check} ({self.symptom})" if self.symptom else self.check


def fault_at(commits: Collection[str], trials: Iterable[Trial]) -> Fault | None:
    """The commonest way that they fail, so that one odd failure does not set the question."""
    counts = Counter(fault for trial in trials if trial.commit in commits for fault in _faults(trial))
    return max(counts, key=counts.__getitem__, default=None)


def seen_in(trials: Sequence[Trial], fault: Fault | None) -> list[Seen]:
    """The rig's errors say nothing, and are left out."""
    return [Seen(t.commit, _outcome(t, fault)) for t in trials if t.commit and t.verdict != "error"]


def _faults(trial: Trial) -> list[Fault]:
    if trial.verdict != "fail":
        return []
    faults = [Fault(check.name, check.symptom) for check in trial.checks if check.verdict == "fail"]
    return list(dict.fromkeys(faults)) or [Fault(trial.stage, None)]


def _outcome(trial: Trial, fault: Fault | None) -> Outcome:
    if trial.verdict == "pass":
        return "clean"
    if fault is None:
        if trial.verdict == "fail":
            return "faulty"
    elif fault in _faults(trial):
        return "faulty"
    elif {check.verdict for check in trial.checks if check.name == fault.check} == {"pass"}:
        # Another check's trouble does not undo the answer of ours.
        return "clean"
    return "unclear" if trial.stage == "smoke" else "untestable"
