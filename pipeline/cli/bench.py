"""The `bench` command."""

import dataclasses
import json
import os
import platform
import tempfile
from pathlib import Path

from tabulate import tabulate

from pipeline.bench.ours import Ours
from pipeline.bench.works import Bench
from pipeline.cli import exits
from pipeline.cli.call import Call
from pipeline.cli.plan import open_input
from pipeline.flows.building import Builder
from pipeline.flows.reach import reach
from pipeline.flows.sources import Sources
from pipeline.image.maker import open_maker
from pipeline.progress import Progress
from pipeline.settings.load import load_settings
from pipeline.target import Target


def bench(call: Call) -> int:
    form, work = call.choice("format", ("table", "json")), call.choice("work", ("loops", "scale", "soak"))
    rounds, settings = call.integer("rounds", 3, 1, 20), load_settings(call.options)
    with (
        open_input(call, settings) as given,
        reach(Target(), call.terminal) as cluster,
        open_maker(cluster.target, cluster.arch, Progress()) as maker,
        tempfile.TemporaryDirectory(prefix="fission-bench-") as scratch,
    ):
        builder = Builder(Sources(given.checkout, ()), maker, cluster.target)
        runner = Bench(cluster, builder, Ours(settings.src, given.commit, Path(scratch)), call.terminal)
        tables = (
            runner.loops(rounds) if work == "loops" else runner.scale() if work == "scale" else runner.soak()
        )
    machine = f"{given.commit[:9]} on {os.cpu_count()} cores of {platform.machine()}"
    if form == "json":
        call.terminal.result(
            json.dumps({"on": machine, "tables": [*map(dataclasses.asdict, tables)]}, indent=2)
        )
    else:
        shown = (f"{t.title}\n{tabulate(t.rows, t.headers, 'github', disable_numparse=True)}" for t in tables)
        call.terminal.result("\n\n".join([machine, *shown]))
    return exits.OK
