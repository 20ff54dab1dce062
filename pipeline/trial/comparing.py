"""Blame by experiment: running a candidate's checks on the control, and on both again."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from pipeline.checks.plan import SmokePlan
from pipeline.checks.runner import is_doubtful
from pipeline.errors import RigError, Untestable
from pipeline.fission.head_start import can_start_early
from pipeline.model import CheckResult, Trial, Verdict
from pipeline.source.components import BUILDER
from pipeline.trial import repeats, verdict
from pipeline.trial.building import TrialBuilder
from pipeline.trial.deploying import Deployer
from pipeline.trial.smoking import Smoker
from pipeline.trial.stages import examine, prepare
from pipeline.trial.values import Examined, Prepared, Subject

CONTROL = "control"
# These compare the two sides by themselves.
_SELF_COMPARING = ("go-test", "latency")


class Experiments:
    """Every smoke of a run goes through here, so that the control's runs serve all the candidates."""

    def __init__(self, smoker: Smoker, builder: TrialBuilder, *, builds_control: bool) -> None:
        """Without `builds_control`, the control is what was deployed when the run began."""
        self._smoker, self._builder, self._builds_control = (
            replace(smoker, builder=builder),
            builder,
            builds_control,
        )
        early = can_start_early(smoker.lock.target, smoker.plan)
        self._deployer = Deployer(smoker.lock, builder, smoker.progress, lambda: smoker.runtime, early)
        self._runs = defaultdict[Subject | None, dict[str, list[CheckResult]]](lambda: defaultdict(list))
        """By candidate, or None for the control, and then by check."""
        self._deployed: Subject | None = None

    def examine(self, prepared: Prepared, plan: SmokePlan, *, roll: bool = True) -> Examined:
        side = prepared.subject if prepared.subject.patch else None
        smoker = replace(self._smoker, plan=plan)
        examined = examine(
            self._deployer if roll else None, smoker, prepared, self._control if side else None
        )
        self._deployed = side
        if (outcome := examined.outcome) and (side or verdict.works(examined)):
            worst_first = sorted(outcome.checks, key=lambda check: check.verdict != "pass")
            for name, check in {check.name: check for check in worst_first}.items():
                self._runs[side][name].append(outcome.if_proven.get(check, check))
        return examined

    def redeploy(self, prepared: Prepared) -> None:
        """A comparison may have left the control in the candidate's place."""
        if self._deployed != prepared.subject:
            self._deployer.roll(prepared, self._deployer.place(prepared))

    def compared(self, prepared: Prepared, plan: SmokePlan, first: Examined) -> Examined:
        """A guard counts only if the control passes it. What a broken cluster could explain counts only if the
        control works now, and the candidate then goes wrong again.
        """
        if first.timeline.error or not (outcome := first.outcome):
            return self._compared_roll(prepared, plan, first) if verdict.in_doubt(first) else first
        if not (unsure := verdict.suspects(outcome, plan.guards)):
            return first
        doubtful = [check for check in unsure if check in outcome.if_proven]
        known = {name for name, check in self._control.items() if check.verdict != "error"}
        asked = {
            check.name for check in unsure if check in doubtful or not (check.name in known or check.effect)
        }
        if any(check.symptom == "panic" for check in unsure):
            # Any of the checks may have provoked it.
            asked |= set(plan.checks) - {"go-test"}
        works = self._control_works(prepared, plan.only({"reuse", *asked})) if asked else True
        if works is None and not asked & plan.guards:
            return first
        control = self._control
        excused = (
            c
            for c in doubtful
            if c.name in plan.guards and verdict.fails_already(outcome.if_proven[c], control.get(c.name))
        )
        names = {check.name for check in doubtful} - {check.name for check in excused}
        again = self.examine(prepared, plan.only(names)).outcome if works and names else None
        return replace(
            first, outcome=verdict.settled(outcome, plan.guards, control if works else None, again)
        )

    def repeat_failing_control(
        self, control: Trial, prepared: Prepared, plan: SmokePlan, repeat: int
    ) -> None:
        """On a live cluster, now: later it would take a restart, which can cure the fault."""
        failing = {check.name for check in control.checks if check.verdict == "fail"} - set(_SELF_COMPARING)
        for _ in range(repeat - 1 if failing and not self._smoker.lock.target.is_disposable else 0):
            self.examine(prepared, replace(plan.only(failing), stop_early=True), roll=False)

    def repeated(self, trial: Trial, prepared: Prepared, plan: SmokePlan, repeat: int) -> Trial:
        """One failure and one pass can be luck, so the deciding check runs `repeat` times on each side."""
        deciding = next((check for check in trial.checks if check.effect == trial.effect), None)
        if (
            trial.effect not in ("fixes", "regresses")
            or not deciding
            or deciding.name in _SELF_COMPARING
            or repeat == 1
        ):
            return trial
        plan = replace(plan.only({deciding.name}), stop_early=True)
        theirs, ours = (self._runs[side][deciding.name] for side in (None, prepared.subject))
        failing, passing = (theirs, ours) if trial.effect == "fixes" else (ours, theirs)

        def is_open() -> bool:
            one, other = ([check.verdict == "fail" for check in side[:repeat]] for side in (failing, passing))
            answered = all(check.verdict in ("pass", "fail") for check in (*ours, *theirs))
            return answered and not repeats.hopeless(one, other, repeat)

        for side, runs in ((prepared, ours), (None, theirs)):
            while len(runs) < repeat and is_open():
                self._smoker.progress.note(
                    f"Repeating {deciding.name} on {side.subject.name if side else 'the control'}."
                )
                before, subject = len(runs), side.subject if side else None
                roll = self._smoker.lock.target.is_disposable or self._deployed != subject
                if not (one := side or self._prepared_control(prepared)).timeline.error:
                    self.examine(one, plan, roll=roll)
                if len(runs) == before:
                    return _undecided(
                        trial, deciding, ours, "A repeat could not be run, so the difference may be luck."
                    )
        return _counted(trial, deciding, ours, theirs[: max(repeat, len(ours))], repeat)

    @property
    def _control(self) -> Mapping[str, CheckResult]:
        """Its latest answer to each check."""
        return {name: runs[-1] for name, runs in self._runs[None].items() if runs}

    def _compared_roll(self, prepared: Prepared, plan: SmokePlan, first: Examined) -> Examined:
        if (works := self._control_works(prepared, plan.only(()))) is None:
            return first
        if not works:
            return verdict.blamed(first, proven=False, why=verdict.CONTROL_BROKEN)
        again = self.examine(prepared, plan.only(()))
        proven = verdict.in_doubt(again) or isinstance(again.timeline.error, Untestable)
        return verdict.blamed(first, proven=proven, why=verdict.TWICE if proven else verdict.ONCE)

    def _control_works(self, candidate: Prepared, plan: SmokePlan) -> bool | None:
        """Here and now. None when the commit does not build without a candidate."""
        self._smoker.progress.note(
            f"Trying the control, to see whether {candidate.subject.name} is to blame."
        )
        control = self._prepared_control(candidate)
        if control.timeline.error:
            return False if isinstance(control.timeline.error, RigError) else None
        return verdict.works(self.examine(control, replace(plan, stop_early=False)))

    def _prepared_control(self, candidate: Prepared) -> Prepared:
        if not self._builds_control:
            # With the commit's source, so that it leaves out no step that the candidate runs.
            source = self._builder.sources.apply(Subject(CONTROL, candidate.subject.commit))
            return Prepared(Subject(CONTROL, None), change=source)
        with_builder = bool(candidate.artifacts and BUILDER in candidate.artifacts.images)
        builder = replace(self._builder, always=(BUILDER,) * with_builder)
        return prepare(builder, Subject(CONTROL, candidate.subject.commit))


