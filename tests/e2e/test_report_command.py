import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.model import PatchRecord
from pipeline.report.store import ResultFolder
from tests.support import results

ROOT = Path(__file__).parents[2]


@pytest.fixture
def save(tmp_path):
    return lambda result: ResultFolder.create(tmp_path / "results", result.kind).save(result)


@pytest.fixture
def report(tmp_path):
    def report(*arguments, **environment):
        argv = [sys.executable, "-c", "from pipeline.cli.program import main; main()", "report", *arguments]
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTHONPATH": str(ROOT), **environment}
        return subprocess.run(
            argv, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60, check=False
        )

    return report


def test_the_latest_run_is_shown_unless_another_is_named(save, report, tmp_path):
    first = save(results.validate())
    save(results.bisect())
    latest = report()
    assert (latest.returncode, latest.stdout.split()[0]) == (0, "bisect")
    named = report("--run", first.id, "--format", "json")
    assert (named.returncode, named.stdout) == (
        0,
        (tmp_path / "results" / first.id / "result.json").read_text(),
    )


def test_the_list_has_examples_and_unreadable_runs_too(save, report, tmp_path):
    folder = tmp_path / "results"
    example, damaged, newer, good = (save(results.validate()).id for _ in range(4))
    (folder / "examples").mkdir()
    (folder / example).rename(folder / "examples" / "incident")
    (folder / damaged / "result.json").write_text("{")
    (folder / newer / "result.json").write_text('{"schema_version": 7}')
    runs = json.loads(report("--list", "--format", "json").stdout)["runs"]
    assert [(run["id"], run["status"]) for run in runs] == [
        ("examples/incident", "finished"),
        (damaged, "unreadable"),
        (newer, "unreadable"),
        (good, "finished"),
    ]
    text = report("--list").stdout
    assert "live-read.patch fixes the fault." in text
    assert max(map(len, text.splitlines())) <= 80


def test_a_comparison_says_what_changed_and_what_may_explain_it(save, report):
    old = save(results.validate(settings={"invokes": 10}))
    broken = results.trial("live-read.patch", 10, patch=PatchRecord("live-read.patch", "99" * 32))
    save(dataclasses.replace(old, trials=(old.trials[0], broken), settings={"invokes": 20}))
    document = json.loads(report("--compare", old.id, "--format", "json").stdout)
    assert {trial["name"]: trial["change"] for trial in document["trials"]} == {
        "control": "none",
        "generation.patch": "none",
        "live-read.patch": "pass -> fail; the patch differs; effect fixes -> (none); pods 1 -> 10",
        "typo.patch": "only in the earlier run",
    }
    assert "- setting invokes: 10 -> 20" in report("--compare", old.id).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--results", "nowhere"], "no run in nowhere"),
        (["--run", "nope"], "no run 'nope'"),
        (["--format", "yaml"], "--format takes one of"),
        (["--list", "--format", "junit"], "--format takes one of"),
        (["--list", "--run", "x"], "--list shows every run"),
        (["--compare", "latest"], "two different"),
    ],
)
def test_bad_usage_exits_2_with_one_line(save, report, arguments, message):
    save(results.validate())
    done = report(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
