import os
import subprocess
import sys

import pytest

from pipeline.errors import RigError
from pipeline.lab import control, state
from pipeline.lab.processes import Process

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The lab needs Linux.")


@pytest.fixture(autouse=True)
def _own_record(monkeypatch, tmp_path):
    monkeypatch.setattr(state, "RECORD", tmp_path / "lab.json")


def record(init, ready=True):
    state.save(state.LabRecord(init, "boot", "10.213.0.2", "", ready))


def test_a_lab_runs_once_it_is_ready():
    assert control.running() is None
    record(Process.of(os.getpid()), ready=False)
    assert control.running() is None
    record(Process.of(os.getpid()))
    assert control.running().boot_id == "boot"


def test_a_record_from_before_a_reboot_is_no_lab_though_its_pid_is_in_use():
    started = Process.of(os.getpid()).birth.partition("/")[2]
    record(Process(os.getpid(), f"another-boot/{started}"))
    assert control.running() is None


def test_a_process_that_took_over_a_pid_is_not_killed():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        Process(stranger.pid, "another/1").kill()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as ours:
        Process.of(ours.pid).kill()
    assert (stranger.returncode, ours.returncode) == (0, -9)


@pytest.mark.parametrize("text", ["", "[]", "7", '{"format": 1}', '{"format": 2}', '{"format": 3}'])
def test_a_damaged_or_newer_record_says_what_to_do(text):
    state.RECORD.write_text(text)
    with pytest.raises(RigError, match=r"Run lab\.down"):
        control.running()


def test_a_machine_without_apt_is_pointed_to_its_own_cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Debian or Ubuntu" in control.lacking()
    assert "--context" in control.lacking()
