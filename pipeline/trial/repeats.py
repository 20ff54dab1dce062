"""Whether a difference between a candidate and the control is more than luck. Pure."""

import math
from collections.abc import Sequence

USUAL, MOST = 3, 50
# Where runs disagree, how seldom luck alone may put every failure on one side.
_CHANCE = 0.005


def decided(failing: Sequence[bool], passing: Sequence[bool]) -> bool:
    """Each is one side's runs, True for a failure. One side must never fail, and the other always or often."""
    if any(passing) or len(failing) != len(passing):
        return False
    return all(failing) or _chance(len(failing), sum(failing)) <= _CHANCE


def hopeless(failing: Sequence[bool], passing: Sequence[bool], repeat: int) -> bool:
    """Whether no further run, up to `repeat` on each side, could decide."""
    rest = [repeat - len(side) for side in (failing, passing)]
    return not decided([*failing, *[True] * rest[0]], [*passing, *[False] * rest[1]])


def enough(failing: Sequence[bool]) -> int:
    """The --repeat that would decide, if the fault goes on showing as often as it has."""
    rate = sum(failing) / len(failing)
    return next((runs for runs in range(USUAL + 1, MOST) if _chance(runs, int(runs * rate)) <= _CHANCE), MOST)


def _chance(runs: int, failures: int) -> float:
    """Fisher's exact test."""
    return math.comb(runs, failures) / math.comb(2 * runs, failures)
