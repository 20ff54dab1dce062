"""Putting the rule to each step of each check: what to run next, or what the checks come to."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipeline.model import Effect, Verdict
from pipeline.verdict.ledger import CheckHistory, Ledger, Side, StepKey
from pipeline.verdict.rule import Ruling, Terms, rule
from pipeline.verdict.run import START, Break, CheckRun

# A check's own comparison. It gets a run of the candidate's and the control's runs, and marks the steps.
Comparison = Callable[[CheckRun, Sequence[CheckRun]], CheckRun]


@dataclass(frozen=True)
class AgendaItem:
    check: str
    terms: Terms
    waits: bool = False
    """It runs only when the checks before it have passed."""
    comparison: Comparison | None = None
    paired: bool = False
    """Each of its runs brings the control's along."""


@dataclass(frozen=True)
class Extent:
    """How far a check is to run. It stops at the first break that is not in `past`."""

    past: frozenset[str] = frozenset()
    last: str | None = None
    """With this, it goes past every break, and stops after this step."""


@dataclass(frozen=True)
class RunRequest:
    """Start this side afresh, and run these checks in order."""

    side: Side
    checks: Mapping[str, Extent]
    aim: StepKey | None = None
    """The step of the last check that is in question. None for the checks' first runs."""


@dataclass(frozen=True)
class Decision:
    """What one check comes to."""

    check: str
    history: CheckHistory
    rulings: Mapping[StepKey, Ruling] = field(default_factory=dict)
    confirmed: bool = True
    """False for a check that was not looked into, because another had decided the trial."""

    @property
    def deciding(self) -> StepKey | None:
        """The step that gives the check its verdict and its effect."""
        keys = [
            key
            for key, one in self.rulings.items()
            if one.answer in ("fail", "error") or one.effect == "fixes"
        ]
        return min(keys, key=lambda key: self.rulings[key].effect != "regresses", default=None)

    @property
    def deciding_break(self) -> Break | None:
        breaks = self.history.standing(self.deciding).ours.breaks if self.deciding else ()
        return min(breaks, key=lambda one: one.certainty != "certain", default=None)

    @property
    def verdict(self) -> Verdict:
        answer = self.rulings[self.deciding].answer if self.deciding else "pass"
        if answer == "fail":
            return "fail" if self.deciding_break and self.deciding_break.symptom else "untestable"
        finished = any(run.finished for run in self.history.runs("candidate"))
        return "pass" if answer == "pass" and finished else "error"

    @property
    def effect(self) -> Effect | None:
        if self.verdict not in ("pass", "fail"):
            return None
        if self.deciding:
            return self.rulings[self.deciding].effect
        compared = any(run.finished and run.summary for run in self.history.runs("control"))
        if not self.rulings:
            return "unchanged" if compared and not self.history.broken("control") else None
        return "unchanged" if all(one.effect for one in self.rulings.values()) else None

    @property
    def past(self) -> frozenset[str]:
        return frozenset(key.step for key in self.rulings)


def next_move(agenda: Sequence[AgendaItem], ledger: Ledger) -> RunRequest | list[Decision]:
    """Failures are looked into first. Only a candidate that passes everything is repeated to show a fix."""
    decisions: list[Decision] = []
    for at, item in enumerate(agenda):
        history = _history(item, ledger)
        if not history.runs("candidate"):
            if item.waits and any(one.verdict != "pass" for one in decisions):
                break
            rest = (one for one in agenda[at:] if not ledger.history(one.check).runs("candidate"))
            return RunRequest("candidate", {one.check: Extent(_known(one, ledger)) for one in rest})
        move = _decide(
            item,
            Decision(item.check, history),
            [*history.broken("candidate"), *history.undecided()],
            decisions,
        )
        if isinstance(move, RunRequest):
            return move
        if move.verdict == "error" and not move.deciding and not history.spoiled:
            # Its breaks so far are excused, and it has yet to get past them.
            return RunRequest("candidate", {item.check: Extent(move.past | _known(item, ledger))})
        decisions.append(move)
        decides_trial = item.check == START or (item.terms.has_control and move.effect != "unchanged")
        if move.verdict != "pass" and decides_trial:
            return [*decisions, *_first_impressions(agenda[at + 1 :], ledger)]
    return _with_fix(agenda, decisions) if all(one.verdict == "pass" for one in decisions) else decisions


def _with_fix(agenda: Sequence[AgendaItem], decisions: list[Decision]) -> RunRequest | list[Decision]:
    found: list[Decision] = []
    for item, decision in zip(agenda, decisions, strict=False):
        history = decision.history
        keys = [
            key
            for key in history.broken("control")
            if key not in decision.rulings and history.standing(key).ours.held
        ]
        move = _decide(item, decision, keys if item.terms.seeks_effect else (), found)
        if isinstance(move, RunRequest):
            return move
        found.append(move)
    return found


def _decide(
    item: AgendaItem, decision: Decision, keys: Sequence[StepKey], earlier: Sequence[Decision]
) -> RunRequest | Decision:
    for key in keys:
        standing = decision.history.standing(key)
        # After a failure that the control has too, a further certain one may still be a regression.
        if decision.deciding and not (decision.effect == "unchanged" and standing.ours.certain):
            break
        answer = rule(standing, item.terms)
        if isinstance(answer, Ruling):
            decision = replace(decision, rulings={**decision.rulings, key: answer})
            continue
        # A break that does not show in a check alone may need the state that the earlier checks left.
        replay, after = (
            standing.ours.broke and standing.ours.held,
            {one.after for one in standing.ours.breaks},
        )
        before = {one.check: Extent(one.past) for one in earlier if replay or one.check in after}
        extent = Extent(last=key.step) if answer == "control" else Extent(decision.past)
        return RunRequest(answer, {**before, item.check: extent}, key)
    return decision


def _first_impressions(agenda: Sequence[AgendaItem], ledger: Ledger) -> Iterator[Decision]:
    for item in agenda:
        if (history := _history(item, ledger)).runs("candidate"):
            rulings = {key: Ruling("fail") for key in history.broken("candidate")[:1]}
            yield Decision(item.check, history, rulings, confirmed=False)


def _history(item: AgendaItem, ledger: Ledger) -> CheckHistory:
    history = ledger.history(item.check)
    if not (compare := item.comparison):
        return history
    theirs = history.runs("control")
    return CheckHistory(
        [
            replace(one, run=compare(one.run, theirs)) if one.side == "candidate" else one
            for one in history.entries
        ]
    )


def _known(item: AgendaItem, ledger: Ledger) -> frozenset[str]:
    """The steps of a guard that the control has broken. A run goes past them, as they may well be excused."""
    return frozenset(key.step for key in ledger.history(item.check).broken("control") if item.terms.guard)
