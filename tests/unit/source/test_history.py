import base64
import contextlib
import functools
import http.server
import shutil
import threading

import pytest

from pipeline.errors import PipelineError, RigError, UsageError
from pipeline.patch.patches import make_patch
from pipeline.progress import Progress
from pipeline.source import history
from pipeline.source.checkout import open_checkout
from tests.support.repos import contents


def test_history_follows_first_parents_and_can_look_inside_a_merge(repo):
    start = repo.git("rev-parse", "HEAD")
    repo.git("checkout", "-qb", "side")
    side = repo.commit({"side": "s\n"}, "Side é")
    repo.git("checkout", "-q", "main")
    main = repo.commit({"main": "m\n"}, "Main")
    repo.git("merge", "-q", "-m", "Merge", "side")
    with repo.open() as checkout:
        merge = checkout.resolve("HEAD")
        assert history.first_parents(checkout, start, merge) == (main, merge)
        assert history.parents(checkout, merge) == (main, side)
        assert history.merge_base(checkout, main, side) == start
        assert history.is_ancestor(checkout, side, merge)
        assert not history.is_ancestor(checkout, side, main)
        assert history.describe(checkout, merge) == history.CommitInfo(merge, "Merge", "Tester", ("side",))
        assert "go.mod" in history.describe(checkout, start).files
        assert history.subjects(checkout, [side, main]) == {side: "Side é", main: "Main"}
        assert history.diff(checkout, start, merge, ["side"]).count("diff --git") == 1
        revert = make_patch("revert", history.revert_patch(checkout, merge))
        assert checkout.apply(merge, revert).tree == checkout.tree(main)


def test_the_upstream_tag_is_the_nearest_release(repo):
    commits = [repo.commit({}, str(number)) for number in range(4)]
    repo.git("tag", "v1.8.0", commits[1])
    repo.git("tag", "v1.9.0", commits[2])
    repo.git("tag", "-am", "Release", "v1.10.0", commits[2])
    repo.git("tag", "v1.11.0-rc1", commits[3])
    with repo.open() as checkout:
        assert [history.upstream_tag(checkout, c) for c in commits] == [None, "v1.8.0", "v1.10.0", "v1.10.0"]


def test_fetching_deepens_a_shallow_clone_and_the_depth_lasts(repo, tmp_path):
    start = repo.git("rev-parse", "HEAD")
    middle = repo.commit({"a": "1"})
    clone = repo.clone(tmp_path / "clone", "--depth=1")
    tip = repo.commit({"a": "2"})
    with clone.open() as checkout:
        assert history.parents(checkout, middle) == ()
        with pytest.raises(UsageError, match="unshallow"):
            checkout.commit_patches("HEAD")
        assert history.fetch_branch(checkout, "main") == tip
    with clone.open() as checkout:
        assert history.is_ancestor(checkout, start, tip)
        assert checkout.resolve(tip) == tip


@pytest.mark.parametrize("by_url", [True, False])
def test_a_tip_outlives_a_force_push_and_the_locks_of_a_killed_fetch(repo, tmp_path, by_url):
    src = f"file://{repo.path}" if by_url else str(repo.clone(tmp_path / "clone").path)
    dropped = repo.commit({"a": "1"})
    with open_checkout(src, Progress()) as checkout:
        assert history.fetch_branch(checkout, "main") == dropped
    (checkout.store.git.directory / "refs/fetched/tip.lock").touch()
    repo.git("commit", "-q", "--amend", "-m", "Rewritten")
    with open_checkout(src, Progress()) as checkout:
        assert history.fetch_branch(checkout, "main") == repo.git("rev-parse", "HEAD")
        checkout.store.git("gc", "-q", "--prune=now")
        assert history.has_commit(checkout, dropped)
        assert not history.has_commit(checkout, "f" * 40)


def test_without_a_remote_the_branch_is_the_local_one(repo):
    with repo.open() as checkout:
        tip = repo.commit({"a": "1"})
        assert history.fetch_branch(checkout, "main") == tip


def test_a_missing_branch_is_bad_usage_and_a_missing_remote_is_the_rigs_fault(repo, tmp_path):
    with repo.clone(tmp_path / "clone").open() as checkout:
        for branch in ("nope", "--all", "a:b"):
            with pytest.raises(UsageError, match="Check --branch"):
                history.fetch_branch(checkout, branch)
        shutil.rmtree(repo.path)
        with pytest.raises(RigError, match="Cannot fetch"):
            history.fetch_branch(checkout, "main")
    with pytest.raises(UsageError), open_checkout(f"file://{repo.path}", Progress()):
        pass


class Guarded(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == "Basic " + base64.b64encode(b"me:s3cret/@").decode():
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        return self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def served(repo):
    repo.git("update-server-info")
    handler = functools.partial(Guarded, directory=repo.path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}/.git"
        finally:
            server.shutdown()


def test_credentials_in_a_url_are_used_and_never_shown_or_stored(repo, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with served(repo) as address:
        with open_checkout(f"http://me:s3cret%2F%40@{address}", Progress()) as checkout:
            assert checkout.resolve("main") == repo.git("rev-parse", "HEAD")
        assert "s3cret" not in repr(checkout) + repr(contents(checkout.store.home))
        for wrong in ("me:s3cret-old@", "s3cret-token@", "me:s3cret/x@", ""):
            with (
                pytest.raises(PipelineError) as caught,
                open_checkout(f"http://{wrong}{address}", Progress()),
            ):
                pass
            assert address in str(caught.value)
            assert "s3cret" not in str(caught.value) + caught.value.detail
