"""The commits between two ends, and the outcomes of their trials."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

# `unclear` ran but did not answer our question, and may next time; `untestable` will never run.
CommitOutcome = Literal["clean", "faulty", "unclear", "untestable"]


@dataclass(frozen=True)
class Observation:
    commit: str
    outcome: CommitOutcome


@dataclass(frozen=True)
class CommitLine:
    """From the good end to the bad end, whichever is newer. Commits that build alike share a position."""

    groups: tuple[tuple[str, ...], ...]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {commit: position for position, group in enumerate(self.groups) for commit in group}

    @property
    def last(self) -> int:
        return len(self.groups) - 1


@dataclass
class CommitTally:
    """The runs at one position."""

    commit: str
    """The commit that ran last."""
    clean: int = 0
    faulty: int = 0
    unanswered: int = 0
    """How many of the latest runs in a row gave no answer."""
    untestable: bool = False

    @property
    def answers(self) -> int:
        return self.clean + self.faulty

    @property
    def blocked(self) -> bool:
        """Not worth another run. A commit that has answered before gets more patience."""
        if self.answers:
            return self.unanswered >= 3
        return self.untestable or self.unanswered >= 2


def tallied(line: CommitLine, seen: Iterable[Observation]) -> dict[int, CommitTally]:
    tallies: dict[int, CommitTally] = {}
    for run in seen:
        position = line.positions[run.commit]
        tally = tallies.get(position) or tallies.setdefault(position, CommitTally(run.commit))
        tally.commit = run.commit
        tally.clean += run.outcome == "clean"
        tally.faulty += run.outcome == "faulty"
        tally.untestable |= run.outcome == "untestable"
        tally.unanswered = 0 if run.outcome in ("clean", "faulty") else tally.unanswered + 1
    return tallies
