import re
import shutil

import pytest
import yaml

from pipeline import process
from pipeline.cli.commands import COMMANDS
from pipeline.errors import spelled
from pipeline.lab.tools.conda import conda_tool
from pipeline.paths import resource
from pipeline.progress import Progress
from tests.support.repos import Repo

SCHEDULES, GATE = resource("manifests/nightly"), resource("manifests/pull-request.yml")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_systemd_accepts_the_service_and_its_timer(tmp_path):
    units = [tmp_path / f"fission-nightly.{kind}" for kind in ("service", "timer")]
    for unit in units:
        text = (SCHEDULES / unit.name).read_text()
        unit.write_text(text.replace("/opt/fission-pipeline/run", str(resource("run"))))
    done = process.run(["systemd-analyze", "verify", *units], seconds=60, check=False)
    # A mistyped key is only a warning, which names the unit.
    assert (done.code, "fission-nightly" in done.output) == (0, False), done.output


@pytest.mark.parametrize("file", [SCHEDULES / "workflow.yml", GATE], ids=["nightly", "pull request"])
def test_actionlint_accepts_the_workflow(file):
    actionlint = conda_tool("actionlint", Progress())
    done = process.run([actionlint, file], seconds=60, check=False)
    assert (done.code, done.output) == (0, "")


@pytest.mark.parametrize("name", ["fission-nightly.service", "workflow.yml"])
def test_a_schedule_passes_only_flags_that_nightly_has(name):
    (command,) = (command for command in COMMANDS if command.name == "nightly")
    used = set(re.findall(r"--[a-z-]+", (SCHEDULES / name).read_text()))
    assert {"--branch", "--results"} <= used <= {spelled(flag.name) for flag in command.flags}


def test_the_gate_for_pull_requests_gets_no_secret_and_passes_only_flags_that_exist():
    text = GATE.read_text()
    assert not re.search(r"secrets\.|pull_request_target|: write", text)
    used = {task: set(re.findall(r"--[a-z-]+", rest)) for task, rest in re.findall(r"\./run (\w+)(.*)", text)}
    known = {command.name: {spelled(flag.name) for flag in command.flags} for command in COMMANDS}
    assert {"--strict", "--shard"} <= used["validate"] <= known["validate"]
    assert {"--merge"} <= used["report"] <= known["report"]


@pytest.mark.parametrize(
    ("files", "skipped"),
    [
        (["README.md", "docs/a/b.md"], True),
        (["README.md", "main.go"], False),
        (["charts/templates/a.md"], False),
    ],
)
def test_the_gate_skips_a_pull_request_only_if_it_is_all_documents(tmp_path, files, skipped):
    folder, said = tmp_path / "src", tmp_path / "output"
    Repo(folder, {"go.mod": "module m\n"}).commit(dict.fromkeys(files, "new\n"))
    (step,) = (one for one in yaml.safe_load(GATE.read_text())["jobs"]["validate"]["steps"] if "id" in one)
    process.run(["bash", "-ec", step["run"]], cwd=folder, env={"GITHUB_OUTPUT": str(said)}, seconds=60)
    assert said.exists() == skipped
