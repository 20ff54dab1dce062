import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline.errors import RigError, UsageError
from pipeline.patch.patches import make_patch
from pipeline.progress import Progress
from pipeline.source import history
from pipeline.source.checkout import open_checkout
from tests.support.repos import Repo, contents

EDIT = {"pkg/a.go": "package pkg\n\nvar a = 2\n"}


def state(folder):
    stats = {path: path.lstat() for path in (folder, *folder.rglob("*"))}
    return contents(folder), {path: (s.st_mtime_ns, s.st_ctime_ns, s.st_nlink) for path, s in stats.items()}


def test_nothing_in_the_users_checkout_changes_not_even_a_time(repo, tmp_path):
    clone = repo.clone(tmp_path / "clone")
    tip = repo.commit({"later": "x\n"})
    patch = clone.diff(EDIT)
    clone.git("update-index", "--split-index")
    clone.write({"go.mod": "module other\n", "new.go": "package x\n"})
    os.utime(clone.path / "pkg/a.go", (1, 1))  # Tempts git to refresh the index.
    before = state(clone.path)
    with clone.open() as checkout:
        assert checkout.uncommitted()
        tree = checkout.apply(checkout.resolve("HEAD"), make_patch("p", patch)).tree
        with checkout.worktree(checkout.apply(tree, checkout.worktree_patch()).tree):
            assert history.fetch_branch(checkout, "main") == tip
    assert state(clone.path) == before


