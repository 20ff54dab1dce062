import platform
import shlex
import sys

import pytest

from pipeline.cli.program import main
from pipeline.errors import RigError
from pipeline.lab import control
from pipeline.progress import Progress
from tests.support.cli import ROOT


def refusal():
    with pytest.raises(RigError) as refused:
        control.up(Progress())
    return str(refused.value)


@pytest.fixture(autouse=True)
def _no_lab(monkeypatch):
    monkeypatch.setattr(control, "running", lambda: None)
    monkeypatch.setattr(control, "gather", lambda _: pytest.fail("It went on to start the lab."))


def test_on_another_system_the_commands_are_the_manuals_and_the_last_one_runs(monkeypatch, tmp_path, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        commands = [line.strip() for line in refusal().splitlines() if line.startswith("  ")]
    assert "\n".join(commands) in (ROOT / "docs/lab.md").read_text()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "argv", [*shlex.split(commands[-1]), "--dry"])
    main()
    assert "push it to localhost:5001/fission-bundle; roll it on kind-fission" in capsys.readouterr().out


def test_a_user_whom_sudo_refuses_gets_them_too(monkeypatch):
    def refuse(*_):
        raise RigError("sudo refused.")

    monkeypatch.setattr(control, "lacking", lambda: None)
    monkeypatch.setattr(control, "authorize", refuse)
    assert refusal().startswith("sudo refused.\nWith Docker and kind")


def test_on_arm_the_reason_is_the_missing_program_and_not_the_network(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    assert "conda-forge has no CoreDNS for aarch64.\nWith Docker and kind" in refusal()
