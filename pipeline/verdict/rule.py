"""The rule that gives every verdict. docs/verdicts.md says it in words, and bench/README.md has its error rates."""

import math
from dataclasses import dataclass
from typing import Literal

from pipeline.model import Effect
from pipeline.verdict.ledger import Side, Standing, Tally

USUAL_REPEAT, MOST_REPEAT = 3, 50
# Where runs disagree, luck may explain a difference this seldom. The test is made after each run, so it is strict.
_CHANCE = 0.003
# Runs that disagree go on to this many times the number that decides when they agree.
_PATIENCE = 3


@dataclass(frozen=True)
class Terms:
    guard: bool = False
    """It asks only whether the candidate is worse than the control. Any other check counts by itself."""
    has_control: bool = False
    seeks_effect: bool = False
    repeat: int = USUAL_REPEAT


@dataclass(frozen=True)
class Ruling:
    answer: Literal["pass", "fail", "excused", "untried", "error"]
    effect: Effect | None = None


def rule(step: Standing, terms: Terms) -> Side | Ruling:
    """For one step of one check: the side to run next, or the answer."""
    ours, theirs, needed = step.ours, step.theirs, needed_runs(step, terms)
    out_of_runs = step.halted or max(ours.runs, step.since.runs) >= _PATIENCE * needed
    proven = ours.certain and not terms.guard

    # The candidate's samples have decided nothing yet.
    if not ours.broke and not ours.held:
        return Ruling("untried") if out_of_runs or ours.runs >= needed else _behind(ours, theirs)

    # Only the control broke it, which is a fix once luck is ruled out.
    if not ours.broke:
        if _worse(theirs, ours, needed, terms.repeat):
            return Ruling("pass", "fixes")
        if out_of_runs or not (terms.seeks_effect and theirs.broke) or _is_hiccup(theirs, ours, needed):
            return Ruling("pass")
        return "candidate" if ours.runs < max(terms.repeat, theirs.runs) else "control"

    # The candidate broke it. The control must hold in between, or the cluster may have broken meanwhile.
    if _worse(ours, theirs, needed, terms.repeat) and (proven or step.between.held):
        return Ruling("fail", "regresses")
    if ours.down and step.since.down and not proven:
        return Ruling("error")

    # A guard lets off what the control always breaks, and a hiccup.
    if terms.guard:
        if theirs.broke >= needed and step.since.broke and not (theirs.held or theirs.down):
            return Ruling("untried") if theirs.doubtful else Ruling("excused", "unchanged")
        if _is_hiccup(ours, theirs, needed):
            return Ruling("pass")
        return Ruling("error") if out_of_runs else _next_side(step, terms, needed)

    # Any other check fails once the break is known to be real, whatever the control does.
    rig_is_sound = step.between.held or step.between.plain if terms.has_control else not ours.doubtful
    real = proven or (ours.broke + theirs.plain >= needed and (ours.plain or rig_is_sound))
    if real and theirs.broke and (ours.held or not theirs.held):
        return Ruling("fail", "unchanged")
    stays_in_doubt = ours.doubtful and (step.since.doubtful or not terms.has_control)
    if out_of_runs or stays_in_doubt or ours.held >= needed or (real and not terms.seeks_effect):
        return Ruling("fail" if real else "error")
    return _next_side(step, terms, needed)


def needed_runs(step: Standing, terms: Terms) -> int:
    """How many runs must agree. The run that raised the question is extra, since luck may have chosen it."""
    if not terms.has_control:
        return 2 if step.ours.down else 1
    if not terms.guard and (step.ours.certain or step.theirs.certain):
        return terms.repeat
    return terms.repeat + 1


def _worse(one: Tally, other: Tally, needed: int, repeat: int) -> bool:
    """Whether `one` side breaks the step more often than the `other`, beyond luck."""
    if one.broke >= needed and other.held >= repeat and not (one.held or other.broke):
        return True
    # Fisher's exact test.
    mine, breaks = one.held + one.broke, one.broke + other.broke
    total = mine + other.held + other.broke
    ways = sum(math.comb(breaks, n) * math.comb(total - breaks, mine - n) for n in range(one.broke, mine + 1))
    return ways / math.comb(total, mine) <= _CHANCE


def _is_hiccup(one: Tally, other: Tally, needed: int) -> bool:
    return one.held >= needed and one.broke <= other.broke + 1


def _next_side(step: Standing, terms: Terms, needed: int) -> Side:
    """The candidate runs first and last, so that a cluster that breaks or mends meanwhile shows on the control."""
    ours, theirs = step.ours, step.theirs
    if terms.has_control and not step.since.runs and (not ours.plain or (terms.guard and theirs.broke)):
        return "control"
    may_be_hiccup = ours.held and ours.broke == 1 and not theirs.broke
    if not (terms.guard or terms.seeks_effect) or ours.runs < needed - 1 or may_be_hiccup:
        return "candidate"
    return _behind(ours, theirs) if step.since.runs or (ours.certain and not terms.guard) else "control"


def _behind(ours: Tally, theirs: Tally) -> Side:
    return "control" if theirs.runs < ours.runs else "candidate"
