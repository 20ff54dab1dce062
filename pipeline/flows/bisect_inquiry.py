"""What bisect and nightly are given: the question, the way to try a commit, and the result so far."""

import dataclasses
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.model import Result, Trial
from pipeline.progress import Progress
from pipeline.report.store import Run
from pipeline.report.wording import short
from pipeline.source.checkout import Checkout
from pipeline.source.patches import Patch

ATTEMPTS = 3


class Journal:
    """The result so far. Its folder is made by the first save, so that an idle night leaves none."""

    def __init__(self, results: Path, result: Result) -> None:
        self.results, self.result = results, result
        self.run: Run | None = None

    def open(self) -> Run:
        self.run = self.run or Run.create(self.results, self.result.kind)
        return self.run

    def save(self, **changes: Any) -> None:
        self.result = self.open().save(dataclasses.replace(self.result, **changes))

    def note(self, *notes: str) -> None:
        self.save(notes=(*self.result.notes, *notes))


@dataclass(frozen=True)
class Inquiry:
    checkout: Checkout
    trial: Callable[[str], Trial]
    journal: Journal
    progress: Progress
    question: str
    """A hash of every setting that can change a verdict. Saved state is kept under it."""
    base_patches: tuple[Patch, ...] = ()
    reads_source: bool = False
    """A check reads the source, so commits that build alike may still differ."""
    follows_chart: bool = True
    """Each commit's own chart, CRDs and fetcher are installed."""
    validate: tuple[str, ...] = ("./run", "validate")
    """The start of a validate command that asks the same question."""
    confidence: float = 0.95
    budget: float = 6 * 3600
    # Long enough for a dropped connection or a restarting registry to come back.
    retry_pause: float = 5
    clock: Callable[[], float] = time.monotonic


def try_commit(inquiry: Inquiry, commit: str) -> Trial:
    """Repeats a trial that the rig spoils. Every attempt goes into the result."""
    for attempt in range(1, ATTEMPTS + 1):
        trial = dataclasses.replace(inquiry.trial(commit), name=short(commit), commit=commit)
        inquiry.journal.save(trials=(*inquiry.journal.result.trials, trial))
        if trial.verdict != "error" or attempt == ATTEMPTS:
            break
        inquiry.progress.warn(f"{trial.reason} Trying {short(commit)} again.")
        time.sleep(inquiry.retry_pause)
    return trial
