"""The workflows for GitHub Actions, played against real git repositories."""

import json
import os
import re
import shutil
import time

import pytest
import yaml

from pipeline import process
from pipeline.cli.commands import COMMANDS
from pipeline.errors import spelled
from pipeline.lab.tools.conda import conda_tool
from pipeline.paths import resource
from pipeline.progress import Progress
from pipeline.source.history import fetch_branch
from tests.support.actions import GitHub, Job
from tests.support.repos import Repo

GATE = resource("manifests/pull-request.yml")
NIGHTLY, RESUME = resource("manifests/nightly/workflow.yml"), resource("manifests/nightly/resume.yml")

_RUN = """#!/bin/bash
printf '%s\\n' "$@" >"$HOME/called"
results=$(grep -A1 -x -e --results "$HOME/called" | tail -1)
mkdir -p "${results:=results}/a-run" ~/.cache/go-build
mktemp "$results/a-run/XXXXXX" >/dev/null
touch "$results/a-run/report.html" ~/.cache/go-build/by-"$1"
eval "$ALSO"
exit "${CODE:-0}"
"""
_GH = """echo "$*" >>"$HOME/asked"
[ -n "$GH_TOKEN" ] && [ -n "$ANSWER" ] || exit 1
[ "${*: -2:1}" != --jq ] || jq -r "${*: -1}" <<<"$ANSWER"
"""
needs_jq = pytest.mark.skipif(not shutil.which("jq"), reason="jq is not installed")


@pytest.fixture
def fork(tmp_path):
    return Repo(tmp_path / "fork", {"go.mod": "module m\n", "a.go": "package a\n"})


@pytest.fixture
def github(tmp_path, fork):
    pipeline = Repo(tmp_path / "pipeline", {"run": _RUN})
    (pipeline.path / "run").chmod(0o755)
    pipeline.commit({})
    github = GitHub(tmp_path, "me/fission", {"me/fission": fork, "OWNER/fission-pipeline": pipeline})
    github.program("sudo", "true")
    github.program("gh", _GH)
    return github


def merged(fork, ref, onto, *commits):
    """Makes a branch of main's first commit, and leaves its merge into `onto` at `ref`, as GitHub does."""
    fork.git("checkout", "-q", "--detach", fork.git("rev-list", "--max-parents=0", "main"))
    head = [fork.commit(files, message) for files, message in commits][-1]
    fork.git("checkout", "-q", "--detach", onto)
    fork.git("merge", "-q", "--no-ff", "-m", "Merge", head)
    fork.git("update-ref", ref, "HEAD")
    fork.git("checkout", "-q", "main")
    return {"github.ref": ref, "github.sha": fork.git("rev-parse", ref)}


def pull_request(fork, *commits, base="main"):
    event = merged(fork, "refs/pull/1/merge", base, *(commits or [({"b.go": "b"}, "Add b")]))
    return {**event, "github.event_name": "pull_request", "github.base_ref": base}


def on_main(fork, event="push"):
    tip = fork.git("rev-parse", "main")
    return {"github.event_name": event, "github.ref": "refs/heads/main", "github.sha": tip}


def called(job):
    file = job.home / "called"
    return file.read_text().splitlines() if file.exists() else []


def judged(job):
    """The files and the messages that `gate` finds with the arguments that it got."""
    task, *words = called(job)
    assert (job.name, task) == ("verdict", "gate")
    flags = dict(zip(words[::2], words[1::2], strict=False))
    source = Repo(job.workspace / flags["--src"])
    with source.open() as checkout:
        base, head = (checkout.resolve(rev) for rev in (flags["--base"], flags.get("--head", "HEAD")))
    files = source.git("diff", "--name-only", f"{base}...{head}").split()
    return files, source.git("log", "--format=%B", f"{base}..{head}")


@pytest.mark.parametrize("file", [GATE, NIGHTLY, RESUME], ids=lambda file: file.name)
def test_actionlint_accepts_the_workflow_and_no_expression_reaches_a_shell(file):
    done = process.run([conda_tool("actionlint", Progress()), file], seconds=60, check=False)
    assert (done.code, done.output) == (0, "")
    for job in yaml.safe_load(file.read_text())["jobs"].values():
        assert not [step for step in job["steps"] if "${{" in step.get("run", "")]


