"""A control, then a trial of the worktree after each save. The result holds the newest verdict alone."""

import contextlib
import functools
import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from pipeline.cluster.connection import Connection
from pipeline.cluster.lock import lock_cluster
from pipeline.errors import PipelineError, UsageError
from pipeline.flows.outcome import advice
from pipeline.flows.validate import Validation
from pipeline.model import Result, Trial
from pipeline.patch.patches import Patch
from pipeline.progress import Progress
from pipeline.report.journal import Journal, write_page
from pipeline.source.components import Footprint
from pipeline.source.saves import Saves, open_saves
from pipeline.trial.building import TrialBuilder
from pipeline.trial.runner import TrialRunner
from pipeline.trial.smoking import Rig
from pipeline.trial.stages import prepare
from pipeline.trial.values import CONTROL, Subject
from pipeline.waiting import Dropped, dropped_when

IDLE_HOURS = 8


@dataclass(frozen=True)
class Watch:
    """The candidate is all that differs from `head`, but for `exclude`. `tell` gets the result after each verdict."""

    job: Validation
    head: str
    exclude: tuple[str, ...]
    tell: Callable[[Result], None]

    def run(self, cluster: Connection, builder: TrialBuilder, journal: Journal, progress: Progress) -> None:
        with (
            open_saves(self.job.work.sources.checkout, self.head, self.exclude) as saves,
            lock_cluster(cluster, progress) as lock,
        ):
            trials = _Trials(
                self.job, Rig(lock, builder.images, self.job.smoke, progress, builder), builder, journal
            )
            while _next_save(saves, journal, progress):
                journal.update(trials=(), notes=())
                if isinstance(edits := saves.take(), str):
                    trials.control(None)
                    write_page(journal, progress)
                    progress.note(edits)
                    continue
                try:
                    with dropped_when(saves.changed):
                        trial = trials.of(edits)
                except Dropped:
                    trial = None
                if not trial or saves.look():
                    progress.note("A newer save outdates that trial, so it is dropped.")
                    continue
                journal.add_trial(trial)
                journal.note(*advice(journal.result, control_rolled=True))
                # The watch goes on, but the answer about this save is whole.
                answer = Journal(journal.run, replace(journal.result, status="finished"))
                self.tell(answer.result)
                write_page(answer, progress)


class _Trials:
    """Keeps a control that has answered whatever the newest save is asked."""

    def __init__(self, job: Validation, rig: Rig, builder: TrialBuilder, journal: Journal) -> None:
        self._job, self._builder, self._journal = job, builder, journal
        self._new_runner = functools.partial(TrialRunner, rig, journal.run, repeat=job.repeat)
        self._runner = self._new_runner()
        self._reached: list[Footprint] = []
        self._answered: set[str] = set()

    def of(self, patch: Patch) -> Trial:
        subject = Subject(patch.name, self._job.work.commit, patch)
        # The user's programs may be among the things that were edited.
        if self._job.smoke.runs_programs or self._job.target.prepare:
            self._answered.clear()
        if self._job.control:
            footprint = None
            # The trial reports a patch that does not apply.
            with contextlib.suppress(PipelineError):
                footprint = self._builder.apply(subject).footprint
            self.control(footprint)
        trial = self._runner.candidate(prepared := prepare(self._builder, subject))
        self._runner.done_with(prepared)
        return trial

    def control(self, footprint: Footprint | None) -> None:
        reached = [*self._reached, *filter(None, [footprint])]
        asked = set(self._job.smoke.for_control(reached).checks)
        if not self._job.control or asked <= self._answered:
            return
        # No newer save outdates a control.
        with dropped_when(threading.Event()):
            self._runner = self._new_runner()
            prepared = prepare(self._builder, Subject(CONTROL, self._job.work.commit))
            self._journal.update(control=(trial := self._runner.control(prepared, reached, roll=True)))
        self._reached, self._answered = reached, set() if trial.verdict == "error" else asked


def _next_save(saves: Saves, journal: Journal, progress: Progress) -> bool:
    """False when the watch ends with a verdict on what the folder holds now."""
    try:
        if not saves.changed.is_set():
            progress.note("Watching for a save. Ctrl-C ends this, and puts the cluster back.")
        if saves.changed.wait(IDLE_HOURS * 3600):
            return True
    except KeyboardInterrupt as interrupt:
        if getattr(interrupt, "signum", signal.SIGINT) != signal.SIGINT:
            raise
        if not journal.result.trials or saves.look():
            journal.update(trials=(), notes=())
            raise
        return False
    if not journal.result.trials:
        raise UsageError(f"Nothing was saved for {IDLE_HOURS} hours, so there is no verdict.")
    return False
