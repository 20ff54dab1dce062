"""`validate --worktree --watch`, with a user who edits, commits and undoes."""

import json
import signal

import pytest

from pipeline.sample import sample_patch, write_sample
from pipeline.waiting import wait_until
from tests.support.histories import git
from tests.support.live import left_as_found

WATCH = ("validate", "--worktree", "--watch", "--check=reuse", "--invokes=4", "--repeat=1")
GPM = "pkg/executor/executortype/poolmgr/gpm.go"


@pytest.fixture
def checkout(tmp_path):
    write_sample(tmp_path / "src")
    return tmp_path / "src"


def saved_trials(cli):
    (file,) = (cli.folder / "results").glob("*/result.json")
    return json.loads(file.read_text())["trials"]


def test_each_save_gets_a_verdict_and_the_last_one_is_the_result(cli, installed, checkout):
    def verdict(expected):
        return wait_until(lambda: [t for t in saved_trials(cli) if t["verdict"] == expected], expected, 120)[
            0
        ]

    with left_as_found(installed):
        run = cli.start(*WATCH, "--src", checkout).wait_for("nothing to try")
        git(checkout, "apply", sample_patch("typo"))
        assert "Does not compile" in verdict("untestable")["reason"]

        git(checkout, "checkout", "--", ".")
        git(checkout, "apply", sample_patch("generation"))
        run.wait_for("Rolling worktree")
        git(checkout, "checkout", "--", ".")
        git(checkout, "apply", sample_patch("live-read"))
        git(checkout, "commit", "--all", "--message", "Read live")
        first = verdict("pass")
        assert (first["effect"], first["lines"]["ran"] > 0) == ("fixes", True)

        (checkout / "README.md").touch()
        source = (checkout / GPM).read_text()
        (checkout / GPM).write_text(
            source.replace("if !found || !pod.IsReady()", "if found || !pod.IsReady()")
        )
        assert verdict("fail")["image"] != first["image"]
        wait_until(lambda: run.said().rstrip().endswith("cluster back."), "it to be idle", 30)
        run.process.send_signal(signal.SIGINT)
        ended = run.wait()
    assert ended.code == 1, ended
    assert [trial["verdict"] for trial in saved_trials(cli)] == ["fail"]
    assert (ended.err.count("outdates that trial") >= 1, ended.err.count("worktree: fail")) == (True, 1), (
        ended
    )
    assert "Building the image of worktree" not in ended.err
    assert (ended.out.count("Verdict"), "has not finished" in ended.out) == (4, False)


def test_a_watch_that_is_ended_in_a_trial_gives_no_verdict(cli, installed, checkout):
    git(checkout, "apply", sample_patch("harmless"))
    with left_as_found(installed):
        run = cli.start(*WATCH, "--src", checkout, "--no-control", "--format=json").wait_for(
            "Rolling worktree"
        )
        run.process.send_signal(signal.SIGINT)
        ended = run.wait()
    assert (ended.code, ended.result["trials"]) == (130, []), ended


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--watch",), "Pass --worktree"),
        (("--watch", "--worktree", "--commit=HEAD"), "no other candidate"),
        (("--watch", "--worktree", "--keep"), "--watch and --keep do not"),
        (("--watch", "--worktree", "--shard=1/1"), "--shard"),
        (("--watch", "--worktree", "--context=prod", "--repository=r.test/a"), "at every save"),
        (("--watch", "--worktree", "--check=go-test"), "run on a cluster"),
    ],
)
def test_what_cannot_be_watched_is_refused(cli, sample, flags, said):
    ended = cli("validate", "--src", sample, *flags)
    assert (ended.code, said in ended.err) == (2, True), ended
