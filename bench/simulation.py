"""Seeded histories with a known culprit, to check the confidence that the search claims."""

import math
import random
from dataclasses import dataclass

from pipeline.bisect.search.line import CommitLine, CommitOutcome, Observation
from pipeline.bisect.search.step import Narrowed, Try, next_step

MOST_COMMITS = 10_000


@dataclass(frozen=True)
class Scenario:
    """Each history draws its own fault rate and untestable share from these ranges."""

    name: str
    rates: tuple[float, float]
    untestable: float = 0.0
    stray: float = 0.0
    at_start: bool = False
    """The fault is decided when Fission starts, and not in each smoke."""


SCENARIOS = (
    Scenario("Steady fault", (1, 1)),
    Scenario("Steady, up to 20% untestable", (1, 1), 0.2),
    Scenario("Shows in 30% to 100%, up to 20% untestable", (0.3, 1), 0.2),
    Scenario("Shows in 30%, up to 20% untestable", (0.3, 0.3), 0.2),
    Scenario("Shows in 30% to 100%; good commits fail 2%", (0.3, 1), stray=0.02),
    Scenario("Decided at start-up, in 30% to 100% of starts", (0.3, 1), at_start=True),
)


@dataclass(frozen=True)
class History:
    """Commit 0 is the good end, and `size` the bad end."""

    size: int
    culprit: int
    rate: float
    stray: float = 0.0
    untestable: frozenset[int] = frozenset()
    seed: str = ""
    at_start: bool = False

    def run(self, commit: int, dice: random.Random) -> CommitOutcome:
        if commit in self.untestable:
            return "untestable"
        return "faulty" if dice.random() < (self.rate if commit >= self.culprit else self.stray) else "clean"


@dataclass(frozen=True)
class Answer:
    suspects: frozenset[int]
    """One culprit, a range, or none when the search gave up."""
    builds: int
    runs: int
    confidence: float | None = None


def draw(scenario: Scenario, number: int) -> History:
    """Sizes are spread evenly over the orders of magnitude. Untestable commits come in runs of 1 to 8."""
    seed = f"{scenario.name} {number}"
    dice = random.Random(seed)
    size = round(MOST_COMMITS ** dice.random())
    wanted = int(dice.uniform(0, scenario.untestable) * size)
    untestable: set[int] = set()
    while len(untestable) < wanted:
        start = dice.randrange(1, size)
        length = min(dice.choice((1, 1, 1, 2, 4, 8)), wanted - len(untestable))
        untestable.update(range(start, min(start + length, size)))
    rate = dice.uniform(*scenario.rates)
    return History(
        size, dice.randint(1, size), rate, scenario.stray, frozenset(untestable), seed, scenario.at_start
    )


def search(history: History, confidence: float = 0.95, *, fresh_starts: bool = True) -> Answer:
    """Without `fresh_starts`, a commit that is deployed is smoked again as it runs, which the pipeline never does."""
    dice = random.Random(f"search {history.seed}")
    line = CommitLine(tuple((str(commit),) for commit in range(history.size + 1)))
    seen: list[Observation] = []
    while isinstance(step := next_step(line, seen, confidence), Try):
        same_start = not fresh_starts and bool(seen) and seen[-1].commit == step.commit
        seen.append(
            seen[-1]
            if same_start and history.at_start
            else Observation(step.commit, history.run(int(step.commit), dice))
        )
    builds = len({run.commit for run in seen})
    if isinstance(step, Narrowed):
        return Answer(frozenset(range(step.clean + 1, step.faulty + 1)), builds, len(seen), step.confidence)
    return Answer(frozenset(), builds, len(seen))


def build_limit(size: int) -> int:
    """What a steady fault with nothing untestable may cost, ends included."""
    return math.ceil(math.log2(size)) + 4
