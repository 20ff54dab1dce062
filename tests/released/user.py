"""A user of the first release: their folder, their repository and their command line."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
FILES = Path(__file__).parent / "files"
# Git maps it to the test's own repository, so that a key made from it is the same on every machine.
URL = "file:///released/fission.git"

_AMBIENT = ("FISSION_PIPELINE_", "GIT", "KUBECONFIG", "DOCKER_", "NO_COLOR", "COLUMNS")


def stored(name):
    return json.loads((FILES / name).read_text())


def assert_holds(now, released, where="the document"):
    """All of `released` is in `now`, whose objects may have gained fields."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert key in now, f"{where} has lost {key}"
            assert_holds(now[key], value, f"{where}.{key}")
    elif isinstance(released, list):
        assert len(now) == len(released), where
        for index, value in enumerate(released):
            assert_holds(now[index], value, f"{where}[{index}]")
    else:
        assert now == released, where


@dataclass(frozen=True)
class Ended:
    code: int
    out: str
    err: str

    @property
    def documents(self):
        """One for each task. Invoke runs several from one command line, which saves their start-up."""
        found, rest = [], self.out.strip()
        while rest:
            document, end = json.JSONDecoder().raw_decode(rest)
            found.append(document)
            rest = rest[end:].lstrip()
        return found

    def __repr__(self):
        return f"exit {self.code}\n--- stdout\n{self.out[-4000:]}\n--- stderr\n{self.err[-4000:]}"


class User:
    """Works in a copy of files/project, with the repository in its `fission`."""

    def __init__(self, folder, cache):
        self.folder = shutil.copytree(FILES / "project", folder).resolve()
        self.program = ROOT / "tasks.py"
        config = self.folder / "gitconfig"
        config.write_text(f'[url "{self.folder / "fission"}"]\n\tinsteadOf = {URL}\n')
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(_AMBIENT)} | {
            "FISSION_PIPELINE_CACHE": str(cache),
            "GIT_CONFIG_GLOBAL": str(config),
            "GIT_CONFIG_NOSYSTEM": "1",
            "DOCKER_HOST": f"unix://{self.folder}/no-docker.sock",
            "API_TOKEN": "not-a-real-token",
        }
        # Or each of our many processes would compile the package again.
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.git("init", "--initial-branch=main", "--object-format=sha1", "--template=", "fission")
        self.git("-C", "fission", "fast-import", stdin=(FILES / "history.fast-import").read_bytes())
        self.git("-C", "fission", "reset", "--hard")

    def git(self, *words, stdin=b""):
        options = {"cwd": self.folder, "env": self.env, "input": stdin, "timeout": 60}
        return subprocess.run(["git", *words], capture_output=True, check=True, **options).stdout.decode()

    def start(self, *words, env=None, stdout=subprocess.PIPE):
        return subprocess.Popen(
            [sys.executable, *map(str, (self.program, *words))],
            cwd=self.folder,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __call__(self, *words, **options):
        return ended(self.start(*words, **options))

    def documents(self, *words, code=0, env=None):
        done = self(*words, env=env)
        assert done.code == code, done
        return done.documents


def ended(process):
    with process:
        try:
            out, err = process.communicate(timeout=300)
        finally:
            process.kill()
    return Ended(process.returncode, out or "", err)
