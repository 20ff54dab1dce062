"""One trial after another, on a cluster that is locked."""

from pipeline.model import Trial
from pipeline.report.store import Run
from pipeline.report.wording import short
from pipeline.smoke.head_start import can_start_early
from pipeline.trial.building import Builder
from pipeline.trial.deploying import Deployer
from pipeline.trial.recording import record
from pipeline.trial.smoking import Smoker
from pipeline.trial.stages import examine, prepare
from pipeline.trial.values import Artifacts, Prepared, Subject


class TrialRunner:
    def __init__(self, smoker: Smoker, builder: Builder | None, run: Run) -> None:
        self._smoker, self._builder, self._run, self._progress = smoker, builder, run, smoker.progress
        warm_with = (lambda: smoker.runtime) if can_start_early(smoker.lock.target, smoker.plan) else None
        self._deployer = Deployer(smoker.lock, builder, smoker.progress, warm_with)
        self._running: Artifacts | None = None

    def trial_of(self, commit: str) -> Trial:
        """A bare commit. When it is the one deployed, only the smoke is repeated."""
        assert self._builder
        prepared = prepare(self._builder, Subject(short(commit), commit))
        running = self._running and prepared.artifacts and self._running.image == prepared.artifacts.image
        return self.finish(prepared, roll=not running)

    def trial_of_deployed(self) -> Trial:
        return self.finish(Prepared(Subject("deployed", None)), roll=False)

    def finish(self, prepared: Prepared, *, roll: bool = True) -> Trial:
        timeline, outcome = prepared.timeline, None
        if not timeline.error:
            timeline, outcome = examine(self._deployer, self._smoker, prepared, roll=roll)
        trial = record(self._run, prepared, timeline, outcome)
        sound = trial.verdict in ("pass", "fail") and all(check.symptom != "crash" for check in trial.checks)
        self._running = prepared.artifacts if sound else None
        if timeline.error and trial.stage != "smoke":
            self._progress.detail(f"{trial.name}: {trial.stage}", timeline.error.detail)
        self._progress.note(f"{trial.name}: {trial.verdict}. {trial.reason}")
        return trial
