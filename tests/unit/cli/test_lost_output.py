import os
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.cli.commands import Command
from pipeline.cli.running import run_command
from tests.support.cli import ROOT

FULL = Path("/dev/full")
pytestmark = pytest.mark.skipif(not FULL.exists(), reason="It needs a device that is always full.")


def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    return os.fdopen(writer, "w")


def job(call):
    call.terminal.result("<testsuites/>")
    call.terminal.note("Restored.")
    return 1


@pytest.mark.parametrize(
    ("output", "code", "said"),
    [
        (lambda: FULL.open("w"), 4, "Error: The output could not be written: No space left on device.\n"),
        (closed_pipe, 1, ""),
    ],
)
def test_a_lost_result_is_an_error_once_the_task_has_ended(capsys, monkeypatch, output, code, said):
    with output() as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        assert run_command(Command("job", "", module=__name__), {}, dry=False) == code
    assert capsys.readouterr().err == f"Restored.\n{said}"


@pytest.mark.parametrize(("output", "code", "lines"), [(lambda: FULL.open("w"), 4, 1), (closed_pipe, 0, 0)])
def test_the_same_holds_for_the_help(output, code, lines):
    with output() as stream:
        argv = [sys.executable, ROOT / "tasks.py", "--help"]
        done = subprocess.run(argv, stdout=stream, stderr=subprocess.PIPE, timeout=120, check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (code, lines)
