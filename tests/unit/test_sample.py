import os
import shlex
import shutil
import subprocess
import sys

import pytest

from pipeline.errors import RigError, UsageError
from pipeline.lab.tools.go import go_for
from pipeline.paths import resource
from pipeline.process import run
from pipeline.progress import Progress
from pipeline.sample import sample_patch, write_sample

# Any edit to sample/tree, sample/history or sample/timer.patch changes these.
GOOD = "bd114a45ba5d2e9af8249749f13c288adaeefeb4"
BAD = "d7788b96a6d0deed0d6d3deceff09b3b12c07a9d"
TIMER = "86562a11b23a81a079277c23891f83f743e5c3c3"

ANYWHERE = [
    "comment",
    "harmless",
    "podspec",
    "faults/crash-on-call",
    "faults/crash-on-start",
    "faults/release-lost",
    "faults/tenant-lister",
    "wrong-fixes/always-valid",
    "wrong-fixes/broken-test",
    "wrong-fixes/never-release",
    "wrong-fixes/overlap",
    "wrong-fixes/stale-code",
]
PLACES = [
    *(["good", name] for name in ANYWHERE),
    *(["bad", "live-read", name] for name in ANYWHERE),
    *(["bad", name] for name in ("live-read", "generation", "typo", "comment", "harmless")),
    ["good", "faults/missing-lister", "live-read"],
    ["good", "faults/tenant-lister", "live-read"],
    *(["timer", name] for name in ("harmless", "generation")),
    ["timer", "faults/missing-lister", "live-read"],
    *(
        ["timer", f"guards/{name}"]
        for name in ("healthy", "http", "latency", "package", "sustained", "timer")
    ),
]
ROUTER, TIMER_CODE, FETCHER = "pkg/router/router.go", "pkg/timer/timer.go", "cmd/fetcher/main.go"
CLI, CRD = "cmd/fission-cli/main.go", "crds/v1/fission.io_functions.yaml"
TEMPLATES = "charts/fission-all/templates"
# The patches of sample/patches/whole, and the files that each changes.
WHOLE = {
    "timer-harmless": {TIMER_CODE},
    "fetcher-harmless": {FETCHER},
    "chart-harmless": {f"{TEMPLATES}/timer.yaml"},
    "crd-harmless": {CRD},
    "cli-only": {CLI},
    "unused-template": {f"{TEMPLATES}/extra.yaml"},
    "timer-panics": {ROUTER, TIMER_CODE},
    "fetcher-no-specialize": {ROUTER, FETCHER},
    "fetcher-empty-code": {ROUTER, FETCHER},
    "chart-no-router-role": {ROUTER, f"{TEMPLATES}/rbac.yaml"},
    "chart-does-not-render": {ROUTER, f"{TEMPLATES}/timer.yaml"},
    "crd-refuses-function": {ROUTER, CRD},
    "router-and-cli": {ROUTER, CLI},
    "router-and-idle-timer": {ROUTER, TIMER_CODE},
    "storage": {"cmd/fission-bundle/main.go", "pkg/crd/types.go", "pkg/executor/executortype/poolmgr/gp.go"},
    "no-get": {f"{TEMPLATES}/rbac.yaml"},
}


def git(folder, *arguments):
    return run(["git", *arguments], cwd=folder, seconds=30).stdout.strip()


def command(*arguments):
    argv = [sys.executable, resource("tasks.py"), *arguments]
    return subprocess.run(argv, capture_output=True, text=True, timeout=60, check=False)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder)
    return folder


@pytest.fixture
def at(checkout):
    def move(revision, *patches):
        git(checkout, "checkout", "--force", "--detach", revision)
        for name in patches:
            git(checkout, "apply", sample_patch(name))

    return move


@pytest.fixture(scope="module")
def go(checkout):
    tool = go_for((checkout / "go.mod").read_text(), Progress())

    def call(verb, *arguments):
        argv = [tool.path, verb, "-trimpath", "-buildvcs=false", *arguments]
        return run(argv, cwd=checkout, env={**tool.env, "CGO_ENABLED": "0"}, seconds=600, check=False)

    return call


def test_main_runs_in_a_line_from_good_to_bad_with_fixed_ids(tmp_path):
    folder = tmp_path / "new" / "with space"
    write_sample(folder)
    assert git(folder, "rev-parse", "good", "bad", "HEAD").split() == [GOOD, BAD, BAD]
    assert git(folder, "status", "--short", "--branch") == "## main"
    assert git(folder, "rev-list", "--count", "--no-merges", "good..bad") == "14"
    assert git(folder, "rev-parse", "timer", "timer^").split() == [TIMER, GOOD]


def test_the_users_git_settings_change_no_id_and_their_repository_gets_nothing(tmp_path, monkeypatch):
    theirs = tmp_path / "theirs"
    git(tmp_path, "init", theirs)
    (tmp_path / "ignore").write_text("*.md\n")
    (tmp_path / ".gitconfig").write_text(
        f"[commit]\ngpgsign = true\n[core]\nautocrlf = true\nexcludesFile = {tmp_path / 'ignore'}\n"
    )
    with monkeypatch.context() as patched:
        patched.setenv("HOME", str(tmp_path))
        patched.setenv("GIT_COMMITTER_NAME", "another")
        patched.setenv("GIT_DIR", str(theirs / ".git"))
        patched.setenv("TZ", "Asia/Tokyo")
        write_sample(tmp_path / "sample")
    assert git(tmp_path / "sample", "rev-parse", "HEAD") == BAD
    assert git(theirs, "rev-list", "--all") == ""


