"""How many faults the default checks catch, and whether the harmless patches pass."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from bench.faults import Fault, FaultSet
from bench.ours import Ours
from bench.timing import Table
from pipeline.report.blocks import one_line

Trial = Mapping[str, Any]

_FAILED, _CHANGED, _SAME = "failed", "change only", "passed, no change"
_UNCOMPARED = "passed, not compared"
_OUTCOMES = (_FAILED, _CHANGED, _SAME, _UNCOMPARED, "untestable", "error")
_NOT_REACHED: Trial = {"verdict": "error", "reason": "The run ended before it.", "seconds": {}, "checks": []}
_MOST_IN_A_CELL = 100
_SECONDS_FOR_EACH = 1800


def catch(ours: Ours, chosen: FaultSet) -> list[Table]:
    """The run is saved with the user's others, so that a miss can be looked into."""
    result: Mapping[str, Any] = {}
    if tried := (*chosen.harmless, *chosen.faults):
        # Repeats decide an effect, and only verdicts and changes are counted here.
        flags = ("--src", ours.src, "--rev", ours.commit, "--repeat=1", "--format=json")
        patches = (f"--patch={one.file}" for one in tried)
        # The control and the first compile take their time too.
        printed, _ = ours.run("validate", *flags, *patches, seconds=_SECONDS_FOR_EACH * (len(tried) + 2))
        result = json.loads(printed)
    return list(tables(chosen, result))


def tables(chosen: FaultSet, result: Mapping[str, Any]) -> Iterator[Table]:
    finished = dict(zip((*chosen.harmless, *chosen.faults), result.get("trials", ()), strict=False))
    faults, harmless = (
        {one: finished.get(one, _NOT_REACHED) for one in some} for some in (chosen.faults, chosen.harmless)
    )
    if faults:
        yield _each(faults, result["id"])
        yield _totals(faults)
    if chosen.unreverted:
        rows = tuple((_cell(name), one_line(why)) for name, why in chosen.unreverted)
        yield Table("Commits that do not revert cleanly, and are not counted", ("Commit", "Why"), rows)
    if harmless:
        yield _harmless(harmless)
    if doubts := tuple(_doubts(result)):
        yield Table("Do not trust these counts", ("Because", "Reason"), doubts)


def _outcome(trial: Trial) -> str:
    if trial["verdict"] != "pass":
        return _FAILED if trial["verdict"] == "fail" else str(trial["verdict"])
    if trial.get("changes") is None:
        return _UNCOMPARED
    return _CHANGED if trial["changes"] else _SAME


def _each(trials: Mapping[Fault, Trial], run: str) -> Table:
    rows = tuple(
        (_cell(fault.group), _cell(fault.name), _outcome(trial), _changes(trial), _cell(_evidence(trial)))
        for fault, trial in trials.items()
    )
    return Table(f"Each fault, in the run {run}", ("Group", "Fault", "Outcome", "Changes", "Evidence"), rows)


def _changes(trial: Trial) -> str:
    return "-" if trial.get("changes") is None else str(len(trial["changes"]))


def _evidence(trial: Trial) -> str:
    """Whether a change points to the fault is for the reader to judge, so the first is named."""
    if _outcome(trial) == _CHANGED:
        return "{where}: {subject}: {path}".format_map(trial["changes"][0]).removesuffix(": ")
    return str(trial["reason"])


def _totals(trials: Mapping[Fault, Trial]) -> Table:
    def row(title: str, counts: Counter[str]) -> tuple[str, ...]:
        shown = f"{counts[_FAILED] + counts[_CHANGED]} of {counts.total()}"
        return _cell(title), *(str(counts[outcome]) for outcome in _OUTCOMES), shown

    rows = [
        row(group, Counter(_outcome(trial) for fault, trial in trials.items() if fault.group == group))
        for group in dict.fromkeys(fault.group for fault in trials)
    ]
    headers = ("Group", *map(str.capitalize, _OUTCOMES), "Failed or changed")
    return Table("Totals", headers, (*rows, row("all", Counter(map(_outcome, trials.values())))))


def _harmless(trials: Mapping[Fault, Trial]) -> Table:
    rows = (
        (patch.name, _outcome(trial), f"{trial['seconds'].get('smoke', 0):.0f}", str(len(trial["checks"])))
        for patch, trial in trials.items()
    )
    return Table("Harmless patches", ("Component", "Outcome", "Seconds of checks", "Checks"), tuple(rows))


def _doubts(result: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Where the control fails, every fault fails with it."""
    if (control := result.get("control")) and control["verdict"] != "pass":
        yield f"The control's verdict is {control['verdict']}", one_line(control["reason"])
    if result.get("problem"):
        yield "The run met a problem", one_line(result["problem"])


def _cell(text: str) -> str:
    line = one_line(text)
    return line if len(line) <= _MOST_IN_A_CELL else f"{line[: _MOST_IN_A_CELL - 3]}..."
