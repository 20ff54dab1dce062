"""One control, then a trial of the worktree after each save. The result holds the newest verdict alone."""

import signal
from collections.abc import Callable
from dataclasses import dataclass

from pipeline.cluster.connection import Connection
from pipeline.cluster.lock import lock_cluster
from pipeline.errors import PipelineError, UsageError
from pipeline.flows.outcome import advice
from pipeline.flows.validate import Validation
from pipeline.model import Result
from pipeline.progress import Progress
from pipeline.report.journal import Journal, write_page
from pipeline.source.patches import Patch, without_files
from pipeline.source.saves import Saves, open_saves
from pipeline.trial.building import Builder
from pipeline.trial.comparing import CONTROL
from pipeline.trial.runner import TrialRunner
from pipeline.trial.smoking import Smoker
from pipeline.trial.stages import prepare
from pipeline.trial.values import Subject
from pipeline.waiting import Dropped, dropped_when

IDLE_HOURS = 8


@dataclass(frozen=True)
class Watch:
    """`exclude` applies to each save. `tell` gets the result after each verdict."""

    job: Validation
    exclude: tuple[str, ...]
    tell: Callable[[Result], None]

    def run(self, cluster: Connection, builder: Builder, journal: Journal, progress: Progress) -> None:
        job, checkout = self.job, self.job.work.sources.checkout
        head = checkout.resolve("HEAD")
        with open_saves(checkout) as saves, lock_cluster(cluster, progress) as lock:
            runner = TrialRunner(
                Smoker(lock, builder.images, job.smoke, progress), builder, journal.run, repeat=job.repeat
            )
            if job.control:
                control = prepare(builder, Subject(CONTROL, job.work.commit))
                journal.update(control=runner.control(control, (), roll=True))
            while _next_save(saves, journal, progress):
                journal.update(trials=(), notes=())
                if not (patch := self._patch(saves, head, progress)):
                    continue
                try:
                    with dropped_when(saves.changed):
                        trial = runner.finish(prepare(builder, Subject(patch.name, job.work.commit, patch)))
                except Dropped:
                    trial = None
                if not trial or saves.look():
                    progress.note("A newer save outdates that trial, so it is dropped.")
                    continue
                journal.add_trial(trial)
                journal.note(*advice(journal.result, control_rolled=True))
                self.tell(journal.result)
                write_page(journal, progress)

    def _patch(self, saves: Saves, head: str, progress: Progress) -> Patch | None:
        """Against the HEAD of the start, so that a commit made meanwhile stays a part of the candidate."""
        try:
            return without_files(self.job.work.sources.checkout.edits_since(head, saves.take()), self.exclude)
        except PipelineError as error:
            progress.note(str(error))
            return None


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
