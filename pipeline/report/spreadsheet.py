"""A result as CSV: a row for each trial, night or cause."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from pipeline.model import Result, Trial
from pipeline.report import behaviour, checks, extent, wording
from pipeline.report.blocks import one_line

Row = Sequence[str | float | None]


def to_csv(rows: Iterable[Row]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([_cell(value) for value in row] for row in rows)
    return out.getvalue()


def _cell(value: str | float | None) -> str | float | None:
    if not isinstance(value, str):
        return value
    text = one_line(value)
    # A spreadsheet runs a cell that starts like a formula, quoted or not.
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def rows_of(result: Result) -> Iterator[Row]:
    if result.kind == "diagnose":
        yield "cause", "function", "candidates", "summary", "next_step", "command"
        if c := result.cause:
            yield c.id, c.function, " ".join(c.candidates), c.summary, c.next_step, c.command
    elif result.kind == "nightly":
        yield "at", "commit", "verdict", "culprit", "subject", "run"
        yield from ((n.at, n.commit, n.verdict, n.culprit, n.subject, n.run) for n in result.history)
    else:
        yield from _trial_rows(result)


def _trial_rows(result: Result) -> Iterator[Row]:
    trials = wording.all_trials(result)
    names = list(dict.fromkeys(check.name for trial in trials for check in trial.checks))
    known = any(map(extent.is_known, trials))
    compared = any(trial.changes is not None for trial in trials)
    yield (
        *("name", "role", "commit", "verdict", "effect", "stage", "pods_before", "pods", "calls", "answered"),
        *("seconds", "reason", "cause", "image", "run_status"),
        *(f"check_{name}" for name in names),
        *(extent.fields(trials[0]) if known else ()),
        *(behaviour.fields(trials[0]) if compared else ()),
    )
    for trial in trials:
        counts: Row = (None,) * 4
        if reuse := wording.reuse_check(trial):
            answered = sum(invoke.answered for invoke in reuse.invokes)
            counts = reuse.pods_before, reuse.pods, len(reuse.invokes), answered
        yield (
            *(trial.name, _role(trial, result), trial.commit, trial.verdict, trial.effect, trial.stage),
            *counts,
            round(sum(trial.seconds.values()), 3),
            *(trial.reason, trial.cause.id if trial.cause else None, trial.image, result.status),
            *(checks.verdict(trial, name) for name in names),
            *(extent.fields(trial).values() if known else ()),
            *(behaviour.fields(trial).values() if compared else ()),
        )


def _role(trial: Trial, result: Result) -> str:
    if trial is result.control:
        return "control"
    if result.culprit and trial.commit == result.culprit.commit:
        return "culprit"
    if trial.commit in result.suspects:
        return "suspect"
    return "candidate" if trial.patch else ""
