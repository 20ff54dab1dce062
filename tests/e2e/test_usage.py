"""Bad input, --dry and help. None of it needs the lab."""

import subprocess
import sys

import pytest

from pipeline.cli.commands import COMMANDS, MAINTAINERS_COMMANDS
from pipeline.sample import sample_patch, write_sample
from tests.support.cli import ROOT

FIX = ("--patch", sample_patch("live-read"))


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--patch", "absent.patch"), "absent.patch"),
        (("--patch", ROOT / "run"), "not a patch"),
        ((*FIX, "--rev", "v99"), "v99"),
        ((*FIX, "--invokes", "ten"), "--invokes"),
        ((*FIX, "--invokes", "3"), "from 4"),
        ((*FIX, "--check", "reuze"), "reuze"),
        ((*FIX, "--format", "xml"), "xml"),
        ((*FIX, *FIX, "--keep"), "one candidate"),
        ((*FIX, "--tag", "v1"), "--keep"),
        ((*FIX, "--check-command", "./absent"), "absent"),
        ((*FIX, "--context", "somewhere"), "--repository"),
        ((*FIX, "--nonsense"), "--nonsense"),
        (("--patch",), "needs a value"),
        ((*FIX, "--invokes"), "--invokes needs a value"),
        ((*FIX, "other.patch"), "quote a glob"),
        ((*FIX, "--rev", ""), "--rev is empty"),
        ((*FIX, "--namespace", "a", "--fresh-namespace"), "drop one"),
        (("--patch", "~nobody-here/x"), "no patch file"),
        ((), "no candidate"),
    ],
)
def test_bad_input_exits_2_with_one_line_before_any_work(cli, sample, flags, named):
    ended = cli("validate", "--src", sample, *flags)
    assert (ended.code, ended.out, len(ended.err.splitlines())) == (2, "", 1), ended
    assert named in ended.err
    assert not (cli.folder / "results").exists()


def test_a_repository_that_is_not_fission_is_refused(cli):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "--quiet", "other"], cwd=cli.folder, check=True)
    subprocess.run(
        [*git, "commit", "--quiet", "--allow-empty", "-m", "empty"], cwd=cli.folder / "other", check=True
    )
    ended = cli("validate", "--src", "other", *FIX)
    assert ended.code == 2, ended
    assert "not a Fission checkout" in ended.err


def test_dry_prints_the_plan_and_contacts_nothing(cli, sample):
    target = ("--context", "absent", "--kubeconfig", "absent", "--repository", "localhost:5999/x")
    ended = cli("validate", "--src", sample, *FIX, *target, "--dry")
    assert ended.code == 0, ended
    assert "live-read.patch" in ended.out
    assert not (cli.folder / "results").exists()


def test_uncommitted_work_is_said_to_be_left_out_unless_it_is_the_candidate(cli):
    write_sample(cli.folder / "fission-src")
    (cli.folder / "fission-src/cmd/fetcher/extra.go").write_text("package main\n")

    assert "uncommitted work" in cli("apply", *FIX).err
    as_candidate = cli.json("apply", "--worktree")
    assert "uncommitted work" not in as_candidate.err
    assert "fetcher" in as_candidate.trials["worktree"]["warnings"][0]


def test_results_saved_inside_the_checkout_are_no_uncommitted_work(cli):
    write_sample(cli.folder / "fission-src")
    for _ in range(2):
        ended = cli("apply", *FIX, "--results", "fission-src/results")
        assert (ended.code, "uncommitted work" in ended.err) == (0, False), ended


def test_help_shows_dry_and_that_a_repeatable_flag_takes_a_value(cli):
    shown = cli("validate", "--help").out
    assert "--patch=STRING" in shown
    assert "--dry" in shown


def test_completion_leaves_a_flags_value_to_the_shell(cli):
    assert cli("--complete", "--", "fission-pipeline", "validate", "--patch", "d").out == ""
    assert "demo" in cli("--complete", "--", "fission-pipeline", "d").out


def test_apply_tells_already_applied_from_applies(cli, sample):
    ended = cli.json(
        "apply", "--src", sample, "--base-patch", FIX[1], *FIX, "--patch", sample_patch("harmless")
    )
    assert ended.code == 3, ended
    assert "already" in ended.trials["live-read.patch"]["reason"]
    assert ended.trials["harmless.patch"]["verdict"] == "pass"


def test_listing_the_tasks_imports_no_heavy_library():
    listed = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "invoke", "--list"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in listed.stderr.splitlines()}
    assert not imported & {"kubernetes", "docker", "git", "jsonschema", "rich", "httpx", "pydantic"}
    for command in (*COMMANDS, *MAINTAINERS_COMMANDS):
        assert f"  {command.name} " in listed.stdout


def test_a_result_records_the_command_that_repeats_it_after_the_branch_has_moved(cli):
    write_sample(src := cli.folder / "my fork")
    first = cli.json("apply", "--src", "my fork", *FIX).result
    subprocess.run(["git", "checkout", "--quiet", "good"], cwd=src, check=True)
    program, *words = first["command"]
    again = cli(*words).result
    assert (program, again["source"]["commit"]) == ("./run", first["source"]["commit"])
    assert "--src &#39;my fork&#39;" in cli("report", "--format=html").out
