import re
import shutil

import pytest

from pipeline import process
from pipeline.cli.commands import COMMANDS
from pipeline.errors import spelled
from pipeline.paths import resource

SCHEDULES = resource("manifests/nightly")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_systemd_accepts_the_service_and_its_timer(tmp_path):
    units = [tmp_path / f"fission-nightly.{kind}" for kind in ("service", "timer")]
    for unit in units:
        text = (SCHEDULES / unit.name).read_text()
        unit.write_text(text.replace("/opt/fission-pipeline/run", str(resource("run"))))
    done = process.run(["systemd-analyze", "verify", *units], seconds=60, check=False)
    # A mistyped key is only a warning, which names the unit.
    assert (done.code, "fission-nightly" in done.output) == (0, False), done.output


@pytest.mark.parametrize("name", ["fission-nightly.service", "workflow.yml"])
def test_a_schedule_passes_only_flags_that_nightly_has(name):
    (command,) = (command for command in COMMANDS if command.name == "nightly")
    used = set(re.findall(r"--[a-z-]+", (SCHEDULES / name).read_text().partition("/run nightly")[2]))
    assert {"--branch", "--results"} <= used <= {spelled(flag.name) for flag in command.flags}
