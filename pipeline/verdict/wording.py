"""The decisions as a result holds them: a row for each check, and the trial's verdict, effect and reason."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pipeline.model import CheckResult, Effect, Verdict, worst
from pipeline.verdict.decision import Decision
from pipeline.verdict.ledger import Standing
from pipeline.verdict.run import START, WHOLE, CheckRun

CONTROL_BROKEN = "The control does not work here either."
CONTROL_NO_BETTER = "The control does not pass this check either, so the patch cannot be blamed."
_STEPS_SHOWN = 6


@dataclass(frozen=True)
class Conclusion:
    verdict: Verdict
    reason: str
    effect: Effect | None = None
    checks: tuple[CheckResult, ...] = ()
    warnings: tuple[str, ...] = ()
    untried: tuple[str, ...] = ()
    runs: tuple[CheckRun, ...] = ()
    """The run that each check's row shows."""
    deciding: CheckRun | None = None
    started: bool = True


def conclude(
    decisions: Sequence[Decision], names: Mapping[str, str], whys: Mapping[str, str | None]
) -> Conclusion:
    """`names` has the checks that get a row, and `whys` says why `auto` chose them."""
    rows = [(one, _row(one, names.get(one.check, one.check), whys.get(one.check))) for one in decisions]
    shown = [(one, row) for one, row in rows if one.check in names and row.reason]
    counting = [
        (one, row)
        for one, row in rows
        if one.confirmed and row.reason and (one.check in names or one.verdict != "pass")
    ]
    verdict = worst(one.verdict for one, _ in counting) if counting else "untestable"
    deciders = [(one, row) for one, row in counting if one.verdict == verdict]
    decisive = "fixes" if verdict == "pass" else "regresses"
    deciders.sort(key=lambda pair: (pair[0].effect != decisive or verdict == "pass", not pair[1].counts))
    reason, run = "No check had anything to test.", None
    if deciders:
        decision, row = deciders[0]
        several = sum(other.name == row.name for _, other in shown) > 1
        reason, run = f"{row.function}: {row.reason}" if several else row.reason, _shown_run(decision)
    effects = [one.effect for one, _ in deciders if verdict == "fail" or one.effect or one.rulings]
    effect: Effect | None = None
    if verdict in ("pass", "fail"):
        effect = "regresses" if "regresses" in effects else "fixes" if "fixes" in effects else None
        effect = effect or (None if None in effects else "unchanged")
    return Conclusion(
        verdict,
        reason,
        effect,
        tuple(row for _, row in shown),
        tuple(said for one, row in rows for said in _warnings(one, row.name)),
        tuple(
            f"{row.name}: {gap}" for one, row in rows if one.verdict == "pass" for gap in _grouped(_gaps(one))
        ),
        tuple(_shown_run(one) for one in decisions),
        run,
        all(one.verdict == "pass" for one in decisions if one.check == START),
    )


def _shown_run(decision: Decision) -> CheckRun:
    runs, broke = decision.history.runs("candidate"), decision.deciding_break
    if broke:
        return next(run for run in runs if broke in run.broke)
    if decision.verdict == "error":
        return runs[-1]
    return min(runs, key=lambda run: (not run.finished, len(run.broke) + len(run.undecided)))


def _row(decision: Decision, name: str, why: str | None) -> CheckResult:
    run, verdict, broke = _shown_run(decision), decision.verdict, decision.deciding_break
    standing = decision.history.standing(decision.deciding) if decision.deciding else None
    excused = [key for key, one in decision.rulings.items() if one.answer == "excused" and verdict == "pass"]
    if broke and standing:
        reason = f"{broke.reason} {_grounds(decision, standing)}".strip()
    elif excused:
        broke, verdict = decision.history.standing(excused[0]).ours.breaks[0], "fail"
        reason = f"{broke.reason} {run.summary}".strip()
    else:
        reason = (decision.history.spoiled if verdict == "error" else run.summary) or ""
    repeated = standing.ours if standing and standing.ours.runs > 1 else None
    return CheckResult(
        name,
        verdict,
        reason,
        broke.symptom if broke and verdict == "fail" else None,
        run.saw.function,
        run.saw.pods_before,
        run.saw.pods,
        run.saw.cold_starts,
        run.saw.invokes,
        decision.effect,
        not excused,
        why,
        repeated.runs if repeated else None,
        repeated.broke if repeated else None,
        tuple(_grouped({**run.absent, **_gaps(decision)})),
    )


def _grounds(decision: Decision, step: Standing) -> str:
    """What the other runs showed, where the break alone does not explain the verdict."""
    ours = step.ours
    if not decision.confirmed:
        return "This was not looked into, as another check had decided the trial."
    if decision.verdict != "error":
        happened = "twice" if ours.broke == 2 else f"{ours.broke} times"
        witnessed = not ours.plain and step.between.runs
        return f"That happened {happened}, and the control worked in between." if witnessed else ""
    if spoiled := decision.history.spoiled:
        return f"That could not be confirmed. {spoiled}"
    if ours.down and step.since.down:
        return CONTROL_BROKEN
    if step.since.doubtful:
        return CONTROL_NO_BETTER
    if ours.runs == 1:
        return "The cluster may be at fault."
    if ours.broke == 1:
        return "That did not happen again, so the cluster may be at fault."
    return f"The runs disagree: {_counts(step)}. A higher --repeat may decide."


def _warnings(decision: Decision, name: str) -> Iterator[str]:
    yield from _shown_run(decision).saw.warnings
    for key, ruling in decision.rulings.items():
        step = decision.history.standing(key)
        if ruling.answer == "excused":
            what = name if key.step == WHOLE else f"One step of {name}"
            yield f"{what} does not pass on the control either, so it does not count. {step.ours.breaks[0].reason}"
        elif ruling.answer == "pass" and step.ours.broke:
            yield f"A failure of {name} was taken for luck: {_counts(step)}. {step.ours.breaks[0].reason}"
        elif ruling.answer in ("pass", "fail") and not ruling.effect:
            if step.halted:
                yield f"A repeat of {name} ended in an error, so the difference may be luck."
            elif (step.ours.held and step.ours.broke) or (step.theirs.held and step.theirs.broke):
                yield f"The runs of {name} disagree, so the difference may be luck: {_counts(step)}."


def _counts(step: Standing) -> str:
    ours = f"{step.ours.broke} of {step.ours.runs} with this patch"
    theirs = f"{step.theirs.broke} of {step.theirs.runs} on the control, and " if step.theirs.runs else ""
    return f"it failed {theirs}{ours}"


def _gaps(decision: Decision) -> dict[str, str]:
    """The steps that no run of the candidate's answered, each with the reason."""
    runs = decision.history.runs("candidate")
    answered = {step for run in runs for step in (*run.held, *(one.step for one in run.broke))}
    gaps = {
        step: why
        for run in runs
        for step, why in {**run.blocked, **run.undecided}.items()
        if step not in answered
    }
    for key, ruling in decision.rulings.items():
        if ruling.answer == "untried" and (breaks := decision.history.standing(key).ours.breaks):
            gaps[key.step] = breaks[0].reason
    return gaps


def _grouped(steps: Mapping[str, str]) -> Iterator[str]:
    by_reason = defaultdict[str, list[str]](list)
    for step, why in steps.items():
        by_reason[why].append(step)
    for why, some in by_reason.items():
        more = f" and {len(some) - _STEPS_SHOWN} more" if len(some) > _STEPS_SHOWN else ""
        yield why if some == [WHOLE] else f"{', '.join(some[:_STEPS_SHOWN])}{more}. {why}"
