"""Trying commits, and what each trial says about the one fault that the bad end shows."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.bisect.search.line import CommitOutcome, Observation
from pipeline.bisect.state import QuestionKey
from pipeline.model import Trial
from pipeline.patch.patches import Patch
from pipeline.progress import Progress
from pipeline.report.journal import Journal
from pipeline.report.wording import short
from pipeline.source.checkout import Checkout

ATTEMPTS = 3


@dataclass(frozen=True)
class CommitTester:
    checkout: Checkout
    trial: Callable[[str], Trial]
    journal: Journal
    progress: Progress
    question: QuestionKey
    base_patches: tuple[Patch, ...] = ()
    reads_source: bool = False
    """A check reads the source, so commits that build alike may still differ."""
    follows: tuple[str, ...] = ("fetcher", "chart", "crds")
    """What is deployed from each commit beside its bundle."""
    validate: tuple[str, ...] = ("./run", "validate")
    """The start of a validate command that asks the same question."""
    confidence: float = 0.95
    budget: float = 6 * 3600
    # Long enough for a dropped connection or a restarting registry to come back.
    retry_pause: float = 5
    clock: Callable[[], float] = time.monotonic
    expected: list[str] = field(default_factory=list)
    """During a trial, the commits of which one is likely to be next, so that `trial` can build them."""


def try_commit(tester: CommitTester, commit: str) -> Trial:
    """Repeats a trial that the rig spoils. Every attempt goes into the result."""
    for attempt in range(1, ATTEMPTS + 1):
        trial = tester.trial(commit)
        tester.journal.add_trial(trial)
        if trial.verdict != "error" or attempt == ATTEMPTS:
            break
        tester.progress.warn(f"That was the rig's fault; trying {short(commit)} again.")
        time.sleep(tester.retry_pause)
    return trial


class Fault(NamedTuple):
    check: str
    symptom: str | None

    def __str__(self) -> str:
        return f"{self.check} ({self.symptom})" if self.symptom else self.check


def fault_at(commits: Collection[str], trials: Iterable[Trial]) -> Fault | None:
    """The commonest way that they fail, so that one odd failure does not set the question."""
    counts = Counter(fault for trial in trials if trial.commit in commits for fault in _faults(trial))
    return max(counts, key=counts.__getitem__, default=None)


def observations_in(trials: Sequence[Trial], fault: Fault | None) -> list[Observation]:
    """A trial that ended in an error says nothing about its commit, so it is left out."""
    return [Observation(t.commit, _outcome(t, fault)) for t in trials if t.commit and t.verdict != "error"]


def _faults(trial: Trial) -> list[Fault]:
    if trial.verdict != "fail":
        return []
    faults = [Fault(check.name, check.symptom) for check in trial.checks if check.verdict == "fail"]
    return list(dict.fromkeys(faults)) or [Fault(trial.stage, None)]


def _outcome(trial: Trial, fault: Fault | None) -> CommitOutcome:
    if trial.verdict == "pass":
        return "clean"
    if fault is None:
        if trial.verdict == "fail":
            return "faulty"
    elif fault in _faults(trial):
        return "faulty"
    elif {check.verdict for check in trial.checks if check.name == fault.check} == {"pass"}:
        # Trouble in another check does not change the answer of the check that we follow.
        return "clean"
    return "unclear" if trial.stage == "smoke" else "untestable"