@pytest.mark.parametrize(
    ("place", "cause"), [(".", "not empty"), ("notes", "not a folder"), ("notes/below", "not a folder")]
)
def test_a_place_that_is_taken_is_refused_and_left_alone(tmp_path, place, cause):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(UsageError, match=cause):
        write_sample(tmp_path / place)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("notes", "mine")]


def test_a_failed_write_leaves_no_half_sample(tmp_path, monkeypatch):
    (tmp_path / "env").symlink_to(shutil.which("env"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RigError, match="git"):
        write_sample(tmp_path / "sample")
    assert not os.path.lexists(tmp_path / "sample")


def test_a_patch_is_found_with_or_without_its_suffix_and_an_unknown_one_is_refused():
    assert sample_patch("faults/release-lost") == sample_patch("faults/release-lost.patch")
    with pytest.raises(UsageError, match="no patch named absent"):
        sample_patch("absent")


def test_every_patch_has_a_header_and_is_tried_here():
    tried = {sample_patch(name) for place in PLACES for name in place[1:]}
    tried |= {sample_patch(f"whole/{name}") for name in (*WHOLE, "live-read-and-role")}
    tried |= set(resource("sample/patches/verdicts").glob("*.patch"))
    assert tried == set(resource("sample/patches").rglob("*.patch"))
    assert all("Applies to" in " ".join(path.read_text().split("diff --git")[0].split()) for path in tried)


@pytest.mark.parametrize("place", PLACES, ids="+".join)
def test_each_patch_applies_where_it_says(checkout, at, place):
    at(*place)
    assert git(checkout, "diff", "--name-only").endswith(".go")


@pytest.mark.parametrize(
    "patch", sorted(resource("sample/patches/verdicts").glob("*.patch")), ids=lambda one: one.stem
)
def test_each_patch_for_a_verdict_applies_to_the_timers_tag(checkout, at, patch):
    at("timer")
    git(checkout, "apply", "--check", patch)


@pytest.mark.parametrize("name", WHOLE)
def test_each_patch_for_the_timers_tag_changes_the_files_that_it_should(checkout, at, name):
    at("timer", f"whole/{name}")
    assert set(git(checkout, "diff", "--name-only").split()) == WHOLE[name]


def test_the_live_read_with_its_role_is_the_live_read_and_undoes_no_get(checkout, at):
    at("timer", "faults/missing-lister", "live-read")
    expected = git(checkout, "diff")
    at("timer", "faults/missing-lister", "whole/no-get", "whole/live-read-and-role")
    assert git(checkout, "diff") == expected


@pytest.mark.parametrize("tag", ["good", "bad", "timer"])
def test_each_tag_passes_go_vet_and_its_tests(at, go, tag):
    at(tag)
    for done in (go("vet", "./..."), go("test", "./pkg/executor/fscache")):
        assert done.code == 0, done.output


def test_the_typo_and_one_commit_do_not_compile_and_the_next_commit_does(at, go):
    at("bad", "typo")
    assert "Pdo undefined" in go("build", "./pkg/...").stderr
    at("bad^{/^Rename metrics.Serve}")
    assert "undefined: metrics.Serve" in go("build", "./...").stderr
    at("bad^{/^Call metrics.Expose}")
    assert go("build", "./...").code == 0


def test_the_broken_test_patch_fails_the_caches_test(at, go):
    at("good", "wrong-fixes/broken-test")
    assert "--- FAIL: TestARepeatedUntap" in go("test", "./pkg/executor/fscache").stdout


def test_the_comment_leaves_the_binary_unchanged_and_the_harmless_patch_does_not(at, go, tmp_path):
    def binary(*patches):
        at("good", *patches)
        done = go("build", "-ldflags=-s -w -buildid=", "-o", tmp_path / "bundle", "./cmd/fission-bundle")
        assert done.code == 0, done.output
        content = (tmp_path / "bundle").read_bytes()
        (tmp_path / "bundle").unlink()
        return content

    assert binary("comment") == binary() != binary("harmless")


def test_the_command_suggests_a_validate_of_what_it_wrote(tmp_path):
    folder = tmp_path / "my sample"
    done = command("sample", folder)
    suggested = shlex.split(next(line for line in done.stdout.splitlines() if " validate " in line))
    assert suggested[1:] == ["validate", "--src", str(folder), "--patch", str(sample_patch("live-read"))]
    assert (done.returncode, git(folder, "rev-parse", "HEAD")) == (0, BAD)


def test_a_dry_run_writes_nothing_and_still_refuses_a_full_folder(tmp_path):
    assert command("--dry", "sample", tmp_path / "sample").returncode == 0
    assert not any(tmp_path.iterdir())
    (tmp_path / "notes").touch()
    assert command("--dry", "sample", tmp_path).returncode == 2
