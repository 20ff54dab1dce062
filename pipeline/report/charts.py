"""The geometry of a page's charts. Across is in percent and down in pixels, so text never shrinks."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.model import CheckResult, Invoke, Result, Trial, Verdict, worst
from pipeline.report import wording
from pipeline.text import count

_LANE = 20
_TALLEST = 300
_LABEL_HEIGHT = 14
_LATENCY_HEIGHT = 56
_THINNEST_CALL = 1.0
# A check that passed with more calls than this has nothing to show in them, unless it is reuse.
_FEW_CALLS = 20
# Past this, untried commits in a row become one cell.
_MOST_CELLS = 150


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float
    title: str
    answered: bool


@dataclass(frozen=True)
class Lane:
    y: float
    label: str
    pod: str | None
    start: float
    end: float


@dataclass(frozen=True)
class TimelineChart:
    height: float
    lanes: tuple[Lane, ...]
    calls: tuple[Box, ...]
    ticks: tuple[tuple[float, str], ...]
    caption: str


@dataclass(frozen=True)
class Latency:
    height: float
    bars: tuple[Box, ...]
    slowest: str
    caption: str


@dataclass(frozen=True)
class Samples:
    """One side's calls, each at its time on a scale that both sides share."""

    label: str
    y: float
    dots: tuple[float, ...]
    median: float


@dataclass(frozen=True)
class Comparison:
    height: float
    sides: tuple[Samples, ...]
    ticks: tuple[tuple[float, str], ...]
    caption: str


@dataclass(frozen=True)
class Cell:
    """A commit or a night on a strip; with `folded`, that many untried commits."""

    title: str
    verdict: Verdict | None = None
    role: str = ""
    label: str = ""
    folded: int = 0


def worth_drawing(check: CheckResult) -> bool:
    """Whether its calls get charts of their own."""
    if not (check.invokes and check.counts):
        return False
    return (
        check.name == "reuse"
        or check.verdict != "pass"
        or (len(check.invokes) <= _FEW_CALLS and not check.why)
    )


def comparison(check: CheckResult, trial: Trial, control: Trial | None) -> Comparison | None:
    """Of a candidate's latency check, when the control's trial has times too."""
    if check.name != "latency" or not check.invokes or not control or trial is control:
        return None
    if not (theirs := next((one for one in control.checks if one.name == check.name and one.invokes), None)):
        return None
    times = {
        label: [invoke.seconds for invoke in one.invokes]
        for label, one in (("control", theirs), ("patch", check))
    }
    span = max(*times["control"], *times["patch"], 0.005)
    sides = tuple(
        Samples(
            label,
            (row + 0.5) * _LANE,
            tuple(100 * one / span for one in seconds),
            100 * statistics.median(seconds) / span,
        )
        for row, (label, seconds) in enumerate(times.items())
    )
    caption = "; ".join(
        f"{label}: {count(len(seconds), 'call')}, median {_time(statistics.median(seconds))}"
        for label, seconds in times.items()
    )
    return Comparison(2 * _LANE, sides, ticks(span * 1000, "ms"), caption)


def timeline(invokes: Sequence[Invoke]) -> TimelineChart:
    """One lane for each pod, so that reuse is one line and a leak is a staircase."""
    span = max(*(invoke.at + invoke.seconds for invoke in invokes), 0.001)
    by_lane: dict[tuple[str | None, bool], list[tuple[int, Invoke]]] = defaultdict(list)
    for number, invoke in enumerate(invokes, 1):
        by_lane[invoke.pod or None, bool(invoke.pod) or invoke.answered].append((number, invoke))
    pitch = min(_LANE, _TALLEST / len(by_lane))
    every = math.ceil(_LABEL_HEIGHT / pitch)
    thickness = max(pitch * 0.6, 2)
    lanes, calls = [], []
    for row, ((pod, answered), members) in enumerate(by_lane.items()):
        y = (row + 0.5) * pitch
        boxes = []
        for number, invoke in members:
            width = max(100 * invoke.seconds / span, _THINNEST_CALL)
            x = min(100 * invoke.at / span, 100 - width)
            boxes.append(Box(x, y - thickness / 2, width, thickness, _told(number, invoke), invoke.answered))
        label = _pod_label(pod) if pod else "unknown" if answered else "failed"
        lanes.append(Lane(y, "" if row % every else label, pod, boxes[0].x, boxes[-1].x + boxes[-1].width))
        calls += boxes
    return TimelineChart(pitch * len(lanes), tuple(lanes), tuple(calls), ticks(span), _served(invokes))


