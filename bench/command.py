"""The `bench` command. It is for maintainers, so it is no part of the Driver or of the wheel."""

import dataclasses
import json
import os
import platform
import tempfile
from pathlib import Path

from tabulate import tabulate

from bench.benchmarks import Bench
from bench.ours import Ours
from pipeline.arguments import whole_number
from pipeline.cli.invocation import Invocation
from pipeline.cluster.connection import connect
from pipeline.image.builder import open_image_builder
from pipeline.progress import Progress
from pipeline.settings.load import load_settings
from pipeline.settings.target import Target
from pipeline.trial.building import TrialBuilder
from pipeline.trial.sources import open_submission

_WORK = ("loops", "lines", "scale", "soak", "struck", "faults")


def bench(call: Invocation) -> None:
    form, name = call.choice("format", ("table", "json")), call.choice("work", _WORK)
    rounds, src = (
        whole_number("rounds", call.options.get("rounds", 3), 1, 20),
        load_settings({"src": call.options.get("src")}).src,
    )
    with (
        open_submission(src, call.terminal, rev=call.options.get("rev", "HEAD")) as work,
        connect(Target(), call.terminal) as cluster,
        open_image_builder(cluster.target, lambda: cluster.arch, Progress()) as images,
        tempfile.TemporaryDirectory(prefix="fission-bench-") as scratch,
    ):
        builder = TrialBuilder(work.sources, images, cluster.target)
        runner = Bench(cluster, builder, Ours(src, work.commit, Path(scratch)), call.terminal)
        tables = getattr(runner, name)(rounds) if name in ("loops", "lines") else getattr(runner, name)()
    machine = f"{work.commit[:9]} on {os.cpu_count()} cores of {platform.machine()}"
    if form == "json":
        call.terminal.result(
            json.dumps({"on": machine, "tables": [*map(dataclasses.asdict, tables)]}, indent=2)
        )
    else:
        shown = (f"{t.title}\n{tabulate(t.rows, t.headers, 'github', disable_numparse=True)}" for t in tables)
        call.terminal.result("\n\n".join([machine, *shown]))
