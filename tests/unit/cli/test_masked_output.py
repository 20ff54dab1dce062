"""What is printed without being saved is masked too."""

import pytest

from pipeline.cli.terminal import Terminal
from pipeline.masking import REDACTED
from tests.support.cli import Cli

# JSON spells it another way, and a table may break it at a space.
SECRET = "hunter2 \u00e9 hunter2"


@pytest.mark.parametrize("form", ["table", "json"])
@pytest.mark.parametrize("task", ["diagnose", "doctor"])
def test_a_plan_and_the_doctors_findings_hold_no_known_secret(tmp_path, task, form):
    (tmp_path / ".env").write_text(f'PASSWORD="{SECRET}"\n', encoding="utf-8")
    (named := tmp_path / SECRET).write_text("A line.\n")
    nowhere = ["--context=none", f"--kubeconfig={tmp_path}/none", f"--docker-host=unix://{tmp_path}/none"]
    flags = {"diagnose": ["--dry", "--logs", named], "doctor": ["--src", named, *nowhere]}
    ended = Cli(tmp_path)(task, *flags[task], "--format", form)
    assert (REDACTED in ended.out, "hunter2" in ended.out + ended.err) == (True, False), ended


def test_a_plain_answer_is_masked(capsys):
    (terminal := Terminal()).secrets.add(SECRET)
    terminal.result(f"Removed {SECRET}.")
    assert capsys.readouterr().out == f"Removed {REDACTED}.\n"
