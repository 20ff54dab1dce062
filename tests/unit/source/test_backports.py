"""Taking a commit to a fork that has gone its own way."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.errors import Untestable, UsageError
from pipeline.patch.patches import make_patch, without_files
from pipeline.progress import Progress
from pipeline.source.checkout import open_checkout

CODE = "".join(f"var v{n} = {n}\n" for n in range(30))
FIXED = CODE.replace("= 20", "= -20")
MOVED = {"old/x.go": None, "new/y.go": "// ours\n" + CODE}


def diverge(repo, upstream, fork, shared=None):
    """Leaves the fork checked out, and the fix on a branch of that name."""
    repo.commit({"old/x.go": CODE, **(shared or {})})
    repo.git("checkout", "-qb", "fix")
    repo.commit(upstream)
    repo.git("checkout", "-q", "main")
    return repo.commit(fork)


def test_a_file_that_the_fork_renamed_is_followed_as_cherry_pick_follows_it(repo):
    fork = diverge(repo, {"old/x.go": FIXED}, MOVED)
    repo.git("cherry-pick", "fix")
    mail = make_patch("p", repo.raw("format-patch", "--stdout", "-1", "fix"))
    edit = make_patch(
        "p", b"old/x.go\n<<<<<<< SEARCH\nvar v20 = 20\n=======\nvar v20 = -20\n>>>>>>> REPLACE\n"
    )
    with repo.open() as checkout:
        for patch in (*checkout.commit_patches("fix"), mail, edit):
            applied = checkout.apply(fork, patch)
            assert applied.tree == repo.git("rev-parse", "HEAD^{tree}")
            assert "followed old/x.go to its other name, new/y.go" in applied.notes


def test_a_file_that_upstream_renamed_before_the_fix_is_followed_back(repo):
    fork = diverge(repo, MOVED, {})
    repo.git("checkout", "-q", "fix")
    repo.commit({"new/y.go": "// ours\n" + FIXED})
    with repo.open() as checkout:
        tree = checkout.apply(fork, *checkout.commit_patches("fix")).tree
        assert checkout.read(tree, "old/x.go") == FIXED.encode()


def test_a_deleted_files_sibling_is_not_taken_for_its_new_name(repo):
    fork = diverge(repo, {"old/x.go": FIXED}, {"old/x.go": None}, {"old/twin.go": CODE})
    with repo.open() as checkout:
        for patch in (*checkout.commit_patches("fix"), make_patch("p", repo.raw("show", "fix"))):
            with pytest.raises(Untestable, match=r"old/x\.go does not exist"):
                checkout.apply(fork, patch)


@pytest.mark.parametrize(
    ("upstream", "cause"),
    [
        ({"old/x.go": None}, "is now new/y.go, and the patch deletes it"),
        ({"old/x.go": None, "z.go": CODE}, "is now new/y.go, and the patch renames it"),
        ({"old/more.go": "package old\n"}, "a folder that is now new"),
    ],
)
def test_a_rename_that_git_calls_a_conflict_is_refused(repo, upstream, cause):
    fork = diverge(repo, upstream, MOVED)
    with repo.open() as checkout, pytest.raises(Untestable, match=cause):
        checkout.apply(fork, *checkout.commit_patches("fix"))


def test_when_only_tests_and_docs_conflict_the_advised_flags_get_the_rest_in(repo):
    names = ["README.md", "old/x_test.go"]
    versions = [dict.fromkeys(names, f"{word}\n") for word in ("theirs", "ours", "shared")]
    fork = diverge(repo, {"old/x.go": FIXED, **versions[0]}, *versions[1:])
    with repo.open() as checkout:
        [patch] = checkout.commit_patches("fix")
        with pytest.raises(Untestable, match=r"pass --exclude README\.md --exclude old/x_test\.go\.$"):
            checkout.apply(fork, patch)
        with pytest.raises(Untestable, match="Rebase it"):
            checkout.apply(fork, patch, excludable=False)
        assert checkout.apply(fork, without_files(patch, names)).files == ("old/x.go",)


def test_when_code_conflicts_too_it_is_named_and_nothing_is_to_be_excluded(repo):
    theirs, ours = ({"README.md": word, "old/x.go": CODE.replace("20", word)} for word in ("a", "b"))
    fork = diverge(repo, theirs, ours)
    with repo.open() as checkout, pytest.raises(Untestable, match=r"old/x\.go differs.*Rebase it"):
        checkout.apply(fork, *checkout.commit_patches("fix"))


@pytest.mark.parametrize(
    ("glob", "gone"),
    [
        ("*_test.go", ["pkg/a_test.go"]),
        ("**/*_test.go", ["pkg/a_test.go"]),
        ("docs", ["docs/a.md", "pkg/docs/b.md"]),
        ("docs/*", ["docs/a.md"]),
        ("./pkg/docs/", ["pkg/docs/b.md"]),
        ("a.md", ["docs/a.md"]),
        ("doc", []),
    ],
)
def test_a_glob_leaves_out_the_files_and_folders_that_it_matches(repo, glob, gone):
    files = dict.fromkeys(["docs/a.md", "pkg/a_test.go", "pkg/b.go", "pkg/docs/b.md"], "x\n")
    rest = without_files(make_patch("p", repo.diff(files)), [glob])
    assert (
        rest.sha256 == make_patch("p", repo.diff({name: "x\n" for name in files if name not in gone})).sha256
    )
    assert all(name in rest.repairs[0] for name in gone)


def test_excluding_everything_is_refused(repo):
    with pytest.raises(UsageError, match="leaves nothing of p"):
        without_files(make_patch("p", repo.diff({"a": "a\n"})), ["*"])


@pytest.mark.parametrize("by_url", [False, True])
def test_a_branch_with_more_than_its_tip_to_offer_gets_a_warning(repo, by_url):
    repo.git("checkout", "-qb", "fix/it")
    repo.commit({"a": "1"})
    repo.git("branch", "short")
    tip = repo.commit({"a": "2"})
    repo.git("checkout", "-q", "main")
    with open_checkout(f"file://{repo.path}" if by_url else str(repo.path), Progress()) as checkout:
        warning = checkout.branch_warning("fix/it", "HEAD")
        assert "2 commits" in warning
        assert warning.endswith("--commit HEAD..fix/it.")
        for spec in ("short", tip, "main..fix/it", "fix/it~0"):
            assert checkout.branch_warning(spec, "HEAD") is None


def test_the_command_line_excludes_files_and_warns_of_a_longer_branch_and_an_idle_glob(repo, tmp_path):
    diverge(repo, {"first": "1\n"}, {"README.md": "ours\n"})
    repo.git("checkout", "-q", "fix")
    repo.commit({"old/x.go": FIXED, "README.md": "theirs\n"})
    flags = ["--src", repo.path, "--results", tmp_path / "runs", "--rev", "main", "--commit", "fix"]
    flags += ["--exclude", "*.md", "--exclude", "nothing", "--format", "json"]
    argv = [sys.executable, "-m", "invoke", "apply", *flags]
    done = subprocess.run(
        argv, cwd=Path(__file__).parents[3], capture_output=True, text=True, check=True, timeout=60
    )
    [trial] = json.loads(done.stdout)["trials"]
    assert (trial["verdict"], trial["patch"]["repairs"]) == (
        "pass",
        ["left out 1 file for --exclude: README.md"],
    )
    said = " ".join(done.stderr.split())
    assert "pass --commit main..fix" in said
    assert "--exclude nothing matches no file" in said
