"""What bisect and nightly are given: the question, the way to try a commit, and the result so far."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from pipeline.flows.journal import Journal
from pipeline.model import Trial
from pipeline.progress import Progress
from pipeline.report.wording import short
from pipeline.source.checkout import Checkout
from pipeline.source.patches import Patch

ATTEMPTS = 3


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
        trial = inquiry.trial(commit)
        inquiry.journal.update(trials=(*inquiry.journal.result.trials, trial))
        if trial.verdict != "error" or attempt == ATTEMPTS:
            break
        inquiry.progress.warn(f"That was the rig's fault; trying {short(commit)} again.")
        time.sleep(inquiry.retry_pause)
    return trial
