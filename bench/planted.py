"""How many of the planted faults the default checks catch, and whether the harmless patches pass."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.ours import Ours
from bench.timing import Table
from pipeline.paths import resource

Trial = Mapping[str, Any]


def planted(ours: Ours) -> list[Table]:
    """The run is saved with the user's others, so that a miss can be looked into."""
    harmless = sorted(resource("patches/harmless").glob("*.patch"))
    faults = sorted(resource("patches/faults").glob("*/*.patch"))
    patches = (f"--patch={patch}" for patch in (*harmless, *faults))
    # Repeats decide an effect, and only verdicts are counted here.
    flags = ("--src", ours.src, "--rev", ours.commit, "--repeat=1", "--format=json")
    trials = json.loads(ours.run("validate", *flags, *patches)[0])["trials"]
    return [
        caught(dict(zip(faults, trials[len(harmless) :], strict=True))),
        passed(dict(zip(harmless, trials, strict=False))),
    ]


def caught(trials: Mapping[Path, Trial]) -> Table:
    """An error is no catch: it says that the rig failed."""

    def row(title: str, patches: Sequence[Path]) -> tuple[str, ...]:
        missed, errors = (
            [patch.stem for patch in patches if trials[patch]["verdict"] == verdict]
            for verdict in ("pass", "error")
        )
        found = len(patches) - len(missed) - len(errors)
        return title, f"{found} of {len(patches)}", ", ".join(missed) or "-", ", ".join(errors) or "-"

    components = dict.fromkeys(patch.parent.name for patch in trials)
    rows = [row(name, [patch for patch in trials if patch.parent.name == name]) for name in components]
    headers = ("Component", "Caught", "Missed", "Errors")
    return Table("Planted faults", headers, (*rows, row("all", [*trials])))


def passed(trials: Mapping[Path, Trial]) -> Table:
    rows = (
        (
            patch.stem,
            trial["verdict"],
            f"{trial['seconds'].get('smoke', 0):.0f}",
            ", ".join(check["name"] for check in trial["checks"]),
        )
        for patch, trial in trials.items()
    )
    return Table("Harmless patches", ("Component", "Verdict", "Seconds of checks", "Checks"), tuple(rows))