def latency(invokes: Sequence[Invoke]) -> Latency:
    slowest = max(invoke.seconds for invoke in invokes)
    slot = min(100 / len(invokes), 10)
    bars = []
    for index, invoke in enumerate(invokes):
        height = max(_LATENCY_HEIGHT * invoke.seconds / max(slowest, 0.001), 2)
        place = (index + 0.1) * slot, _LATENCY_HEIGHT - height, slot * 0.8, height
        bars.append(Box(*place, _told(index + 1, invoke), invoke.answered))
    median = statistics.median(invoke.seconds for invoke in invokes)
    caption = f"first {_time(invokes[0].seconds)}, median {_time(median)}, slowest {_time(slowest)}"
    return Latency(_LATENCY_HEIGHT, tuple(bars), _time(slowest), caption)


def commit_strip(result: Result) -> list[Cell]:
    tried: dict[str | None, list[Verdict]] = defaultdict(list)
    for trial in wording.all_trials(result):
        tried[trial.commit].append(trial.verdict)
    roles = dict.fromkeys(result.suspects, "suspect")
    if result.culprit:
        roles[result.culprit.commit] = "culprit"
    cells: list[Cell] = []
    for commit in result.commits:
        verdicts, role = tried.get(commit.commit, []), roles.get(commit.commit, "")
        if verdicts or role == "culprit" or len(result.commits) <= _MOST_CELLS:
            title = (
                f"{wording.short(commit.commit)} {commit.subject}: {wording.tally(verdicts) or 'not tried'}"
            )
            # A rig error that a retry got past says nothing about the commit.
            answers = [verdict for verdict in verdicts if verdict in ("pass", "fail")] or verdicts
            label = wording.short(commit.commit) if role == "culprit" else ""
            cells.append(Cell(title, worst(answers) if answers else None, role, label))
        else:
            folded = 1 + (cells.pop().folded if cells and cells[-1].folded and cells[-1].role == role else 0)
            cells.append(Cell(f"{count(folded, 'commit')} not tried", role=role, folded=folded))
    return cells


def night_strip(result: Result) -> list[Cell]:
    return [
        Cell(f"{wording.when(night.at)} {wording.short(night.commit)}: {night.verdict}", night.verdict)
        for night in result.history[-_MOST_CELLS:]
    ]


def _pod_label(pod: str) -> str:
    """A pool's pods differ only at the end of their names."""
    return pod if len(pod) <= 7 else f"\u2026{pod[-5:]}"


def _time(seconds: float) -> str:
    return f"{seconds * 1000:.0f}\u00a0ms" if seconds < 0.9995 else f"{seconds:.1f}\u00a0s"


def _told(number: int, invoke: Invoke) -> str:
    where = f" from {invoke.pod}" if invoke.pod else ""
    return f"Call {number}: {invoke.status or 'no reply'}{where} in {_time(invoke.seconds)}"


def _served(invokes: Sequence[Invoke]) -> str:
    parts = [count(len(invokes), "call")]
    if pods := {invoke.pod for invoke in invokes if invoke.pod}:
        parts.append(count(len(pods), "pod"))
    if unknown := sum(invoke.answered and not invoke.pod for invoke in invokes):
        parts.append(f"{unknown} answered without naming a pod")
    if failed := sum(not invoke.answered for invoke in invokes):
        parts.append(f"{failed} failed")
    return ", ".join(parts)


def ticks(span: float, of: str = "s") -> tuple[tuple[float, str], ...]:
    """At most five ticks, as a phone has no room for more."""
    unit = 10 ** math.floor(math.log10(span / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if span / (unit * factor) <= 5)
    return tuple((100 * n * step / span, f"{n * step:g} {of}") for n in range(5) if n * step / span < 0.95)
