"""What a contestant did, and how the figures are shown."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Lap:
    """One contestant's go at a list of patches."""

    seconds: float
    verdicts: tuple[str, ...]
    stages: tuple[dict[str, float], ...]
    """Seconds in each stage, for each patch."""
    megabytes: float = 0.0
    """The driver's peak memory."""
    errors: tuple[str, ...] = ()
    """The reason of each trial that got no verdict."""


@dataclass(frozen=True)
class Table:
    title: str
    headers: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


def spread(values: Sequence[float], digits: int = 1) -> str:
    """The median, then the least and the most."""
    if not values:
        return "-"
    middle = f"{statistics.median(values):.{digits}f}"
    return middle if len(values) == 1 else f"{middle} ({min(values):.{digits}f}-{max(values):.{digits}f})"
