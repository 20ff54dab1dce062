"""Does an upgrade lose clearly more calls than an upgrade of the old version to itself?"""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from pipeline.model import CallSeries, Invoke, Upgrade
from pipeline.text import count
from pipeline.verdict.run import Break, CheckRun

STEP = "calls go on during the upgrade"
SYMPTOM = "downtime"
# Two runs of one upgrade differ by a cold start or by one of the router's retries, so less than this proves nothing.
_SPARE_CALLS, _SPARE_SECONDS = 10, 5
_CLEARLY = 2


def series_of(name: str, calls: Sequence[Invoke], end: float) -> CallSeries:
    answers = [0, *(one.at + one.seconds for one in calls if one.answered), end]
    gap = max(after - before for before, after in itertools.pairwise(answers))
    return CallSeries(name, tuple(calls), sum(not one.answered for one in calls), round(gap, 1))


def told(upgrade: Upgrade) -> str:
    total = count(sum(len(one.calls) for one in upgrade.series), "call")
    return f"{upgrade.lost} of {total} were lost, and the longest gap was {upgrade.longest_gap:g} s"


def compare(run: CheckRun, control: Sequence[CheckRun]) -> CheckRun:
    """Each request is set against its own worst in the control's runs."""
    if not (ours := run.saw.upgrade) or STEP not in run.held:
        return run
    theirs = [one.saw.upgrade for one in control if one.saw.upgrade and STEP in one.held]
    if theirs:
        lost, gap = max(one.lost for one in theirs), max(one.longest_gap for one in theirs)
        run = replace(run, saw=replace(run.saw, upgrade=replace(ours, baseline_lost=lost, baseline_gap=gap)))
    for series in ours.series:
        same = [one for upgrade in theirs for one in upgrade.series if one.name == series.name]
        lost, gap = (
            max((one.lost for one in same), default=0),
            max((one.longest_gap for one in same), default=0),
        )
        if (
            series.lost <= _CLEARLY * lost + _SPARE_CALLS
            and series.longest_gap <= _CLEARLY * gap + _SPARE_SECONDS
        ):
            continue
        said = f"{series.name} lost {count(series.lost, 'call')}, with a gap of {series.longest_gap:g} s"
        run = replace(run, held=run.held - {STEP})
        if not same:
            return replace(run, undecided={STEP: f"{said}, and there is no upgrade to compare that with."})
        reason = f"In the upgrade, {said}. The old version's upgrade to itself lost {lost}, with a gap of {gap:g} s."
        return replace(run, broke=(*run.broke, Break(STEP, reason, SYMPTOM)))
    return run
