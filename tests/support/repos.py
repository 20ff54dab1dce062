"""Real git repositories for tests."""

import os
import subprocess
from pathlib import Path

from pipeline.progress import Progress
from pipeline.source.checkout import open_checkout

_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Tester"), ("EMAIL", "tester@example.invalid"))
}


class Repo:
    def __init__(self, path: Path, files=None):
        self.path = path
        if files is not None:
            path.mkdir(parents=True)
            self.git("init", "-q", "-b", "main", "--template=")
            self.commit(files, "Start")

    def raw(self, *words, stdin=None) -> bytes:
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {**_IDENTITY, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        argv = ["git", *map(str, words)]
        return subprocess.run(
            argv, cwd=self.path, env=env, input=stdin, stdout=subprocess.PIPE, check=True, timeout=60
        ).stdout

    def git(self, *words) -> str:
        return self.raw(*words).decode().strip()

    def write(self, files) -> None:
        """None deletes a file."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files, subject="Change") -> str:
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def diff(self, files, *options) -> bytes:
        """The patch for an edit, which is then undone."""
        self.write(files)
        self.git("add", "-A")
        patch = self.raw("diff", "--cached", *options)
        self.git("reset", "-q", "--hard")
        return patch

    def clone(self, path: Path, *options) -> "Repo":
        self.git("clone", "-q", *options, f"file://{self.path}", path)
        return Repo(path)

    def open(self):
        return open_checkout(str(self.path), Progress())


def contents(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
