"""How probable each position is as the first faulty one, by Bayes' rule.

From that position on, a run shows the fault at one unknown rate; before it, at a stray rate that is
mostly zero. Both rates are summed out. Runs are taken to be independent.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from pipeline.bisect.search.line import CommitTally

# (rate, prior). The rates go below the 30% that we promise to handle, which keeps the claim cautious there.
_FAULT_RATES = ((1.0, 0.46), *((percent / 100, 0.06) for percent in range(15, 100, 10)))
_STRAY_RATES = ((0.0, 0.9), (0.01, 0.07), (0.05, 0.03))
# The prior that the user is wrong about the good end.
_GOOD_END_FAULTY = 0.2


@dataclass(frozen=True)
class Belief:
    """Where the fault probably begins. It is linear between tested positions, so only those are stored."""

    edges: tuple[int, ...]
    below: tuple[float, ...]

    def faulty(self, position: int) -> float:
        """The probability that `position` has the fault: that the first faulty one is no later."""
        index = bisect_left(self.edges, position)
        if self.edges[index] == position:
            return self.below[index]
        start, end = self.edges[index - 1 : index + 1]
        low, high = self.below[index - 1 : index + 1]
        return low + (high - low) * (position - start) / (end - start)

    def quantile(self, share: float) -> int:
        """The first position that is faulty with at least this probability."""
        index = min(bisect_left(self.below, share), len(self.edges) - 1)
        if index == 0:
            return 0
        start, end = self.edges[index - 1 : index + 1]
        low, high = self.below[index - 1 : index + 1]
        return min(end, start + math.ceil((share - low) / (high - low) * (end - start)))


def believe(tallies: Mapping[int, CommitTally], last: int) -> Belief:
    edges = sorted({0, last, *(position for position, tally in tallies.items() if tally.answers)})
    all_faulty = sum(tally.faulty for tally in tallies.values())
    all_clean = sum(tally.clean for tally in tallies.values())
    faulty = clean = previous = 0
    weights = []
    for edge in edges:
        prior = (1 - _GOOD_END_FAULTY) * (edge - previous) / last if edge else _GOOD_END_FAULTY
        weights.append(
            math.log(prior)
            + _log_likelihood(faulty, clean, stray=True)
            + _log_likelihood(all_faulty - faulty, all_clean - clean, stray=False)
        )
        if tally := tallies.get(edge):
            faulty, clean = faulty + tally.faulty, clean + tally.clean
        previous = edge
    top = max(weights)
    sums = list(accumulate(math.exp(weight - top) for weight in weights))
    return Belief(tuple(edges), tuple(part / sums[-1] for part in sums))


@lru_cache(maxsize=65536)
def _log_likelihood(faulty: int, clean: int, *, stray: bool) -> float:
    terms = [
        math.log(prior) + (faulty and faulty * math.log(rate)) + (clean and clean * math.log1p(-rate))
        for rate, prior in (_STRAY_RATES if stray else _FAULT_RATES)
        if not (faulty and rate == 0) and not (clean and rate == 1)
    ]
    top = max(terms)
    return top + math.log(sum(math.exp(term - top) for term in terms))
