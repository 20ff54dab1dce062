"""Real git histories for bisect and nightly, and a stand-in for the rig that reads their files."""

import dataclasses
import itertools
import os
import subprocess

from pipeline.bisect.trials import CommitTester
from pipeline.model import CheckResult, Result, Trial
from pipeline.progress import Progress
from pipeline.report.journal import Journal
from pipeline.report.store import ResultFolder
from pipeline.sample import sample_patch, write_sample
from pipeline.source.checkout import open_checkout

_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_IDENTITY = ("-c", "user.name=Test author", "-c", "user.email=test@example.invalid")
BUNDLE = "cmd/fission-bundle"


def git(folder, *words):
    done = subprocess.run(
        ["git", *_IDENTITY, *words], cwd=folder, env=_ENV, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


class Repo:
    """A commit is faulty, broken and so on when the bundle has a Go file of that name."""

    def __init__(self, folder):
        self.folder, self._numbers = folder, itertools.count()
        folder.mkdir()
        self.git("init", "--initial-branch=main")
        self.root = self.write(
            {
                "go.mod": "module example.invalid/fission\n",
                f"{BUNDLE}/main.go": "package main\n",
                f"{BUNDLE}/Dockerfile": "FROM scratch\nCOPY fission-bundle /\n",
            }
        )

    def git(self, *words):
        return git(self.folder, *words)

    def write(self, files, subject="Change"):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        self.git("add", "--all")
        self.git("commit", "--message", subject)
        return self.git("rev-parse", "HEAD")

    def add(self, name, subject="Add"):
        return self.write({f"{BUNDLE}/{name}.go": f"package main // {name}\n"}, subject)

    def drop(self, name):
        return self.write({f"{BUNDLE}/{name}.go": None}, "Drop")

    def code(self, commits=1):
        return [self.add(f"code{next(self._numbers)}") for _ in range(commits)][-1]

    def docs(self):
        return self.write({"README.md": str(next(self._numbers))})

    def branch(self, name, start):
        self.git("switch", "--create", name, start)

    def merge(self, *branches, into="main"):
        self.git("switch", into)
        self.git("merge", "--no-ff", "--message", "Merge", *branches)
        return self.git("rev-parse", "HEAD")


class SampleRepo(Repo):
    """The sample, with `main` wound back to its tag `good`."""

    def __init__(self, folder):
        self.folder, self._numbers = folder, itertools.count()
        write_sample(folder)
        self.git("reset", "--hard", "good")
        self.root = self.git("rev-parse", "HEAD")

    def patch(self, name):
        self.git("apply", sample_patch(name))
        return self.write({}, name)

    def break_build(self):
        return self.write({f"{BUNDLE}/broken.go": "package main\n\nvar _ = undefined\n"}, "Break the build")


class Story(Progress):
    def __init__(self):
        self.lines = []

    def note(self, text):
        self.lines.append(text)

    warn = note


class Bench:
    """`override(commit)` may return a trial of its own, or raise."""

    def __init__(self, repo, results):
        self.repo, self.results = repo, results
        self.tried, self.override, self.story, self.journal = [], lambda commit: None, Story(), None

    def start(self, src=None):
        """A new run of the command: returns its checkout."""
        self.tried, self.story, self.journal = [], Story(), None
        with open_checkout(str(src or self.repo.folder), self.story) as checkout:
            return checkout

    def tester(self, kind, checkout, **options):
        def trial(commit):
            return dataclasses.replace(self._trial(commit), name=commit[:8], commit=commit)

        self.journal = Journal(ResultFolder.create(self.results, kind), Result(kind))
        options = {"question": ("reuse",), "retry_pause": 0, **options}
        return CommitTester(checkout, trial, self.journal, self.story, **options)

    @property
    def result(self):
        return self.journal.result

    @property
    def notes(self):
        return " ".join(self.result.notes)

    def _trial(self, commit):
        self.tried.append(commit)
        assert len(self.tried) < 500
        if trial := self.override(commit):
            return trial
        names = {name[:-3] for name in self.repo.git("ls-tree", "--name-only", f"{commit}:{BUNDLE}").split()}
        if "broken" in names:
            return Trial("", commit, "untestable", "build", "It does not compile.")
        if "crash" in names:
            return smoked(("reuse", "crash"))
        leaks = "leak" in names or {"half", "other_half"} <= names
        return smoked(
            ("reuse", "leak" if leaks else None), ("burst", "overlap" if "overlap" in names else None)
        )


def smoked(*symptoms):
    checks = tuple(
        CheckResult(name, "fail" if symptom else "pass", symptom=symptom) for name, symptom in symptoms
    )
    verdict = "fail" if any(check.symptom for check in checks) else "pass"
    return Trial("", None, verdict, "smoke", f"Saw a {verdict}.", checks=checks)


PASS, LEAK = smoked(("reuse", None)), smoked(("reuse", "leak"))
RIG_ERROR = Trial("", None, "error", "image", "The registry is down.")
