"""What changes in behaviour do to a verdict: harm fails, unless it is accepted, and the rest is shown."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pipeline.model import BehaviourChange, CheckResult, Harm, Trial, Upgrade

_HARM: dict[Harm, str] = {
    "lost": "Something that was put in no longer comes out",
    "refused": "Something sound is now refused",
    "admitted": "Something wrong is now let in",
    "broken": "Something no longer works",
    "left": "Something is now left behind",
}


@dataclass(frozen=True)
class Behaviour:
    """What a comparison with the control came to."""

    changes: Sequence[BehaviourChange] = ()
    variations: Sequence[tuple[str, str]] = ()
    """The name of each that ran, with what it is about."""
    untried: Sequence[str] = ()
    upgrade: Upgrade | None = None


def with_behaviour(trial: Trial, found: Behaviour, accepted: Collection[str]) -> Trial:
    """For a trial in which no check has failed."""
    changes = [replace(one, accepted=bool(one.harm) and one.id in accepted) for one in found.changes]
    # A call that failed on the control too is the least telling.
    changes.sort(
        key=lambda one: (not one.harm, one.accepted, one.path == "status" and one.control in range(400, 600))
    )
    rows = [_row(name, about, changes) for name, about in found.variations]
    ids = {one.id for one in changes}
    unused = [f"No change has the accepted id {one}." for one in sorted(accepted) if one not in ids]
    trial = replace(
        trial,
        changes=tuple(changes),
        upgrade=found.upgrade,
        checks=(*trial.checks, *rows),
        untried=(*trial.untried, *found.untried),
        warnings=(*trial.warnings, *unused),
    )
    if harms := [one for one in changes if one.harm and not one.accepted]:
        return replace(trial, verdict="fail", effect="regresses", reason=_harm_reason(harms))
    if trial.verdict != "pass":
        return trial
    # A fix, or a failure that the control has too, is news. That one check held is not.
    news = not rows or trial.effect == "fixes" or not all(one.counts for one in trial.checks)
    return replace(
        trial, reason=f"{trial.reason} {_shown(changes)}" if news else _pass_reason(trial, changes)
    )


def _row(name: str, about: str, changes: Sequence[BehaviourChange]) -> CheckResult:
    own = [one for one in changes if one.check == name]
    if harms := [one for one in own if one.harm and not one.accepted]:
        return CheckResult(name, "fail", _harm_reason(harms), harms[0].harm, effect="regresses")
    return CheckResult(name, "pass", f"{about} {_shown(own)}", effect="unchanged")


def _harm_reason(harms: Sequence[BehaviourChange]) -> str:
    first, more = harms[0], len(harms) - 1
    assert first.harm
    place = f"{first.path} in {first.subject}" if first.path else first.subject
    others = f" {more} more {'changes are' if more > 1 else 'change is'} harm too." if more else ""
    return f"{_HARM[first.harm]}: {place} ({first.where}, {first.id}).{others}"


def _pass_reason(trial: Trial, changes: Sequence[BehaviourChange]) -> str:
    where = f" in {', '.join(trial.deployed)}" if 0 < len(trial.deployed) <= 3 else ""
    return f"Nothing is worse with the change{where}. {_shown(changes)}"


def _shown(changes: Sequence[BehaviourChange]) -> str:
    if not changes:
        return "No behaviour differs from the control's."
    accepted = sum(one.accepted for one in changes)
    harm = f"{accepted} accepted as meant" if accepted else "with no harm"
    return f"Behaviour differs in {len(changes)} {'place' if len(changes) == 1 else 'places'}, {harm}."