def test_ambient_variables_settings_hooks_and_attributes_change_nothing(repo, tmp_path, monkeypatch):
    repo.commit({".gitattributes": "*.go eol=crlf ident filter=spy\n"})
    repo.commit(EDIT)
    spy = tmp_path / "hooks/post-index-change"
    spy.parent.mkdir()
    spy.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    spy.chmod(0o755)
    odd = (
        f"[core]\nautocrlf=true\nhooksPath={spy.parent}\nfsmonitor={spy}\n[diff]\nnoprefix=true\nexternal={spy}\n"
        f'[color]\nui=always\n[apply]\nwhitespace=error\n[filter "spy"]\nclean={spy}\nsmudge={spy}\n'
    )
    (tmp_path / "gitconfig").write_text(odd)
    with (repo.path / ".git/config").open("a") as config:
        config.write(odd)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    for name in ("DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "COMMON_DIR", "CONFIG_PARAMETERS"):
        monkeypatch.setenv(f"GIT_{name}", str(tmp_path / "elsewhere"))
    with repo.open() as checkout:
        assert not checkout.uncommitted()
        applied = checkout.apply(checkout.resolve("HEAD~"), *checkout.commit_patches("HEAD"))
        with checkout.worktree(applied.tree) as folder:
            assert (folder / "pkg/a.go").read_bytes() == EDIT["pkg/a.go"].encode()
    assert not (tmp_path / "ran").exists()
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize(
    ("src", "cause"), [("missing", "no folder"), ("pkg", "not a git repository"), ("go.mod", "no folder")]
)
def test_a_src_that_is_no_repository_is_refused(repo, src, cause):
    with pytest.raises(UsageError, match=cause), Repo(repo.path / src).open():
        pass


@pytest.mark.parametrize(
    "rev", ["nope", "", "--all", "HEAD~9", "HEAD^{tree}", "^HEAD", "HEAD..HEAD", "f" * 40]
)
def test_an_unknown_revision_is_refused(repo, rev):
    with repo.open() as checkout, pytest.raises(UsageError, match="no commit called"):
        checkout.resolve(rev)


def test_a_commit_without_the_bundle_is_not_fission(repo):
    repo.commit({"cmd/fission-bundle/main.go": None})
    with repo.open() as checkout:
        checkout.require_fission(checkout.resolve("HEAD~"))
        with pytest.raises(UsageError, match="has no cmd/fission-bundle"):
            checkout.require_fission(checkout.resolve("HEAD"))


@pytest.mark.parametrize("kind", ["linked", "shallow", "bare", "borrowing", "foreign", "url"])
def test_every_kind_of_checkout_opens(repo, tmp_path, kind):
    tip, other = repo.commit(EDIT), tmp_path / "other place"
    if kind == "linked":
        repo.git("worktree", "add", "-q", "--detach", other)
        repo.commit({})
    else:
        options = {"shallow": ["--depth=1"], "bare": ["--bare"], "borrowing": ["--reference", repo.path]}
        repo.clone(other, *options.get(kind, []))
    if kind == "foreign":
        if os.geteuid():
            pytest.skip("Only root can give a checkout to another user.")
        for path in (other, *other.rglob("*")):
            os.chown(path, 12345, 12345)
    with open_checkout(f"file://{repo.path}" if kind == "url" else str(other), Progress()) as checkout:
        assert checkout.resolve("HEAD") == tip
        assert checkout.read(tip, "pkg/a.go") == EDIT["pkg/a.go"].encode()
        assert not checkout.uncommitted()


def test_commits_outlive_the_users_rewrites_and_gc_without_the_cache_piling_up(repo):
    dropped = []
    for number in range(14):
        repo.write({"pkg/a.go": f"// {number}\n"})
        repo.git("commit", "-qa", "--amend", "-m", "Again")
        repo.git("repack", "-adq")
        with repo.open() as checkout:
            dropped.append(checkout.resolve("HEAD"))
    shutil.rmtree(repo.path)
    assert [checkout.read(commit, "pkg/a.go") for commit in dropped] == [b"// %d\n" % n for n in range(14)]
    assert len(list(checkout.store.objects.glob("pack/*.pack"))) < 5


def test_an_odd_path_and_a_damaged_object_that_no_commit_needs_do_not_stop_the_copy(repo, tmp_path):
    clone = repo.clone(tmp_path / 'a:"b\\é')
    clone.write({f".git/objects/12/{'3' * 38}": ""})
    for _ in range(2):
        with clone.open() as checkout:
            assert checkout.read(checkout.resolve("HEAD"), "go.mod") == b"module example.test/m\n"


def test_reading_tells_files_folders_and_missing_paths_apart(repo):
    with repo.open() as checkout:
        tree = checkout.tree(checkout.resolve("main"))
        assert checkout.entry(tree, "pkg") == repo.git("rev-parse", "HEAD:pkg")
        assert (
            checkout.entry(tree, "pkg/*") is checkout.read(tree, "pkg") is checkout.read(tree, "no") is None
        )
        assert checkout.grep(tree, "var (a|b)", ["pkg"]) == [("pkg/a.go", 3, "var a = 1")]
        assert checkout.grep(tree, "var", ["cmd"]) == []


def test_uncommitted_work_is_staged_unstaged_and_new_code(repo):
    repo.write({"debug.log": "ignored"})
    with repo.open() as checkout:
        assert not checkout.uncommitted()
        with pytest.raises(UsageError, match="no uncommitted changes"):
            checkout.worktree_patch()
        repo.write({"go.mod": None, **EDIT})
        assert checkout.uncommitted()
        repo.write({"staged": "1\n", "new dir/testdata/new.bin": b"\0\1"})
        repo.git("add", "staged")
        applied = checkout.apply(checkout.resolve("HEAD"), checkout.worktree_patch())
        assert applied.tree == checkout.tree(checkout.resolve(repo.commit({})))


@pytest.mark.parametrize("option", ["--config=core.autocrlf=true", "--sparse"])
def test_converted_line_ends_and_sparse_folders_are_not_uncommitted_work(repo, tmp_path, option):
    clone = repo.clone(tmp_path / "clone", option)
    with clone.open() as checkout:
        (clone.path / "go.mod").touch()
        assert not checkout.uncommitted()
        clone.write({"go.mod": (clone.path / "go.mod").read_bytes() * 2})
        applied = checkout.apply(checkout.resolve("HEAD"), checkout.worktree_patch())
        assert applied.files == ("go.mod",)
        assert checkout.read(applied.tree, "go.mod") == b"module example.test/m\n" * 2


def test_a_partial_clone_is_not_filled_in_and_its_gaps_are_not_blamed_on_a_patch(repo, tmp_path):
    patch = make_patch("p", repo.diff(EDIT))
    repo.commit({"pkg/a.go": "package later\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = repo.clone(tmp_path / "clone", "--filter=blob:none")
    before = state(clone.path)
    with clone.open() as checkout, pytest.raises(RigError):
        checkout.apply(checkout.resolve("HEAD~"), patch)
    assert state(clone.path) == before


def test_a_range_is_one_candidate_with_only_what_its_branch_added(repo):
    repo.git("checkout", "-qb", "fix")
    repo.commit(EDIT)
    repo.commit({"b": "b\n"})
    repo.git("checkout", "-q", "main")
    main = repo.commit({"c": "c\n"})
    with repo.open() as checkout:
        assert checkout.apply(main, *checkout.commit_patches("main..fix")).files == ("b", "pkg/a.go")
        assert checkout.apply(main, *checkout.commit_patches("fix")).files == ("b",)
        with pytest.raises(UsageError, match="changes nothing"):
            checkout.commit_patches("fix..fix~")


def test_a_worktree_is_reused_with_only_changed_files_rewritten(repo):
    new = repo.commit(EDIT)
    with repo.open() as checkout, checkout.worktree(checkout.resolve("HEAD~")) as first:
        written = (first / "go.mod").stat()
    with repo.open() as checkout, checkout.worktree(new) as second:
        assert second == first
        assert (second / "go.mod").stat().st_mtime_ns == written.st_mtime_ns
        assert (second / "pkg/a.go").read_text() == EDIT["pkg/a.go"]


@pytest.mark.parametrize("leftover", ["index.lock", "index"])
def test_a_worktree_is_clean_after_tests_and_a_kill_dirtied_it(repo, tmp_path, leftover):
    outside = tmp_path / "outside"
    Repo(outside).write({"keep": "mine"})
    with repo.open() as checkout:
        with checkout.worktree(checkout.resolve("HEAD")) as folder:
            clean = contents(folder)
            junk = {
                "pkg/a.go": "package pkg\n\nvar a = 7\n",
                "go.mod": None,
                "x.log": "",
                "pkg/.git/x": "",
                "ro/x": "",
            }
            Repo(folder).write(junk)
            (folder / "ro").chmod(0o500)
            shutil.rmtree(folder / "cmd")
            (folder / "cmd").symlink_to(outside)
            (folder.parent / leftover).write_text("half written")
        with checkout.worktree(checkout.resolve("HEAD")) as folder:
            assert contents(folder) == clean
    assert contents(outside) == {"keep": b"mine"}


def test_runs_at_once_each_get_their_own_tree(repo):
    def trial(number):
        text = b"--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+%d\n" % number
        with repo.open() as checkout:
            tree = checkout.apply(checkout.resolve("HEAD"), make_patch("p", text)).tree
            with checkout.worktree(tree) as mine, checkout.worktree(checkout.resolve("HEAD")) as other:
                return (mine / "n").read_text(), (other / "n").exists()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(trial, range(8))) == [(f"{n}\n", False) for n in range(8)]


@pytest.mark.parametrize(
    ("by_url", "files"),
    [
        (False, "objects/??/*"),
        (False, "objects/pack/*.idx"),
        (True, "objects/pack/*.pack"),
        (True, "refs/heads/*"),
    ],
)
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:14] + bytes(len(data) - 14)])
def test_a_damaged_cache_heals_itself(repo, by_url, files, damage):
    patch = make_patch("p", repo.diff(EDIT))

    def build():
        with open_checkout(f"file://{repo.path}" if by_url else str(repo.path), Progress()) as checkout:
            tree = checkout.apply(checkout.resolve("main"), patch).tree
            assert checkout.read(tree, "pkg/a.go") == EDIT["pkg/a.go"].encode()
            assert checkout.read(tree, "go.mod") == b"module example.test/m\n"
        return checkout.store

    store = build()
    assert not store.heal()
    victims = list(store.git.directory.glob(files))
    assert victims
    for path in victims:
        path.chmod(0o644)
        path.write_bytes(damage(path.read_bytes()))
    build()
