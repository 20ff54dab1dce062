"""What a rehearsed upgrade showed: in words, and as the geometry of its chart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipeline.model import Invoke, Trial, Upgrade
from pipeline.report.blocks import Block, Bullets, FactList, Heading, Item, Table
from pipeline.report.charts import Box, ticks

_LANE = 36
_THINNEST = 0.35


@dataclass(frozen=True)
class UpgradeLane:
    y: float
    label: str
    boxes: tuple[Box, ...]
    is_restart: bool


@dataclass(frozen=True)
class UpgradeChart:
    height: float
    lanes: tuple[UpgradeLane, ...]
    ticks: tuple[tuple[float, str], ...]
    ended: float
    """Where Helm had finished, and every new pod was ready."""


def told(trials: Sequence[Trial]) -> Iterator[Block]:
    for trial in trials:
        if trial.upgrade:
            yield from of_trial(trial.name, trial.upgrade)


def of_trial(name: str, seen: Upgrade) -> Iterator[Block]:
    yield Heading(f"The upgrade to {name}")
    rows = tuple(
        (one.name, str(len(one.calls)), str(one.lost), f"{one.longest_gap:g} s", _how(one.calls))
        for one in seen.series
    )
    yield Table(("Calls to", "Made", "Lost", "Longest gap", "How they were lost"), rows)
    facts = [("It took", f"{seen.seconds:.0f} s, until every new pod was ready.")]
    if seen.restarts:
        facts.append(("Restarted", ", ".join(one.component for one in seen.restarts) + "."))
    if seen.baseline_lost is not None:
        lost = f"{seen.baseline_lost} lost, with a gap of {seen.baseline_gap:g} s"
        facts.append(("For comparison", f"{lost}, when the old version is upgraded to itself."))
    if seen.rolls_back is not None:
        facts.append(("Rollback", "It works." if seen.rolls_back else f"It fails. {seen.rollback_trouble}"))
    yield FactList(tuple(facts))
    if seen.survivors:
        yield Heading("After the upgrade")
        yield Bullets(
            tuple(Item(f"{one.what}: {'yes' if one.survived else 'no'}.") for one in seen.survivors)
        )


def _how(calls: Sequence[Invoke]) -> str:
    ways = (
        f"HTTP {one.status}" if one.status else _kind(one.error or "") for one in calls if not one.answered
    )
    return ", ".join(dict.fromkeys(ways))


def _kind(error: str) -> str:
    if "Timeout" in error or "deadline" in error:
        return "no reply in time"
    return "connection closed" if error.endswith("EOF") else error.rpartition(": ")[2]


def chart(seen: Upgrade) -> UpgradeChart:
    span = max(seen.watched, seen.seconds, 1)

    def box(lane: int, start: float, seconds: float, title: str, *, answered: bool) -> Box:
        width = max(100 * seconds / span, _THINNEST)
        x = min(100 * start / span, 100 - _THINNEST)
        return Box(x, lane * _LANE + 16, min(width, 100 - x), 13, title, answered)

    lanes = list[UpgradeLane]()
    for one in seen.series:
        calls = tuple(
            box(
                len(lanes),
                call.at,
                call.seconds,
                f"{call.at:.1f} s: {call.status or call.error}",
                answered=call.answered,
            )
            for call in one.calls
        )
        lanes.append(UpgradeLane(len(lanes) * _LANE + 11, f"Calls to {one.name}", calls, is_restart=False))
    for restart in seen.restarts:
        until, title = (
            restart.ready or span,
            "never ready" if restart.ready is None else f"ready at {restart.ready:g} s",
        )
        mark = box(len(lanes), restart.at, until - restart.at, title, answered=restart.ready is not None)
        lanes.append(
            UpgradeLane(
                len(lanes) * _LANE + 11, f"The new {restart.component} starts", (mark,), is_restart=True
            )
        )
    return UpgradeChart(len(lanes) * _LANE, tuple(lanes), ticks(span), 100 * seen.seconds / span)
