"""The command line, as a user drives it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import jsonschema

from pipeline.sample import sample_patch
from pipeline.waiting import wait_until

ROOT = Path(__file__).parents[2]
# For a run that must end in an error: the waits for room to come free, and for news of a crash.
NO_HOPE = {"pipeline.fission.readiness._SETTLE_SECONDS": 2, "pipeline.fission.running._STATUS_LAG": 0}
# With the last, each of hundreds of runs would compile the whole program again.
NOT_PASSED_ON = ("KUBECONFIG", "DOCKER_HOST", "GITHUB_ACTIONS", "PYTHONDONTWRITEBYTECODE")
ONLY_REUSE = ("--invokes", "4", "--check=reuse", "--repeat=1")
SCHEMA = json.loads((ROOT / "results/result.schema.json").read_text())


def patches(*names, flag="--patch"):
    return [word for name in names for word in (flag, sample_patch(name))]


@dataclass(frozen=True)
class Ended:
    code: int
    out: str
    err: str

    @property
    def result(self):
        """What --format json printed, which must be one document that fits the schema."""
        result = json.loads(self.out)
        jsonschema.validate(result, SCHEMA)
        return result

    @property
    def trials(self):
        return {trial["name"]: trial for trial in self.result["trials"]}

    def __repr__(self):
        return f"exit {self.code}\n--- stdout\n{self.out[-6000:]}\n--- stderr\n{self.err[-6000:]}"


class Running:
    """A command in the background, in a process group of its own as under a shell."""

    def __init__(self, argv, cwd, env):
        self._out, self._err = (cwd / f".{name}-{id(self)}" for name in ("out", "err"))
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    def said(self):
        return self._err.read_text()

    def wait_for(self, text, seconds=180):
        """Until the progress output has `text`."""
        wait_until(
            lambda: text in self._err.read_text() or self.process.poll() is not None, text, seconds, 0.02
        )
        assert text in self._err.read_text(), self.wait()
        return self

    def wait(self, seconds=600):
        try:
            code = self.process.wait(seconds)
        finally:
            self.kill()
        ended = Ended(code, self._out.read_text(), self._err.read_text())
        assert "Traceback" not in ended.err, ended
        return ended

    def kill(self):
        self.process.kill()
        self.process.wait()


class Cli:
    """Runs in a folder of its own, so ./results and ./pipeline.toml are the test's."""

    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def start(self, *arguments, env=None, waits=None):
        """`waits` shortens waits that no setting reaches: seconds, by the full name of their constant."""
        ambient = {k: v for k, v in os.environ.items() if k not in NOT_PASSED_ON}
        launcher = [str(ROOT / "tests/support/impatient.py"), json.dumps(waits)] if waits else []
        argv = [sys.executable, *launcher, str(ROOT / "tasks.py"), *map(str, arguments)]
        self.started.append(Running(argv, self.folder, {**ambient, **(env or {})}))
        return self.started[-1]

    def __call__(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def json(self, *arguments, **options):
        return self(*arguments, "--format", "json", **options)
