"""The script that makes the virtual environment."""

import shutil
import subprocess

from tests.support.cli import ROOT


def test_two_first_runs_at_once_install_once(tmp_path):
    script = shutil.copy(ROOT / "run", tmp_path)
    (tmp_path / "requirements.txt").write_text("pip\n")
    (tmp_path / "tasks.py").write_text("print('ran')")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    runs = [subprocess.Popen([script], **pipes) for _ in range(2)]
    said = "".join(run.communicate(timeout=300)[0] for run in runs)
    assert (said.count("Installing"), said.count("ran\n")) == (1, 2), said
