"""How far a verdict reaches: what was deployed, and which changed lines ran."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from pipeline.model import Lines, Trial
from pipeline.report.blocks import Block, Bullets, Heading, Item, Paragraph
from pipeline.report.wording import PARTIAL, first, verdict
from pipeline.text import count

_MOST_IN_A_REMARK = 3
_MOST_COMPONENTS = 20
_MOST_LISTED = 30
_TESTED, _RENDERED = "Tested, not deployed", "Rendered, not installed"
_TRIED = ("Deployed", _TESTED, _RENDERED, "Ran")


def is_known(trial: Trial) -> bool:
    """False for a trial that deployed nothing, and for one saved before these facts were kept."""
    return bool(trial.deployed or trial.not_deployed or trial.lines or trial.untried)


def share(trial: Trial) -> str:
    """`6/9`; empty when there was nothing to count, or no count."""
    return f"{trial.lines.ran}/{trial.lines.changed}" if trial.lines and trial.lines.changed else ""


def remarks(trial: Trial) -> tuple[str, ...]:
    """Short sentences for under a candidate's reason. A bare commit is deployed whole, which needs no word."""
    said = []
    if trial.deployed and (trial.patch or trial.partial):
        said.append(f"Deployed: {', '.join(first(trial.deployed, _MOST_COMPONENTS))}.")
    return (*said, *gaps(trial))


def gaps(trial: Trial) -> list[str]:
    """What went untried, in a few short sentences."""
    said = [
        f"{label}: {', '.join(first(files, _MOST_IN_A_REMARK))}."
        for label, files in _not_deployed(trial).items()
        if files
    ]
    said += (f"Untried: {one}" for one in first(trial.untried, _MOST_IN_A_REMARK))
    lines = trial.lines
    if lines and lines.changed == 1 and not lines.ran:
        said.append("Its one changed line did not run.")
    elif lines and lines.changed and not lines.ran:
        said.append(f"None of its {lines.changed} changed lines ran.")
    elif lines and (idle := lines.idle_packages):
        said.append(f"No changed line ran in {', '.join(first(idle, _MOST_IN_A_REMARK))}.")
    return said


def facts(trial: Trial) -> tuple[tuple[str, str], ...]:
    """The same at length, for a trial's part of the page."""
    lines = trial.lines
    lists = {
        "Deployed": [", ".join(first(trial.deployed, _MOST_COMPONENTS))] if trial.deployed else [],
        **{label: first(files, _MOST_LISTED) for label, files in _not_deployed(trial).items()},
        "Untried": first(trial.untried, _MOST_LISTED),
        "Ran": [_of_changed(lines.ran, lines)] if lines and lines.changed else [],
        "Did not run": _missed_ranges(lines) if lines else [],
    }
    return tuple(("" if at else label, one) for label, items in lists.items() for at, one in enumerate(items))


def tried_and_not(trial: Trial) -> tuple[list[str], list[str]]:
    """Its facts as two lists, for a gate's reviewer."""
    tried, left, label = list[str](), list[str](), ""
    for own, text in facts(trial):
        label = own or label
        (tried if label in _TRIED else left).append(f"{label}: {text}")
    return tried, left


def _not_deployed(trial: Trial) -> dict[str, Sequence[str]]:
    known = {_TESTED: trial.tested, _RENDERED: trial.rendered, "Not tried, and accepted": trial.accepted}
    rest = [path for path in trial.not_deployed if not any(path in files for files in known.values())]
    return {**known, "Not deployed": rest}


def fields(trial: Trial) -> dict[str, str | int | None]:
    """The same for programs: CSV's columns and JUnit's properties."""
    return {
        "partial": "true" if trial.partial else "false",
        "deployed": "; ".join(trial.deployed),
        "not_deployed": "; ".join(trial.not_deployed),
        "lines_changed": trial.lines.changed if trial.lines else None,
        "lines_ran": trial.lines.ran if trial.lines else None,
    }


def caution(trials: Sequence[Trial]) -> Iterator[Block]:
    if any(verdict(trial) == PARTIAL for trial in trials):
        yield Paragraph(
            "A partial pass says nothing of what was not deployed, did not run or was left untried.",
            warning=True,
        )


def missed(trials: Sequence[Trial]) -> Iterator[Block]:
    items = tuple(
        Item(f"{trial.name}: {_of_changed(len(lines.missed), lines)}", tuple(_missed_ranges(lines)))
        for trial in trials
        if (lines := trial.lines) and lines.missed
    )
    if items:
        yield Heading("Changed lines that did not run")
        yield Bullets(items)


def _of_changed(number: int, lines: Lines) -> str:
    return f"{number} of {count(lines.changed, 'changed line')}"


def _missed_ranges(lines: Lines) -> list[str]:
    places = sorted({(one.path, one.line) for one in lines.missed})
    ranges = []
    # Along a run of neighbours, a line's number and its place in the list rise together.
    for (path, _), run in groupby(enumerate(places), key=lambda at: (at[1][0], at[1][1] - at[0])):
        start, *rest = (number for _, (_, number) in run)
        ranges.append(f"{path}:{start}-{rest[-1]}" if rest else f"{path}:{start}")
    return first(ranges, _MOST_LISTED)
