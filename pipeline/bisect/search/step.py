"""The search: the runs so far go in, and the next commit to try, or the ending, comes out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from pipeline.bisect.search.belief import Belief, believe
from pipeline.bisect.search.line import CommitLine, CommitTally, Observation, tallied

# A fault that shows in 30% of runs hides from 13 runs, or shows under 3 times in 25, once in 100 searches.
_RUNS_TO_SHOW = 13
_FAULTS_WANTED, _RUNS_FOR_THEM = 3, 25
# A wrong turn costs a few builds, and a build several trials: try it again while the doubt is above this.
_DOUBT = 0.02
# Twice what the rarest fault in the model needs for 99.9%. Past it, the runs contradict the model.
_MOST_RUNS = 90


@dataclass(frozen=True)
class Try:
    commit: str
    why: Literal["bad end", "good end", "split", "repeat", "confirm"]


@dataclass(frozen=True)
class Narrowed:
    """The verdict changes between these positions. Any that lie between them gave no answer."""

    clean: int
    faulty: int
    confidence: float


@dataclass(frozen=True)
class Stopped:
    why: Literal["same build", "bad end passes", "good end fails", "blocked end", "too rare", "unsettled"]
    commit: str


SearchStep = Try | Narrowed | Stopped


def next_step(line: CommitLine, seen: Sequence[Observation], confidence: float) -> SearchStep:
    """Runs of commits that are not on the line are ignored."""
    seen = [run for run in seen if run.commit in line.positions]
    tallies = tallied(line, seen)
    if step := _test_ends(line, tallies):
        return step
    belief = believe(tallies, line.last)
    middle = max(1, belief.quantile(0.5))
    clean, faulty = _testable(tallies, middle - 1, -1), _testable(tallies, middle, +1)
    share = belief.faulty(faulty) - belief.faulty(clean)
    if share >= confidence:
        step = _confirm(line, seen, clean, faulty) or Narrowed(clean, faulty, share)
    else:
        step = _narrow(line, tallies, belief, line.positions[seen[-1].commit])
    if isinstance(step, Try) and sum(run.commit == step.commit for run in seen) >= _MOST_RUNS:
        return Stopped("unsettled", step.commit)
    return step


def likely_range(line: CommitLine, seen: Sequence[Observation], confidence: float) -> tuple[int, int]:
    """Two positions between which the verdict changes, with at least this probability."""
    tallies = tallied(line, (run for run in seen if run.commit in line.positions))
    belief = believe(tallies, line.last)
    tail = (1 - confidence) / 2
    low, high = max(1, belief.quantile(tail)), max(1, belief.quantile(1 - tail))
    # Widened to positions that have answered, as nothing tells the ones between those apart.
    return max(edge for edge in belief.edges if edge < low), min(
        edge for edge in belief.edges if edge >= high
    )


def _test_ends(line: CommitLine, tallies: Mapping[int, CommitTally]) -> SearchStep | None:
    good_end, bad_end = line.groups[0][0], line.groups[-1][-1]
    if line.last == 0:
        return Stopped("same build", bad_end)
    good, bad = tallies.get(0, CommitTally(good_end)), tallies.get(line.last, CommitTally(bad_end))
    for end in (bad, good):
        if end.blocked:
            return Stopped("blocked end", end.commit)
    if not bad.faulty and bad.clean >= _RUNS_TO_SHOW:
        # One look at the other end tells "both pass" from "the ends are swapped".
        return Stopped("bad end passes", bad.commit) if 0 in tallies else Try(good_end, "good end")
    if good.faulty:
        return Stopped("good end fails", good.commit)
    if bad.faulty < _FAULTS_WANTED:
        too_rare = bad.answers >= _RUNS_FOR_THEM
        return Stopped("too rare", bad.commit) if too_rare else Try(bad.commit, "bad end")
    return None if good.clean else Try(good.commit, "good end")


def _testable(tallies: Mapping[int, CommitTally], position: int, direction: int) -> int:
    """The nearest position in that direction that is not blocked. Neither end is blocked at this point."""
    while position in tallies and tallies[position].blocked:
        position += direction
    return position


def _narrow(line: CommitLine, tallies: Mapping[int, CommitTally], belief: Belief, deployed: int) -> Try:
    if not tallies[deployed].blocked and _DOUBT < belief.faulty(deployed) < 1 - _DOUBT:
        return Try(tallies[deployed].commit, "repeat")
    # Away from the middle, a split is only worth it to get clear of commits that do not build.
    parts = 16 if any(tally.blocked for tally in tallies.values()) else 2
    marks = {belief.quantile(part / parts) for part in range(1, parts)}
    choices = {_testable(tallies, max(0, mark - 1), -1) for mark in marks}
    choices |= {_testable(tallies, mark, +1) for mark in marks}

    def worth(position: int) -> float:
        share = belief.faulty(position)
        return share * (1 - share) * _chance_to_answer(tallies, position)

    best = max(sorted(choices), key=worth)
    if best in tallies:
        return Try(tallies[best].commit, "repeat")
    return Try(line.groups[best][0], "split")


def _chance_to_answer(tallies: Mapping[int, CommitTally], position: int) -> float:
    """Broken commits come in runs, so the chance grows with the distance from a blocked neighbour."""
    if position in tallies:
        return 1.0
    neighbours = max(p for p in tallies if p < position), min(p for p in tallies if p > position)
    return math.prod(1 - 1 / (1 + abs(p - position)) for p in neighbours if tallies[p].blocked)


def _confirm(line: CommitLine, seen: Sequence[Observation], clean: int, faulty: int) -> Try | None:
    """The two commits themselves must show it again, each rolled afresh after both sides were known."""
    wanted = {
        clean: Observation(line.groups[clean][-1], "clean"),
        faulty: Observation(line.groups[faulty][0], "faulty"),
    }
    unknown, again = dict(wanted), list[Observation]()
    for position, group in groupby(seen, lambda run: line.positions[run.commit]):
        visit = list(group)
        if not unknown:
            again += visit
        elif position in unknown and any(run.outcome == wanted[position].outcome for run in visit):
            del unknown[position]
    if unknown:
        return Try(unknown[min(unknown)].commit, "split")
    deployed = line.positions[seen[-1].commit]
    owed = [position for position, run in wanted.items() if run not in again]
    # Stay on a commit whose second visit has begun; otherwise start with the one that needs a roll anyway.
    owed.sort(key=lambda position: (position == deployed) != bool(again))
    return Try(wanted[owed[0]].commit, "confirm") if owed else None
