"""`report`: saved runs, shown again. It only reads, and exits 0 whatever their verdicts were."""

import dataclasses
import json
from pathlib import Path

from pipeline.cli import exits, output
from pipeline.cli.call import Call
from pipeline.errors import UsageError
from pipeline.report import overview, store
from pipeline.report.console import to_console
from pipeline.report.markdown import to_markdown
from pipeline.report.spreadsheet import to_csv
from pipeline.settings.load import load_settings

_OVERVIEW_FORMATS = ("table", "markdown", "json", "csv")


def report(call: Call) -> int:
    run, other, listed = call.text("run"), call.text("compare"), call.switch("list")
    if listed and (run, other) != (None, None):
        raise UsageError("--list shows every run. Leave out --run and --compare, or leave out --list.")
    form = (
        call.choice("format", _OVERVIEW_FORMATS) if listed or other is not None else output.check_format(call)
    )
    results = load_settings(call.options).results
    if listed:
        _print(call, form, overview.listing([*_examples(results), *store.list_runs(results)]))
    elif other is not None:
        files = store.find(results, run), store.find(results, other)
        if files[0].samefile(files[1]):
            raise UsageError(
                f"Both runs are {files[0].parent}. Name two different ones, with --run and --compare."
            )
        _print(call, form, overview.comparison(*map(store.load, files)))
    else:
        file = store.find(results, run)
        output.print_result(call, store.load(file), file.parent)
        if (page := file.with_name(store.PAGE_FILE)).is_file():
            call.terminal.note(f"The page: {page}")
    return exits.OK


def _examples(results: Path) -> list[store.Saved]:
    saved = store.list_runs(results / store.EXAMPLES) if results.is_dir() else ()
    return [dataclasses.replace(example, id=f"{store.EXAMPLES}/{example.id}") for example in saved]


def _print(call: Call, form: str, shown: overview.Overview) -> None:
    match form:
        case "json":
            text = json.dumps(shown.document, indent=2)
        case "csv":
            text = to_csv(shown.rows)
        case "markdown":
            text = to_markdown(shown.blocks)
        case _:
            text = to_console(shown.blocks, output.width(), output.colour())
    output.emit(call, text)
