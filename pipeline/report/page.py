"""A result as one web page that needs no script and no network."""

import shlex
from pathlib import Path
from typing import Any

import jinja2

from pipeline.model import Result, Trial
from pipeline.report import behaviour, charts, checks, extent, sections, upgrade, wording
from pipeline.report.attachments import Attachments
from pipeline.report.outline import coverage, verdicts
from pipeline.text import count, printable

_MOST_UNFOLDED = 8
_MOST_UNFOLDED_ENTRIES = 6
_MOST_CHARTED_CALLS = 10_000


def to_page(result: Result, folder: Path | None) -> str:
    trials = wording.all_trials(result)
    page = (
        _environment()
        .get_template("page.html")
        .render(
            result=result,
            trials=trials,
            # A column for each check would push the reason out of sight.
            verdicts=list(verdicts(result, check_columns=False)),
            coverage=list(coverage(result)),
            most_entries=_MOST_UNFOLDED_ENTRIES,
            unfolded=[_unfolded(trial, result) for trial in trials],
            charted=_charted(trials),
            settings=[(name, wording.as_text(value)) for name, value in result.settings.items()],
            command=shlex.join(result.command),
            attachments=Attachments(folder),
            behaviour=behaviour,
            charts=charts,
            checks=checks,
            count=count,
            extent=extent,
            extent_known=any(map(extent.is_known, trials)),
            sections=sections,
            upgrade=upgrade,
            wording=wording,
        )
    )
    # As ASCII it is right whatever a terminal or a mail program takes its encoding to be.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _unfolded(trial: Trial, result: Result) -> bool:
    if result.culprit:
        return trial.commit in (result.culprit.commit, result.culprit.parent)
    return len(result.trials) <= _MOST_UNFOLDED


def _charted(trials: tuple[Trial, ...]) -> int:
    """How many trials, from the first, get charts."""
    calls = 0
    for index, trial in enumerate(trials):
        calls += sum(
            len(check.invokes)
            for check in trial.checks
            if charts.worth_drawing(check) or check.name == "latency"
        )
        if calls > _MOST_CHARTED_CALLS:
            return index
    return len(trials)


def _shown(value: Any) -> Any:
    """Every value passes here before it is escaped. What a macro returns has been through already."""
    if isinstance(value, float):
        return f"{value:.2f}"
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return printable(value.replace("\r\n", "\n"))
    return value


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment
