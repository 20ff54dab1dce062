"""Git's own `bisect run` on a simulated history."""

import os
import random
import re
from pathlib import Path

from bench.simulation import Answer, History
from pipeline import process

_EXIT_CODES = {"clean": 0, "faulty": 1, "untestable": 125}
_NO_USER_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
# Each line of `codes` is a commit and its exit code.
_TEST = 'read commit < BISECT_HEAD; echo >> runs; line=$(grep -m1 "^$commit" codes); exit "${line#* }"'


class PlainGit:
    """One linear repository serves every history of up to `size` commits."""

    def __init__(self, folder: Path, size: int) -> None:
        self._folder = folder
        self._git("init", "--quiet", "--bare")
        commit = (
            "commit refs/heads/main\ncommitter Simulation <simulation@example.invalid> {} +0000\ndata 0\n"
        )
        self._git("fast-import", stdin="".join(commit.format(1_000_000_000 + n) for n in range(size + 1)))
        self._git("symbolic-ref", "HEAD", "refs/heads/main")
        self._git("commit-graph", "write", "--reachable")
        self._commits = self._git("rev-list", "--reverse", "main").split()
        self._numbers = {commit: number for number, commit in enumerate(self._commits)}

    def bisect(self, history: History) -> Answer:
        # Git runs a commit once at most, so each commit's one outcome can be drawn ahead.
        dice = random.Random(f"git {history.seed}")
        codes = (f"{self._commits[n]} {_EXIT_CODES[history.run(n, dice)]}\n" for n in range(history.size + 1))
        (self._folder / "codes").write_text("".join(codes))
        (self._folder / "runs").write_text("")
        self._git("bisect", "start", "--no-checkout", self._commits[history.size], self._commits[0])
        if history.size > 1:
            self._git("bisect", "run", "sh", "-c", _TEST, check=False)
        log = (self._folder / "BISECT_LOG").read_text()
        named = re.findall(r"^# first bad commit: \[(\w+)\]", log, re.MULTILINE)
        suspects = named or re.findall(r"^# possible first bad commit: \[(\w+)\]", log, re.MULTILINE)
        runs = len((self._folder / "runs").read_text())
        return Answer(frozenset(self._numbers[commit] for commit in suspects), runs, runs)

    def _git(self, *words: str, stdin: str = "", check: bool = True) -> str:
        env = {**_NO_USER_SETTINGS, "GIT_DIR": str(self._folder)}
        return process.run(
            ["git", *words], seconds=120, cwd=self._folder, env=env, stdin=stdin.encode(), check=check
        ).stdout
