"""One trial after another, on a cluster that is locked."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from pipeline.behaviour.rounds import is_harmful
from pipeline.checks.plan import SmokePlan
from pipeline.lab import control
from pipeline.model import BehaviourChange, Trial
from pipeline.progress import Progress
from pipeline.report.store import ResultFolder
from pipeline.report.wording import short
from pipeline.report.wording import verdict as shown_verdict
from pipeline.source.components import CHART, CRDS, Footprint
from pipeline.trial.accepting import MeantBreaks
from pipeline.trial.building import NothingNew, TrialBuilder
from pipeline.trial.comparing import Comparer, meant_changes, of_chart, with_changes
from pipeline.trial.covering import coverage_of, left_out
from pipeline.trial.deploying import Deployer
from pipeline.trial.guessing import Guesses
from pipeline.trial.judging import judge
from pipeline.trial.recording import StageClock, record
from pipeline.trial.seeking import ChangeSeeker
from pipeline.trial.smoking import ClusterSides, Rig
from pipeline.trial.stages import prepare
from pipeline.trial.upgrading import Upgrader
from pipeline.trial.values import Change, Footage, Prepared, Subject, Timeline
from pipeline.verdict import reach
from pipeline.verdict.changes import Behaviour
from pipeline.verdict.decision import Extent, RunRequest
from pipeline.verdict.ledger import Ledger
from pipeline.verdict.rule import Terms, needed_runs
from pipeline.verdict.wording import Conclusion


class TrialRunner:
    def __init__(self, rig: Rig, folder: ResultFolder, *, repeat: int = 1) -> None:
        self._rig, self._folder, self._repeat = rig, folder, repeat
        self._ledger, self._has_verdict, self._control_starts = Ledger(), False, False
        self._comparer = Comparer(rig, repeat)
        self._seeker: ChangeSeeker | None = None
        self._upgrader: Upgrader | None = None
        self.guesses = Guesses(self._prepare, rig.lock.target.timeouts.build)

    def alone(self, prepared: Prepared, plan: SmokePlan | None = None, *, roll: bool = True) -> Trial:
        """A trial with no control to compare with. With no `roll`, what is deployed is smoked as it runs."""
        self._ledger = Ledger()
        return self._trial(prepared, plan or self._rig.plan, Terms(), roll=roll)

    def whole(self, commit: Prepared, change: Change) -> Trial:
        """A bare commit, with the checks and the coverage of the `change` that led to it."""
        assert change.footprint
        self._ledger = Ledger()
        return self._trial(commit, self._rig.plan.for_changes([change.footprint]), Terms(), stands_for=change)

    def trial_of(self, commit: str, expected: Sequence[str] = ()) -> Trial:
        """A bare commit, started afresh even if it is deployed: some faults are decided at start-up.

        The `expected` commits are built meanwhile.
        """
        self.guesses.settle(commit)
        prepared = self._prepare(commit)
        self.guesses.begin(() if prepared.timeline.error else expected)
        trial = self._sought(self._seeker, prepared) if self._seeker else self.alone(prepared)
        self.done_with(prepared)
        return trial

    def seek(self, change: str, good: str, bad: str) -> None:
        """From now on, a commit fails `trial_of` where it has this change in behaviour against `good`."""
        self._seeker = ChangeSeeker(self._rig, self._prepare, change, good, bad)

    def control(self, prepared: Prepared, changes: Sequence[Footprint], *, roll: bool) -> Trial:
        plan = self._rig.plan.for_control(changes)
        trial = self.alone(prepared, plan, roll=roll)
        if trial.verdict == "fail" and not self._rig.lock.target.is_disposable:
            self._repeat_now(prepared, plan.only([one.name for one in trial.checks if one.verdict == "fail"]))
        self._ledger.file_as_control()
        self._has_verdict = trial.verdict in ("pass", "fail")
        self._control_starts = trial.stage == "smoke" and trial.verdict != "untestable"
        return trial

    def candidate(self, prepared: Prepared) -> Trial:
        footprint = prepared.change.footprint if prepared.change else None
        plan = self._rig.plan.for_changes([footprint] if footprint else [])
        for why in dict.fromkeys(filter(None, plan.extras.values())) if not prepared.timeline.error else ():
            names = ", ".join(sorted(name for name, reason in plan.extras.items() if reason == why))
            self._rig.progress.note(f"{prepared.subject.name} also gets {names}, as {why}.")
        if self._control_starts and plan.compares_behaviour:
            # The comparison calls each route of the specs, on both sides.
            plan = replace(plan, entries=tuple(one for one in plan.entries if one.name != "specs"))
        self._ledger.clear_candidate([entry.key for entry in plan.entries if entry.reads_source])
        return self._trial(
            prepared, plan, Terms(has_control=True, seeks_effect=self._has_verdict, repeat=self._repeat)
        )

    def done_with(self, prepared: Prepared) -> None:
        """Call it once this subject will not be rolled again."""
        for image in prepared.artifacts.images.values() if prepared.artifacts else ():
            self._builder.images.claims.release(image)
        if self._rig.lock.target.lab:
            control.bound_disk(self._rig.progress)

    def control_breaks(self, check: str) -> frozenset[str]:
        return frozenset(key.step for key in self._ledger.history(check).broken("control"))

    def redeploy(self, prepared: Prepared) -> None:
        """A comparison may have left the control in the candidate's place."""
        rig = self._rig
        if rig.deployed != prepared.subject:
            deployer = Deployer(rig.lock, self._builder, rig.progress)
            deployer.roll(prepared, deployer.place(prepared), lambda: rig.runtime)

    @property
    def _builder(self) -> TrialBuilder:
        assert self._rig.builder
        return self._rig.builder

    def _prepare(self, commit: str) -> Prepared:
        return prepare(self._builder, Subject(short(commit), commit))

    def _sought(self, seeker: ChangeSeeker, prepared: Prepared) -> Trial:
        found = None
        with StageClock(prepared.timeline) as clock:
            if not prepared.timeline.error:
                with clock.stage("smoke"):
                    found = seeker.ask(prepared)
        return announced(
            record(self._folder, prepared, clock.timeline, found), clock.timeline, self._rig.progress
        )

    def _trial(
        self,
        prepared: Prepared,
        plan: SmokePlan,
        terms: Terms,
        *,
        roll: bool = True,
        stands_for: Change | None = None,
    ) -> Trial:
        rig, found, behaviour = self._rig, None, None
        compares = terms.has_control and self._control_starts and plan.compares_behaviour
        if prepared.timeline.error:
            trial = record(self._folder, prepared, prepared.timeline)
            trial = self._bounded(trial, prepared, prepared.timeline)
            if compares and isinstance(prepared.timeline.error, NothingNew):
                trial = with_changes(trial, prepared.change, self._builder)
            return announced(trial, prepared.timeline, rig.progress)
        with (
            StageClock(prepared.timeline, rig.images.waited) as clock,
            contextlib.closing(sides := ClusterSides(rig, prepared, plan, clock, rolls=roll)),
        ):
            found, accepted = self._judged(sides, prepared.change if compares else None, plan, terms)
            sides.count_lines()
            if found.verdict == "pass" and _may_change_nothing(prepared, sides.footage):
                with clock.stage("build"):
                    assert prepared.build
                    self._builder.require_new_code(prepared.build)
            if compares and found.verdict == "pass" and prepared.change:
                behaviour = self._compared(sides, prepared, clock)
                behaviour = replace(behaviour, changes=[*accepted, *behaviour.changes])
        timeline = clock.timeline
        if found and not timeline.error:
            timeline = replace(timeline, stage="smoke" if found.started else "roll")
            found = found if terms.seeks_effect else replace(found, effect=None)
        trial = record(self._folder, prepared, timeline, found, sides.footage)
        if stands_for:
            trial, prepared = (
                replace(trial, not_deployed=left_out(stands_for)),
                replace(prepared, change=stands_for),
            )
        if behaviour and not timeline.error:
            trial = with_changes(trial, prepared.change, self._builder, behaviour)
        trial = self._with_applied_patch(self._bounded(trial, prepared, timeline, found), prepared)
        if compares and isinstance(timeline.error, NothingNew):
            trial = with_changes(trial, prepared.change, self._builder)
        if found and not found.started and found.deciding:
            rig.progress.detail(f"{trial.name}: roll", found.deciding.saw.outputs.get("roll", ""))
        return announced(trial, timeline, rig.progress)

    def _judged(
        self, sides: ClusterSides, compared: Change | None, plan: SmokePlan, terms: Terms
    ) -> tuple[Conclusion, list[BehaviourChange]]:
        """Only a change that is `compared` can accept a guard's broken step, as that is where it is shown."""
        entries = plan.in_order(self._rig.lock.target)
        if not compared:
            return judge(plan, entries, self._ledger, sides.perform, terms), []
        meant = MeantBreaks(plan, meant_changes(compared, self._builder))
        found = judge(plan, entries, self._ledger, meant.around(sides.perform), terms)
        return meant.with_advice(found), meant.accepted

    def _compared(self, sides: ClusterSides, prepared: Prepared, clock: StageClock) -> Behaviour:
        """A change to the chart or the CRDs is also upgraded to, as that is how it would reach a cluster."""
        change = prepared.change
        assert change and change.footprint and sides.footage.placement
        behaviour, meant = Behaviour(), meant_changes(change, self._builder)
        if sides.footage.placement.deployed or change.footprint.optional or self._rig.plan.specs:
            behaviour = self._comparer.compare(sides, change, meant)
            sides.count_lines()
        charted = {path for path, owners in change.footprint.owners.items() if owners & {CHART, CRDS}}
        harmless = not is_harmful([*of_chart(change, self._builder), *behaviour.changes], meant)
        if self._builder.scope.install and charted - change.outlook.inert and harmless:
            with clock.stage("smoke"):
                self._upgrader = self._upgrader or Upgrader(self._rig, sides.control(), self._repeat)
                behaviour = self._upgrader.with_upgrade(prepared, behaviour)
        return behaviour

    def _bounded(
        self, trial: Trial, prepared: Prepared, timeline: Timeline, found: Conclusion | None = None
    ) -> Trial:
        if not (prepared.change and prepared.change.footprint):
            return trial
        coverage = replace(coverage_of(prepared, timeline, found), control_starts=self._control_starts)
        return reach.bounded(trial, coverage, self._builder.scope.demands)

    def _with_applied_patch(self, trial: Trial, prepared: Prepared) -> Trial:
        if not (prepared.change and trial.lines and trial.lines.changed):
            return trial
        sources, change = self._builder.sources, prepared.change
        applied = sources.checkout.patch_between(sources.base(change.commit).tree, change.tree)
        return replace(
            trial, lines=replace(trial.lines, patch=self._folder.keep(trial.name, "applied.patch", applied))
        )

    def _repeat_now(self, control: Prepared, plan: SmokePlan) -> None:
        """A live cluster's failing control is repeated at once. Later it would take a restart, which can cure it."""
        plan = replace(plan, stop_early=True, extras={})
        with (
            StageClock() as clock,
            contextlib.closing(sides := ClusterSides(self._rig, control, plan, clock, rolls=False)),
        ):
            for entry in (one for one in plan.in_order(self._rig.lock.target) if not one.reads_source):
                history = self._ledger.history(entry.key)
                for key in history.broken("candidate")[:1]:
                    terms = Terms(has_control=True, repeat=self._repeat)
                    for _ in range(needed_runs(history.standing(key), terms) - 1):
                        for check, run in sides.perform(RunRequest("candidate", {entry.key: Extent()}, key)):
                            self._ledger.add(check, "candidate", run)


def _may_change_nothing(prepared: Prepared, footage: Footage) -> bool:
    """An instrumented binary always differs from the control's, even when the patch changes no code."""
    build, placement = prepared.build, footage.placement
    if not (build and placement) or (footage.lines and footage.lines.ran):
        return False
    return any(program.cover for program in build.programs.values()) and not {CHART, CRDS} & set(
        placement.deployed
    )


def announced(trial: Trial, timeline: Timeline, progress: Progress) -> Trial:
    if (error := timeline.error) and trial.stage != "smoke":
        progress.detail(f"{trial.name}: {trial.stage}", error.detail)
    progress.note(f"{trial.name}: {shown_verdict(trial)}. {trial.reason}")
    return trial
