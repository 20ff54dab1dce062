"""Whether one set of calls is slower than another. Pure."""

import math
from collections.abc import Sequence
from statistics import NormalDist, median
from typing import Literal

# Half of the 50 ms that must be caught, and several times a warm call.
TOLERANCE = 0.025
_SIGNIFICANCE = 0.001


def compare(
    control: Sequence[float], ours: Sequence[float]
) -> tuple[Literal["slower", "same", "unknown"], str]:
    """A one-sided Mann-Whitney test against the control's times plus the tolerance."""
    shifted = [seconds + TOLERANCE for seconds in control]
    wins = sum((one > other) + (one == other) / 2 for one in ours for other in shifted)
    pairs = len(ours) * len(shifted)
    below = NormalDist(pairs / 2, math.sqrt(pairs * (len(ours) + len(shifted) + 1) / 12)).cdf(wins)
    difference = median(one - other for one in ours for other in control)
    medians = f"{milliseconds(ours)} against the control's {milliseconds(control)}"
    figures = f"{medians}, a difference of {difference * 1000:+.0f} ms"
    if 1 - below < _SIGNIFICANCE:
        return "slower", f"Warm calls are slower: {figures}."
    # A busy machine can slow most of the control's calls, but it leaves some quick.
    if below < _SIGNIFICANCE and min(ours) - min(control) <= TOLERANCE:
        return "same", f"Warm calls are no slower: {figures}."
    return "unknown", f"Whether warm calls are slower is unknown, as their times vary too much: {figures}."


def is_quick(times: Sequence[float]) -> bool:
    """Whether they would be the same as a control's that took no time at all."""
    return compare([0.0] * len(times), times)[0] == "same"


def milliseconds(times: Sequence[float]) -> str:
    return f"{median(times) * 1000:.0f} ms"
