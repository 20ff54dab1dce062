import shlex

import pytest

from pipeline.flows.release import git_commands
from pipeline.progress import Progress
from pipeline.report.store import ResultFolder
from pipeline.trial.sources import open_submission
from tests.support.repos import Repo

MAIN = "cmd/fission-bundle/main.go"
FILES = {"go.mod": "module m\n", MAIN: "package main\n", "old.txt": "old\n", "base.txt": "one\n"}
EDITS = {MAIN: "package main\n\nfunc main() {}\n", "old.txt": None, "a new [file].go": "package m\n"}


@pytest.mark.parametrize("with_base", [False, True])
@pytest.mark.parametrize("worktree", [False, True])
def test_the_printed_git_commands_commit_the_tree_that_was_tried(tmp_path, monkeypatch, worktree, with_base):
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path / "cache"))
    repo, base, fix = Repo(tmp_path / "src", FILES), tmp_path / "base.patch", tmp_path / "it's a fix.patch"
    base.write_bytes(repo.diff({"base.txt": "two\n"}))
    fix.write_bytes(repo.diff(EDITS))
    if worktree:
        repo.write(EDITS)
    repo.write({".env": "TOKEN=private\n"})
    bases, patches = [str(base)] * with_base, [str(fix)] * (not worktree)
    with open_submission(str(repo.path), Progress(), patches, base_patches=bases, worktree=worktree) as work:
        change = work.sources.apply(work.subjects[0])
        commands = git_commands(
            work.sources, change, ResultFolder.create(tmp_path / "my results", "validate")
        )

    for command in commands:
        repo.git(*shlex.split(command)[1:])

    assert (repo.git("rev-parse", "HEAD^{tree}"), repo.git("status", "--short")) == (change.tree, "?? .env")


def test_no_command_applies_a_patch_in_which_a_secret_is_masked(tmp_path, monkeypatch):
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path / "cache"))
    repo, fix, run = (
        Repo(tmp_path / "src", FILES),
        tmp_path / "fix.patch",
        ResultFolder.create(tmp_path / "r", "validate"),
    )
    fix.write_bytes(repo.diff({"base.txt": "the-runs-token\n"}))
    run.secrets.add("the-runs-token")
    with open_submission(str(repo.path), Progress(), [str(fix)]) as work:
        assert git_commands(work.sources, work.sources.apply(work.subjects[0]), run) == []