@pytest.mark.parametrize("task", ["gate", "build"])
def test_the_gate_passes_only_flags_that_exist(task):
    (line,) = re.findall(rf"\./run {task} (.*)", GATE.read_text())
    known = {spelled(flag.name) for command in COMMANDS if command.name == task for flag in command.flags}
    assert {"--src"} <= set(re.findall(r"--[a-z-]+", line)) <= known


def test_the_gate_gets_no_secret_cannot_write_and_cannot_be_skipped():
    text = GATE.read_text()
    assert not re.search(r"secrets\.|pull_request_target|write-all|: write", text)
    workflow = yaml.safe_load(text)
    assert workflow["permissions"] == {"contents": "read"}
    # YAML reads the key `on` as true.
    assert {"pull_request", "merge_group", "push"} <= workflow[True].keys()
    assert "schedule" not in workflow[True]
    assert "edited" in workflow[True]["pull_request"]["types"]
    (job,) = workflow["jobs"].values()
    assert not job.keys() & {"if", "needs"}


def test_a_pull_request_is_judged_whole_as_merged_and_with_its_trailers(github, fork):
    fork.commit({"landed.go": "before"})
    commits = [({"first.go": "1"}, "First\n\nAccept-Untried: first.go"), ({"second.go": "2"}, "Second")]
    event = pull_request(fork, *commits)
    fork.commit({"later.go": "after GitHub made the merge"})
    job = Job(github, GATE, event)
    files, messages = judged(job)
    assert files == ["first.go", "second.go"]
    assert "Accept-Untried: first.go" in messages
    assert (job.workspace / "fission-src/landed.go").exists()


def test_a_pull_request_with_a_new_base_is_judged_for_all_that_it_would_bring(github, fork):
    merged(fork, "refs/heads/feature", "main", ({"feature.go": "f"}, "Feature"))
    event = pull_request(fork, base="feature") | {"github.base_ref": "main"}
    assert judged(Job(github, GATE, event))[0] == ["b.go", "feature.go"]


def test_a_merge_group_answers_for_the_pull_requests_ahead_of_it_too(github, fork):
    queue = "refs/heads/gh-readonly-queue/main/pr-"
    ahead = merged(fork, f"{queue}1", "main", ({"one.go": "1"}, "One\n\nAccept-Untried: one.go"))
    event = merged(fork, f"{queue}2", f"{queue}1", ({"two.go": "2"}, "Two")) | {
        "github.event_name": "merge_group",
        "github.event.merge_group.base_ref": "refs/heads/main",
        "github.event.merge_group.base_sha": ahead["github.sha"],
    }
    files, messages = judged(Job(github, GATE, event))
    assert files == ["one.go", "two.go"]
    assert "Accept-Untried: one.go" in messages


def test_a_branch_with_quotes_and_a_dollar_in_its_name_arrives_as_it_is(github, fork):
    fork.git("branch", name := 'release/"it\'s"-$HOME')
    assert judged(Job(github, GATE, pull_request(fork, base=name)))[0] == ["b.go"]


@pytest.mark.parametrize("code", [0, 1, 2, 3, 4])
def test_the_required_job_ends_as_the_gate_did_and_publishes_the_page(github, fork, code):
    job = Job(github, GATE, pull_request(fork), {"CODE": str(code)})
    assert (job.name, job.code) == ("verdict", code)
    assert "report.html" in job.artifacts["report"]


@pytest.mark.parametrize("event", ["push", "workflow_dispatch"])
def test_a_run_that_judges_nothing_is_not_named_as_the_required_check(github, fork, event):
    job = Job(github, GATE, on_main(fork, event))
    assert (job.name, job.code, called(job)[0]) == ("warm", 0, "build")


def test_a_pull_request_gets_the_caches_of_its_base_and_saves_none(github, fork):
    Job(github, GATE, on_main(fork))
    job = Job(github, GATE, pull_request(fork, ({"go.sum": "new"}, "Bump")))
    assert (job.home / ".cache/go-build/by-build").exists()
    assert [ref for ref, _, _ in github.caches] == ["refs/heads/main"]


def test_the_base_is_built_again_only_for_new_modules_or_a_new_go_and_from_nothing(github, fork):
    Job(github, GATE, on_main(fork), {"ALSO": "touch ~/.cache/go-build/old"})
    fork.commit({"a.go": "package b\n"})
    assert not called(Job(github, GATE, on_main(fork)))
    fork.commit({"go.sum": "new"})
    Job(github, GATE, on_main(fork))
    github.program("go", "echo go version go1.999")
    Job(github, GATE, on_main(fork))
    assert [bool(list(kept.rglob("old"))) for _, _, kept in github.caches] == [True, False, False]


