"""One trial after another, on a cluster that is locked."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.errors import Untestable
from pipeline.model import Check, Trial
from pipeline.progress import Progress
from pipeline.report.store import Run
from pipeline.report.wording import short
from pipeline.smoke.head_start import can_start_early
from pipeline.smoke.plan import SmokePlan
from pipeline.source.components import BUILDER, CHART, CRDS, Footprint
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
        self._builder, self._run, self._progress = builder, run, smoker.progress
        self._smoker = replace(smoker, builder=builder)
        early = can_start_early(smoker.lock.target, smoker.plan)
        self._deployer = Deployer(smoker.lock, builder, smoker.progress, lambda: smoker.runtime, early)
        self._builds_control = builds_control
        self._control: dict[str, Check] = {}
        """The control's latest answer to each check. It serves all the candidates."""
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

    def control(self, prepared: Prepared, changes: Sequence[Footprint], *, roll: bool) -> Trial:
        """Of the guards it runs only those whose figures a candidate needs. The rest wait until one fails."""
        plan = self._smoker.plan.for_changes(changes, ("question", "comparison"))
        compared = [entry.name for entry in plan.entries if entry.role == "comparison"]
        keep = [name for name in plan.checks if name not in plan.guards or name in compared]
        trial = self.finish(prepared, replace(plan, entries=plan.only(keep).entries), roll=roll)
        self._control = {check.name: check for check in trial.checks if check.verdict != "error"}
        return trial

    def finish(self, prepared: Prepared, plan: SmokePlan | None = None, *, roll: bool = True) -> Trial:
        change, examined = prepared.change, Examined(prepared.timeline)
        footprint = change.footprint if change else None
        plan = plan or self._smoker.plan.for_changes([footprint] if footprint else [])
        if not prepared.timeline.error:
            if chosen := [f"{name} ({why})" for name, why in plan.extras.items() if why and footprint]:
                self._progress.note(f"Also checking {prepared.subject.name} with: {'; '.join(chosen)}.")
            smoker = replace(self._smoker, plan=plan)
            examined = examine(
                self._deployer if roll else None, smoker, prepared, self._control if footprint else None
            )
        if footprint:
            examined = self._counted(prepared, self._compared(prepared, plan, examined))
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

    def _compared(self, prepared: Prepared, plan: SmokePlan, first: Examined) -> Examined:
        """A guard counts only if the control passes it. What a broken cluster could explain counts only if the
        control works now, and the candidate then goes wrong again.
        """
        outcome, guards = None if first.timeline.error else first.outcome, plan.guards
        unsure = verdict.suspects(outcome, guards) if outcome else []
        doubtful = [check for check in unsure if outcome and check in outcome.if_proven]
        unknown = [check for check in unsure if check.name not in self._control and not check.effect]
        if not (unsure or (not outcome and verdict.in_doubt(first))):
            return first
        works: bool | None = True
        if doubtful or unknown or not outcome:
            works = self._try_control(
                prepared, plan.only({"reuse", *(check.name for check in (*doubtful, *unknown))})
            )
        if works is None:
            return first
        names = {
            c.name
            for c in doubtful
            if not (c.name in guards and verdict.fails_already(c, self._control.get(c.name)))
        }
        again = None
        if works and (names or not outcome):
            smoker = replace(self._smoker, plan=plan.only(names or {"reuse"}))
            again = examine(self._deployer, smoker, prepared, self._control)
        if outcome:
            control = self._control if works else None
            return replace(
                first, outcome=verdict.settled(outcome, guards, control, again.outcome if again else None)
            )
        proven = bool(again and (verdict.in_doubt(again) or isinstance(again.timeline.error, Untestable)))
        return verdict.blamed(
            first,
            proven=proven,
            why=verdict.TWICE if proven else verdict.ONCE if works else verdict.CONTROL_BROKEN,
        )

    def _try_control(self, candidate: Prepared, plan: SmokePlan) -> bool | None:
        """Whether it works, here and now. None when the commit does not build without a candidate."""
        assert candidate.change
        self._progress.note(f"Trying the control, to see whether {candidate.subject.name} is to blame.")
        control = Prepared(Subject(CONTROL, None))
        if self._builds_control:
            with_builder = bool(candidate.artifacts and BUILDER in candidate.artifacts.images)
            builder = replace(self._builder, always=(BUILDER,) * with_builder)
            control = prepare(builder, Subject(CONTROL, candidate.change.commit))
        if control.timeline.error:
            return None if isinstance(control.timeline.error, Untestable) else False
        examined = examine(
            self._deployer, replace(self._smoker, plan=replace(plan, stop_early=False)), control
        )
        if examined.outcome and verdict.works(examined):
            self._control |= {
                check.name: examined.outcome.if_proven.get(check, check) for check in examined.outcome.checks
            }
        return verdict.works(examined)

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
