"""Several runs at once: a list of them, or two side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.model import Result, Trial
from pipeline.report import checks, extent, wording
from pipeline.report.blocks import Block, Bullets, FactList, Heading, Item, Paragraph, Table
from pipeline.report.spreadsheet import Row
from pipeline.report.store import Saved


@dataclass(frozen=True)
class Overview:
    """One listing or comparison, in forms for people, scripts and spreadsheets."""

    blocks: Sequence[Block]
    document: dict[str, Any]
    rows: Sequence[Row]


def listing(runs: Sequence[Saved]) -> Overview:
    entries = [_entry(run) for run in runs]
    fields = ("id", "kind", "started", "status", "summary")
    cells = tuple(
        (entry["id"], entry["status"], _branch(run) + entry["summary"])
        for run, entry in zip(runs, entries, strict=True)
    )
    return Overview(
        [Table(("Run", "Status", "Summary"), cells) if cells else Paragraph("There are no runs yet.")],
        {"schema_version": 1, "runs": entries},
        [fields, *([entry[field] for field in fields] for entry in entries)],
    )


def _branch(run: Saved) -> str:
    """Every gate's headline is one of a few sentences."""
    result = run.result
    return f"{result.trials[0].name}: " if result and result.kind == "gate" and result.trials else ""


def _entry(run: Saved) -> dict[str, Any]:
    result = run.result
    return {
        "id": run.id,
        "kind": result.kind if result else None,
        "started": result.started if result else None,
        "status": result.status if result else "unreadable",
        "summary": wording.headline(result) if result else run.problem,
    }


def comparison(one: Result, other: Result) -> Overview:
    """Trials are paired by name. Whatever else differs is listed, since it may be why a verdict did."""
    earlier, later = sorted((one, other), key=lambda result: (result.started, result.id))
    old, new = _by_name(earlier), _by_name(later)
    rows = tuple(
        (name, _verdict(old.get(name)), _verdict(new.get(name)), _change(old.get(name), new.get(name)))
        for name in {**old, **new}
    )
    before, after = _circumstances(earlier), _circumstances(later)
    differences = [
        {"name": name, "earlier": before.get(name), "later": after.get(name)}
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    ]
    sides = {"Earlier": earlier, "Later": later}
    blocks: list[Block] = [
        FactList(tuple((side, f"{r.id}: {wording.headline(r)}") for side, r in sides.items()))
    ]
    if rows:
        blocks.append(Table(("Trial", "Earlier", "Later", "Change"), rows))
    if differences:
        told = (f"{d['name']}: {_value(d['earlier'])} -> {_value(d['later'])}" for d in differences)
        blocks += [Heading("Other differences"), Bullets(tuple(map(Item, told)))]
    fields, *plain = _for_programs(rows)
    trials = [{field: cell or None for field, cell in zip(fields, row, strict=True)} for row in plain]
    runs = {"earlier": earlier.id, "later": later.id}
    document = {"schema_version": 1, **runs, "trials": trials, "differences": differences}
    return Overview(blocks, document, [fields, *plain])


def _for_programs(rows: Sequence[tuple[str, str, str, str]]) -> list[tuple[str, ...]]:
    """With a header. Scripts know four verdicts, so a partial pass is told in a column of its own."""
    table: list[tuple[str, ...]] = [("name", "earlier", "later", "change", "partial")]
    for name, earlier, later, change in rows:
        sides = {"earlier": earlier, "later": later}
        partial = [side for side, verdict in sides.items() if verdict == wording.PARTIAL]
        verdicts = ("pass" if side in partial else verdict for side, verdict in sides.items())
        table.append((name, *verdicts, change, " ".join(partial)))
    return table if any(row[-1] for row in table[1:]) else [row[:-1] for row in table]


def _by_name(result: Result) -> dict[str, Trial]:
    """A bisect tries a commit more than once; the repeats are numbered."""
    named: dict[str, Trial] = {}
    for trial in wording.all_trials(result):
        name, number = trial.name, 1
        while name in named:
            number += 1
            name = f"{trial.name} ({number})"
        named[name] = trial
    return named


def _verdict(trial: Trial | None) -> str:
    return wording.verdict(trial) if trial else ""


def _change(old: Trial | None, new: Trial | None) -> str:
    if old is None or new is None:
        return f"only in the {'earlier' if old else 'later'} run"
    return "; ".join(_changes(old, new)) or "none"


def _changes(old: Trial, new: Trial) -> Iterator[str]:
    if _verdict(old) != _verdict(new):
        yield f"{_verdict(old)} -> {_verdict(new)}"
    if (old.patch and old.patch.sha256) != (new.patch and new.patch.sha256):
        yield "the patch differs"
    elif old.binary_sha256 and new.binary_sha256 and old.binary_sha256 != new.binary_sha256:
        yield "the binary differs"
    before, after = _measures(old), _measures(new)
    for name in {**before, **after}:
        if before.get(name) != after.get(name):
            yield f"{name} {_value(before.get(name))} -> {_value(after.get(name))}"
    if old.changes and new.changes and {one.id for one in old.changes} != {one.id for one in new.changes}:
        yield "the changes in behaviour differ"


def _measures(trial: Trial) -> dict[str, Any]:
    reuse = wording.reuse_check(trial)
    verdicts = {c.name: checks.verdict(trial, c.name) for c in trial.checks if c.name != "reuse"}
    return {
        "effect": trial.effect,
        "pods": reuse and reuse.pods,
        "answered": wording.answered(reuse) or None,
        "cause": trial.cause and trial.cause.id,
        "lines": extent.share(trial) or None,
        "changes": None if trial.changes is None else len(trial.changes),
        **verdicts,
    }


def _circumstances(result: Result) -> dict[str, Any]:
    patches = result.source.base_patches if result.source else ()
    return {
        "kind": result.kind,
        "status": result.status,
        "target": result.target,
        "commit": result.source and result.source.commit,
        "base patches": ", ".join(f"{p.name} ({wording.short(p.sha256)})" for p in patches) or None,
        "culprit": result.culprit and result.culprit.commit,
        "cause": result.cause and result.cause.id,
        **{f"version of {name}": version for name, version in result.versions.items()},
        **{f"setting {name}": value for name, value in result.settings.items()},
    }


def _value(value: Any) -> str:
    return "(none)" if value is None else wording.as_text(value)