def test_a_build_that_fails_saves_no_half_filled_cache(github, fork):
    assert (Job(github, GATE, on_main(fork), {"CODE": "3"}).code, github.caches) == (3, [])


@pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")
def test_go_keeps_a_cache_that_was_filled_six_days_ago(github, fork):
    fork.commit({"b/b.go": "package b\n"})
    Job(github, GATE, on_main(fork), {"ALSO": "go build -C fission-src -trimpath ./b"})
    ((_, _, kept),), then = github.caches, time.time() - 6 * 86400
    (kept / "0/trim.txt").write_text(str(int(then)))
    for file in kept.rglob("*"):
        os.utime(file, (then, then))
    # Go trims after its first build, whatever a later one needs.
    builds = "go build -C fission-src -trimpath . && go build -C fission-src -trimpath -v ./b && echo built"
    job = Job(github, GATE, pull_request(fork, ({"README.md": "r"}, "Read me")), {"ALSO": builds})
    assert "\nbuilt" in job.log
    assert "m/b" not in job.log.split()


def test_the_nightly_in_a_private_fork_needs_no_token_and_finds_the_whole_branch(github, fork):
    github.private.add("me/fission")
    tip = fork.commit({"b.go": "b"})
    job = Job(github, NIGHTLY, on_main(fork, "schedule"))
    assert (job.code, called(job)[:3]) == (0, ["nightly", "--branch", "main"])
    source = Repo(job.workspace / "fission-src")
    # Without credentials, a private remote is as good as gone.
    shutil.rmtree(fork.path)
    with source.open() as checkout:
        assert fetch_branch(checkout, "main") == tip
    assert source.git("rev-list", "--count", tip) == "2"


def test_the_nightly_keeps_its_history_after_a_failing_tip(github, fork):
    for number in (1, 2):
        job = Job(github, NIGHTLY, on_main(fork, "schedule") | {"github.run_id": number}, {"CODE": "1"})
        (files,) = job.artifacts.values()
        assert (job.code, len(files)) == (1, 1 + number)


def nightly_of_a_private_source(github, fork, answer, token="a-token"):
    source = github.repositories["me/hidden"] = Repo(github.folder / "source", {"go.mod": "module m\n"})
    source.git("branch", "hidden-branch")
    github.private.add("me/hidden")
    settings = {"vars.FISSION_REPOSITORY": "me/hidden", "vars.FISSION_BRANCH": "hidden-branch"}
    context = on_main(fork, "schedule") | settings | {"secrets.FISSION_TOKEN": token}
    return Job(github, NIGHTLY, context, {"ANSWER": answer})


@needs_jq
@pytest.mark.parametrize("answer", ['{"private": false}', "{}", ""], ids=["public", "not said", "no answer"])
def test_a_private_source_is_neither_fetched_nor_named_unless_the_repository_is_private(github, fork, answer):
    job = nightly_of_a_private_source(github, fork, answer)
    assert job.code
    assert ("Move this workflow into the private fork" in job.log) == bool(answer)
    assert "hidden" not in job.log
    assert (list(job.workspace.iterdir()), job.artifacts, github.caches) == ([], {}, [])


@needs_jq
def test_a_private_repository_may_follow_a_private_source(github, fork):
    job = nightly_of_a_private_source(github, fork, '{"private": true}')
    assert (job.code, called(job)[:3]) == (0, ["nightly", "--branch", "hidden-branch"])
    assert (job.home / "asked").read_text().split()[1] == "repos/me/fission"


@needs_jq
@pytest.mark.parametrize("state", ["disabled_inactivity", "disabled_manually", "active"])
def test_a_push_turns_the_nightly_on_only_if_idleness_turned_it_off(github, fork, state):
    workflows = [
        {"id": 6, "name": "Another", "state": "disabled_inactivity"},
        {"id": 7, "name": yaml.safe_load(NIGHTLY.read_text())["name"], "state": state},
    ]
    job = Job(github, RESUME, on_main(fork), {"ANSWER": json.dumps({"workflows": workflows})})
    enabled = ["api repos/me/fission/actions/workflows/7/enable --method PUT"]
    changes = (job.home / "asked").read_text().splitlines()[1:]
    assert (job.code, changes) == (0, enabled if state == "disabled_inactivity" else [])
