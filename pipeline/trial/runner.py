"""One trial after another, on a cluster that is locked."""

from dataclasses import replace

from pipeline.errors import Untestable
from pipeline.model import Trial
from pipeline.progress import Progress
from pipeline.report.store import Run
from pipeline.report.wording import short
from pipeline.smoke.head_start import can_start_early
from pipeline.source.components import BUILDER, CHART, CRDS
from pipeline.trial import verdict
from pipeline.trial.building import Builder
from pipeline.trial.deploying import Deployer
from pipeline.trial.recording import StageClock, record
from pipeline.trial.smoking import Smoker
from pipeline.trial.stages import examine, prepare
from pipeline.trial.values import Artifacts, Examined, Prepared, Subject

CONTROL = "control"


class TrialRunner:
    def __init__(self, smoker: Smoker, builder: Builder, run: Run, *, builds_control: bool = True) -> None:
        """Without `builds_control`, the control is what was deployed when the run began."""
        self._smoker, self._builder, self._run, self._progress = smoker, builder, run, smoker.progress
        early = can_start_early(smoker.lock.target, smoker.plan)
        self._deployer = Deployer(smoker.lock, builder, smoker.progress, lambda: smoker.runtime, early)
        self._builds_control = builds_control
        self._running: tuple[Artifacts, tuple[str, ...]] | None = None

    def trial_of(self, commit: str) -> Trial:
        """A bare commit. When it is the one deployed, only the smoke is repeated."""
        prepared = prepare(self._builder, Subject(short(commit), commit))
        if self._running and prepared.artifacts and self._running[0].images == prepared.artifacts.images:
            deployed = self._running[1]
            trial = replace(self.finish(prepared, roll=False), deployed=deployed)
        else:
            trial = self.finish(prepared)
        sound = trial.verdict in ("pass", "fail") and all(check.symptom != "crash" for check in trial.checks)
        self._running = (prepared.artifacts, trial.deployed) if sound and prepared.artifacts else None
        return trial

    def finish(self, prepared: Prepared, *, roll: bool = True) -> Trial:
        change, examined = prepared.change, Examined(prepared.timeline)
        if not prepared.timeline.error:
            examined = examine(self._deployer if roll else None, self._smoker, prepared)
        if change and change.patch:
            examined = (
                self._compared(prepared, examined)
                if verdict.in_doubt(examined)
                else self._counted(prepared, examined)
            )
        trial = record(self._run, prepared, examined)
        if change and change.footprint:
            trial = verdict.bounded(trial, change.footprint, self._builder.scope)
        if change and trial.lines and trial.lines.changed:
            sources = self._builder.sources
            applied = sources.checkout.patch_between(sources.base(change.commit).tree, change.tree)
            trial = replace(
                trial, lines=replace(trial.lines, patch=self._run.keep(trial.name, "applied.patch", applied))
            )
        return announced(trial, examined, self._progress)

    def _compared(self, prepared: Prepared, first: Examined) -> Examined:
        """It counts against the candidate only if the control works now, and the candidate then fails again."""
        assert prepared.change
        self._progress.note(
            f"{prepared.subject.name} went wrong, as it also would on a broken cluster. Trying the control."
        )
        control = Prepared(Subject(CONTROL, None))
        if self._builds_control:
            with_builder = bool(prepared.artifacts and BUILDER in prepared.artifacts.images)
            control = prepare(
                replace(self._builder, always=(BUILDER,) * with_builder),
                Subject(CONTROL, prepared.change.commit),
            )
        if isinstance(control.timeline.error, Untestable):
            # There is no control to compare with.
            return first
        plan = self._smoker.plan
        # The same checks; after a failed roll, the first will show whether Fission works.
        smoker = replace(
            self._smoker,
            plan=replace(
                plan, checks=first.outcome.doubted if first.outcome else plan.checks[:1], stop_early=True
            ),
        )
        if control.timeline.error or not verdict.is_sound(examine(self._deployer, smoker, control)):
            return verdict.blamed(first, proven=False, why="The control does not work here either.")
        again = examine(self._deployer, smoker, prepared)
        if verdict.in_doubt(again) or isinstance(again.timeline.error, Untestable):
            return verdict.blamed(
                first, proven=True, why="That happened twice, and the control worked in between."
            )
        return verdict.blamed(
            first, proven=False, why="That did not happen again, so the cluster may be at fault."
        )

    def _counted(self, prepared: Prepared, examined: Examined) -> Examined:
        """A pass in which no changed line ran may be of a patch that changes no code at all."""
        build, outcome, placement = prepared.build, examined.outcome, examined.placement
        if (
            not (build and outcome and placement)
            or outcome.verdict != "pass"
            or (outcome.lines and outcome.lines.ran)
        ):
            return examined
        if not any(program.cover for program in build.programs.values()) or {CHART, CRDS} & set(
            placement.deployed
        ):
            return examined
        with StageClock(examined.timeline) as clock, clock.stage("build"):
            self._builder.require_new_code(build)
        return replace(
            examined,
            timeline=clock.timeline if clock.timeline.error else replace(clock.timeline, stage="smoke"),
        )


def trial_of_deployed(smoker: Smoker, run: Run) -> Trial:
    prepared = Prepared(Subject("deployed", None))
    examined = examine(None, smoker, prepared)
    return announced(record(run, prepared, examined), examined, smoker.progress)


def announced(trial: Trial, examined: Examined, progress: Progress) -> Trial:
    if (error := examined.timeline.error) and trial.stage != "smoke":
        progress.detail(f"{trial.name}: {trial.stage}", error.detail)
    progress.note(
        f"{trial.name}: {trial.verdict}{' (partial)' * (trial.verdict == 'pass' and trial.partial)}. {trial.reason}"
    )
    return trial
