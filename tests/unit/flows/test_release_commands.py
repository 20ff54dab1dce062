import shlex

import pytest

from pipeline.flows.release import git_commands
from pipeline.progress import Progress
from pipeline.report.store import ResultFolder
from pipeline.trial.sources import open_submission
from tests.support.repos import Repo

MAIN = "cmd/fission-bundle/main.go"
FILES = {"go.mod": "module m\n", MAIN: "package main\n", "old.txt": "old\n", "base.txt": "one\n"}
EDITS = {MAIN: "package main\n\nfunc main() {}\n", "old.txt": None, "a new file.txt": "fresh\n"}


@pytest.mark.parametrize("with_base", [False, True])
@pytest.mark.parametrize("worktree", [False, True])
def test_the_printed_git_commands_commit_the_tree_that_was_tried(tmp_path, monkeypatch, worktree, with_base):
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path / "cache"))
    repo, base, fix = Repo(tmp_path / "src", FILES), tmp_path / "base.patch", tmp_path / "it's a fix.patch"
    base.write_bytes(repo.diff({"base.txt": "two\n"}))
    fix.write_bytes(repo.diff(EDITS))
    if worktree:
        repo.write(EDITS)
    bases, patches = [str(base)] * with_base, [str(fix)] * (not worktree)
    with open_submission(str(repo.path), Progress(), patches, base_patches=bases, worktree=worktree) as work:
        change = work.sources.apply(work.subjects[0])
        commands = git_commands(
            work.sources, change, ResultFolder.create(tmp_path / "my results", "validate")
        )

    for command in commands:
        repo.git(*shlex.split(command)[1:])

    assert (repo.git("rev-parse", "HEAD^{tree}"), repo.git("status", "--short")) == (change.tree, "")
