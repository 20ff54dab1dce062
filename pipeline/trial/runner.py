"""One trial after another, on a cluster that is locked."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.checks.plan import SmokePlan
from pipeline.flows.outcome import against
from pipeline.model import Trial
from pipeline.progress import Progress
from pipeline.report.store import ResultFolder
from pipeline.report.wording import short
from pipeline.source.components import CHART, CRDS, Footprint
from pipeline.trial import verdict
from pipeline.trial.building import TrialBuilder
from pipeline.trial.comparing import Experiments
from pipeline.trial.guessing import Guesses
from pipeline.trial.recording import StageClock, record
from pipeline.trial.smoking import Smoker
from pipeline.trial.stages import examine, prepare
from pipeline.trial.values import Examined, Prepared, Subject

# The checks of `auto` that the control runs before any candidate.
CONTROLS_ROLES = ("question", "comparison")


class TrialRunner:
    def __init__(
        self,
        smoker: Smoker,
        builder: TrialBuilder,
        run: ResultFolder,
        *,
        builds_control: bool = True,
        repeat: int = 1,
    ) -> None:
        self._plan, self._builder, self._run, self._progress = smoker.plan, builder, run, smoker.progress
        self.experiments, self._repeat = Experiments(smoker, builder, builds_control=builds_control), repeat
        self._control: Trial | None = None
        self.guesses = Guesses(self._prepare, builder.target.timeouts.build)

    def trial_of(self, commit: str, expected: Sequence[str] = ()) -> Trial:
        """A bare commit, started afresh even if it is deployed: some faults are decided at start-up.

        The `expected` commits are built meanwhile.
        """
        self.guesses.settle(commit)
        prepared = self._prepare(commit)
        self.guesses.begin(() if prepared.timeline.error else expected)
        return self.finish(prepared)

    def _prepare(self, commit: str) -> Prepared:
        return prepare(self._builder, Subject(short(commit), commit))

    def control(self, prepared: Prepared, changes: Sequence[Footprint], *, roll: bool) -> Trial:
        """Of the guards it runs only those whose figures a candidate needs. The rest wait until one fails."""
        plan = self._plan.for_changes(changes, CONTROLS_ROLES)
        compared = [entry.name for entry in plan.entries if entry.role == "comparison"]
        keep = [name for name in plan.checks if name not in plan.guards or name in compared]
        self._control = self.finish(prepared, replace(plan, entries=plan.only(keep).entries), roll=roll)
        self.experiments.repeat_failing_control(self._control, prepared, plan, self._repeat)
        return self._control

    def finish(self, prepared: Prepared, plan: SmokePlan | None = None, *, roll: bool = True) -> Trial:
        change, examined = prepared.change, Examined(prepared.timeline)
        footprint = change.footprint if change else None
        plan = plan or self._plan.for_changes([footprint] if footprint else [])
        if not prepared.timeline.error:
            for why in dict.fromkeys(filter(None, plan.extras.values())) if footprint else ():
                names = ", ".join(sorted(name for name, reason in plan.extras.items() if reason == why))
                self._progress.note(f"{prepared.subject.name} also gets {names}, as {why}.")
            examined = self.experiments.examine(prepared, plan, roll=roll)
        if footprint:
            examined = self._counted(prepared, self.experiments.compared(prepared, plan, examined))
        trial = record(self._run, prepared, examined)
        if change and change.footprint:
            trial = verdict.bounded(trial, change.footprint, self._builder.scope)
            trial = self.experiments.repeated(against(self._control, trial), prepared, plan, self._repeat)
        if change and trial.lines and trial.lines.changed:
            sources = self._builder.sources
            applied = sources.checkout.patch_between(sources.base(change.commit).tree, change.tree)
            trial = replace(
                trial, lines=replace(trial.lines, patch=self._run.keep(trial.name, "applied.patch", applied))
            )
        return announced(trial, examined, self._progress)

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


def trial_of_deployed(smoker: Smoker, run: ResultFolder) -> Trial:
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
