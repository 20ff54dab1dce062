"""Running git so that neither the user's environment nor their settings change an answer."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from pipeline.errors import RigError
from pipeline.process import end_group, guarded_session
from pipeline.waiting import TimedOut

# Lets GitPython load when git is missing, since `diagnose --logs` and `doctor` work without it.
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
import git

# Only the variables that say how to reach a server, and where the user's own settings are, get through.
_PASSED_ON = ("GIT_SSH", "GIT_SSL", "GIT_PROXY", "GIT_HTTP", "GIT_ASKPASS", "GIT_EXEC_PATH")
_SETTINGS_FILES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_ALWAYS = (
    ("core.hooksPath", os.devnull),
    ("core.fsmonitor", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
)
_QUIET = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ALLOW_PROTOCOL": "none",
}
NO_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "XDG_CONFIG_HOME": os.devnull,
}


@dataclass(frozen=True)
class GitResult:
    code: int
    out: bytes
    err: str

    @property
    def text(self) -> str:
        return self.out.decode(errors="replace").strip()

    @property
    def records(self) -> list[str]:
        """The output of a command that was given -z."""
        return [os.fsdecode(record) for record in self.out.split(b"\0") if record]

    @property
    def complaint(self) -> str:
        lines = self.err.strip().splitlines() or [f"exit code {self.code}"]
        first = next((line for line in lines if line.startswith(("fatal: ", "error: "))), lines[-1])
        return first.removeprefix("fatal: ").removeprefix("error: ").rstrip(".")


@dataclass(frozen=True)
class Git:
    """One repository. Each call is a process of its own, so any thread may make one."""

    directory: Path
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    settings: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    def given(self, *settings: tuple[str, str], **env: str | Path) -> "Git":
        added = {name: str(value) for name, value in env.items()}
        return replace(self, env={**self.env, **added}, settings=self.settings + settings)

    def __call__(self, *words: str | Path, stdin: bytes = b"") -> GitResult:
        answer = self.attempt(*words, stdin=stdin)
        if answer.code:
            raise RigError(f"git {words[0]} failed in {self.directory}: {answer.complaint}.", answer.err)
        return answer

    def attempt(self, *words: str | Path, stdin: bytes = b"", seconds: float = 300) -> GitResult:
        with guarded_session() as guard:
            child = self._start([str(word) for word in words], stdin)
            process = cast("subprocess.Popen[bytes]", child.proc)
            try:
                guard(process.pid)
                out, err = process.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                raise TimedOut(f"Gave up after {seconds:g} s waiting for git {words[0]}.") from None
            finally:
                end_group(process)
        if process.returncode < 0:
            raise RigError(f"git {words[0]} was ended by signal {-process.returncode}.")
        return GitResult(process.returncode, out, err.decode(errors="replace"))

    def _start(self, words: list[str], stdin: bytes) -> "git.Git.AutoInterrupt":
        if not shutil.which("git"):
            raise RigError("Cannot run git. Install it, and put it on PATH.")
        settings = self.settings + _ALWAYS
        env = {**_QUIET, "GIT_DIR": str(self.directory), "GIT_CONFIG_COUNT": str(len(settings)), **self.env}
        for number, (key, value) in enumerate(settings):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        # GitPython can add to the environment but not take from it.
        unset = [
            f"-u{name}"
            for name in os.environ
            if name.startswith("GIT_")
            and name not in env
            and not name.startswith(_PASSED_ON + _SETTINGS_FILES)
        ]
        with tempfile.TemporaryFile() as feed:
            feed.write(stdin)
            feed.seek(0)
            # A session of its own has no terminal to prompt on, and can be ended with all its helpers.
            return git.Git(env.get("GIT_WORK_TREE", self.directory)).execute(
                [*(["env", *unset] if unset else []), "git", *words],
                istream=feed,
                as_process=True,
                env=env,
                start_new_session=True,
            )
