"""How a command shows its result."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

from pipeline.cli.invocation import Invocation
from pipeline.cli.terminal import defused, on_actions
from pipeline.errors import DryRun
from pipeline.flows.doctor import DoctorItem
from pipeline.model import Result
from pipeline.report.console import to_console
from pipeline.report.markdown import to_markdown
from pipeline.report.overview import Overview
from pipeline.report.render import FORMATS, render
from pipeline.report.spreadsheet import to_csv
from pipeline.report.store import PAGE_FILE
from pipeline.text import count, printable

# GitHub drops a step's whole summary when it is over 1 MiB.
_MOST_SUMMARY_BYTES = 900_000


def check_format(invocation: Invocation) -> str:
    """Call it first, so that a mistyped --format costs no work."""
    return invocation.choice("format", FORMATS)


def show(invocation: Invocation, result: Result, folder: Path | None) -> None:
    print_result(invocation, result, folder)
    if folder:
        page = folder / PAGE_FILE
        invocation.terminal.note(f"Saved in {folder}" + (f"; open {page}" if page.is_file() else ""))


def show_interim(invocation: Invocation, result: Result) -> None:
    """The other formats stay one document, which comes at the end."""
    if check_format(invocation) == "table":
        emit(invocation, render(result, "table", None, width(), colour()) + "\n")


def show_plan(invocation: Invocation, plan: DryRun) -> None:
    """The answer to --dry."""
    steps, files = invocation.terminal.secrets.mask_within((plan.steps, plan.untried))
    if invocation.options.get("format") == "json":
        untried = {} if files is None else {"uncovered": files}
        emit(invocation, json.dumps({"dry": True, "plan": steps, **untried}, indent=2))
    else:
        lines = [f"{number}. {step[0].upper()}{step[1:]}." for number, step in enumerate(steps, 1)]
        lines += (f"Nothing would try {path}." for path in files or ())
        emit(invocation, printable("\n".join(["Dry run: nothing is changed. The plan:", *lines])))


def show_overview(invocation: Invocation, form: str, shown: Overview) -> None:
    match form:
        case "json":
            emit(invocation, json.dumps(shown.document, indent=2))
        case "csv":
            emit(invocation, to_csv(shown.rows))
        case "markdown":
            emit(invocation, to_markdown(shown.blocks))
        case _:
            emit(invocation, to_console(shown.blocks, width(), colour()))


def doctors_table(items: Sequence[DoctorItem]) -> str:
    names, problems = max(len(item.name) for item in items), sum(item.status == "problem" for item in items)
    # A path or an image's name must stay whole, to be copied.
    wrapper = textwrap.TextWrapper(width(), break_long_words=False, break_on_hyphens=False)
    rows = []
    for item in items:
        wrapper.initial_indent = f"{item.status:<7}  {item.name:<{names}}  "
        wrapper.subsequent_indent = " " * len(wrapper.initial_indent)
        rows.append(wrapper.fill(printable(item.detail)))
    return "\n".join([*rows, "", f"{count(problems, 'problem') if problems else 'No problems'} found."])


def print_result(invocation: Invocation, result: Result, folder: Path | None) -> None:
    emit(invocation, render(result, check_format(invocation), folder, width(), colour()))
    if on_actions() and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        _append_summary(invocation, result, Path(summary))


def emit(invocation: Invocation, text: str) -> None:
    invocation.terminal.document(defused(text, invocation.options.get("format", "table")))


def width() -> int:
    return shutil.get_terminal_size().columns


def colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _append_summary(invocation: Invocation, result: Result, file: Path) -> None:
    summary = render(result, "markdown").encode()
    if len(summary) > _MOST_SUMMARY_BYTES:
        summary = summary[:_MOST_SUMMARY_BYTES].rpartition(b"\n")[0] + b"\n\nCut short; see report.html.\n"
    try:
        with file.open("ab") as out:
            out.write(summary + b"\n")
    except OSError as error:
        invocation.terminal.warn(f"Could not write the step summary to {file}: {error.strerror}.")
