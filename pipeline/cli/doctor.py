"""The `doctor` command."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import asdict

from pipeline.cli import exits
from pipeline.cli.call import Call
from pipeline.cli.output import emit, width
from pipeline.flows.doctor import Item, examine
from pipeline.settings.load import load_settings
from pipeline.text import count, printable


def doctor(call: Call) -> int:
    as_json = call.choice("format", ("table", "json")) == "json"
    items = examine(load_settings(call.options), call.text("rev") or "HEAD", call.terminal)
    problems = sum(item.status == "problem" for item in items)
    if as_json:
        document = {"schema_version": 1, "ok": not problems, "items": [asdict(item) for item in items]}
        emit(call, json.dumps(document, indent=2))
    else:
        emit(call, f"{_table(items)}\n\n{count(problems, 'problem') if problems else 'No problems'} found.")
    return exits.ERROR if problems else exits.OK


def _table(items: Sequence[Item]) -> str:
    names = max(len(item.name) for item in items)

    def row(item: Item) -> str:
        lead = f"{item.status:<7}  {item.name:<{names}}  "
        return textwrap.fill(
            printable(item.detail),
            width(),
            initial_indent=lead,
            subsequent_indent=" " * len(lead),
            # A path or an image's name must stay whole, to be copied.
            break_long_words=False,
            break_on_hyphens=False,
        )

    return "\n".join(map(row, items))
