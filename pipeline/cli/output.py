"""How a command shows its result."""

import os
import re
import shutil
import sys
from pathlib import Path

from pipeline.cli.call import Call
from pipeline.model import Result
from pipeline.paths import write_atomically
from pipeline.report.render import FORMATS, render
from pipeline.report.store import PAGE_FILE, Run

# GitHub drops a step's whole summary when it is over 1 MiB.
_MOST_SUMMARY_BYTES = 900_000
# What stands for `#` and `:` in each format, where it has a way to spell them.
_SPELLED = {"json": ("\\u0023", "\\u003a"), "junit": ("&#35;", "&#58;"), "html": ("&#35;", "&#58;")}


def check_format(call: Call) -> str:
    """Call it first, so that a mistyped --format costs no work."""
    return call.choice("format", FORMATS)


def show(call: Call, result: Result, run: Run | None) -> None:
    print_result(call, result, run.folder if run else None)
    if run:
        page = write_page(call, result, run.folder)
        call.terminal.note(f"Saved in {run.folder}" + (f"; open {page}" if page else ""))


def print_result(call: Call, result: Result, folder: Path | None) -> None:
    emit(call, render(result, check_format(call), folder, width(), colour()))
    if _on_actions() and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        _append_summary(call, result, Path(summary))


def emit(call: Call, text: str) -> None:
    if _on_actions():
        # The runner obeys a line that starts with :: or holds ##[, and users' text is in ours.
        hash_mark, colon = _SPELLED.get(check_format(call), ("# ", "| :"))
        text = re.sub(r"(?m)^([^\S\n]*):(?=:)", lambda found: found[1] + colon, text)
        text = text.replace("##[", f"#{hash_mark}[")
    call.terminal.result(text)


def width() -> int:
    return shutil.get_terminal_size().columns


def colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def write_page(call: Call, result: Result, folder: Path) -> Path | None:
    page = folder / PAGE_FILE
    try:
        write_atomically(page, render(result, "html", folder))
    except Exception as error:  # The verdicts are out, and nothing about a page may change the exit code.
        call.terminal.warn(f"Could not write {page}: {getattr(error, 'strerror', None) or repr(error)}.")
        return None
    return page


def _on_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def _append_summary(call: Call, result: Result, file: Path) -> None:
    summary = render(result, "markdown").encode()
    if len(summary) > _MOST_SUMMARY_BYTES:
        summary = summary[:_MOST_SUMMARY_BYTES].rpartition(b"\n")[0] + b"\n\nCut short; see report.html.\n"
    try:
        with file.open("ab") as out:
            out.write(summary + b"\n")
    except OSError as error:
        call.terminal.warn(f"Could not write the step summary to {file}: {error.strerror}.")
