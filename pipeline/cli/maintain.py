"""The `test` and `lint` commands, which need a checkout of this project."""

import os
import shlex
import subprocess
import sys

from pipeline.cli import exits
from pipeline.cli.call import Call
from pipeline.paths import resource


def test(call: Call) -> int:
    """Becomes pytest, so that signals and the exit code are its own."""
    root = resource(".").resolve()
    folders = [str(root / "tests" / name) for name in ("unit", "released", "e2e")]
    everything = ["--numprocesses=2", "--dist=loadgroup", *folders]
    arguments = shlex.split(call.options.get("only", "")) or everything
    os.execv(sys.executable, [sys.executable, "-m", "pytest", "--durations=10", *arguments])


def lint(_call: Call) -> int:
    tools = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"])
    runs = [subprocess.run([sys.executable, "-m", *tool], cwd=resource("."), check=False) for tool in tools]
    return exits.FAIL if any(run.returncode for run in runs) else exits.OK