def _counted(
    trial: Trial, deciding: CheckResult, ours: list[CheckResult], theirs: list[CheckResult], repeat: int
) -> Trial:
    mine, others = ([check.verdict == "fail" for check in side[:repeat]] for side in (ours, theirs))
    failing, passing = (others, mine) if trial.effect == "fixes" else (mine, others)
    answered = all(check.verdict in ("pass", "fail") for check in (*ours, *theirs))
    if answered and len(failing) == repeat and repeats.decided(failing, passing):
        return _with_counts(trial, deciding, replace(deciding, runs=len(mine), failures=sum(mine)))
    why = (
        f"The runs of {deciding.name} disagree, so the difference may be luck: it failed {sum(others)} of "
        f"{len(others)} on the control, and {sum(mine)} of {len(mine)} with this patch."
    )
    if not answered:
        why = f"A repeat of {deciding.name} ended in an error, so the difference may be luck."
    elif not any(passing):
        why += f" --repeat {max(repeats.enough(failing), repeat + 1)} would decide."
    return _undecided(trial, deciding, ours, why)


def _undecided(trial: Trial, deciding: CheckResult, ours: list[CheckResult], why: str) -> Trial:
    """A failure that was seen is never erased by a pass, before or after it."""
    failed = [check for check in ours if check.verdict == "fail"]
    shown = replace(deciding, effect=None, runs=len(ours), failures=len(failed))
    trial = replace(trial, effect=None, warnings=(*trial.warnings, why))
    if failed and trial.verdict == "pass":
        # Calls that fail once, between passes, may as well be the cluster's doing.
        found: Verdict = "error" if is_doubtful(failed[0]) else "fail"
        shown = replace(
            shown,
            verdict=found,
            reason=failed[0].reason,
            symptom=failed[0].symptom if found == "fail" else None,
        )
        trial = replace(
            trial, verdict=found, reason=f"It passed, but not when it was run again. {failed[0].reason}"
        )
    return _with_counts(trial, deciding, shown)


def _with_counts(trial: Trial, deciding: CheckResult, shown: CheckResult) -> Trial:
    return replace(trial, checks=tuple(shown if check is deciding else check for check in trial.checks))
