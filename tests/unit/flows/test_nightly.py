import contextlib
import json
import os
import shutil
import threading
from http.server import HTTPServer

import pytest

from pipeline.errors import Interrupted, RigError, UsageError
from pipeline.flows.nightly import Nightly, nightly
from pipeline.flows.webhook import Webhook
from pipeline.report.store import load
from tests.support.handlers import QuietHandler
from tests.support.histories import PASS, RIG_ERROR, Bench, Repo, git

SECRET = "T000-secret-path"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path / "cache"))
    return Repo(tmp_path / "repo")


@pytest.fixture
def bench(repo, tmp_path):
    return Bench(repo, tmp_path / "results")


@pytest.fixture
def chat():
    class Handler(QuietHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status == 200 and self.headers["Content-Type"] == "application/json":
                server.texts.append(body["text"])
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.texts = 200, []
        server.post = Webhook(f"http://127.0.0.1:{server.server_port}/{SECRET}").post
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def night(bench, src=None, question="reuse", **watch):
    checkout = bench.start(src)

    def begin(_tip):
        return contextlib.nullcontext(bench.tester("nightly", checkout, question=(question,)))

    result = nightly(checkout, Nightly("main", bench.results, (question,), **watch), begin, bench.story)
    return result.history[-1].verdict


def story(bench):
    return [(entry.verdict, entry.culprit) for entry in bench.result.history]


def raising(error):
    def override(_commit):
        raise error

    return override


def test_a_break_and_its_fix_are_each_searched_for_and_an_idle_night_tries_nothing(bench, repo):
    assert (night(bench), len(bench.tried)) == ("pass", 1)
    repo.code()
    culprit = repo.add("leak")
    repo.code()
    assert night(bench) == "fail"
    assert load(bench.journal.run.folder).culprit.commit == culprit
    assert (night(bench), bench.tried, bench.journal) == ("fail", [], None)
    repo.code()
    assert (night(bench), len(bench.tried)) == ("fail", 1)
    fix = repo.drop("leak")
    repo.code()
    assert night(bench) == "pass"
    assert story(bench) == [("pass", None), ("fail", culprit), ("fail", None), ("pass", fix)]


def test_a_first_night_that_fails_has_nothing_to_search(bench, repo):
    repo.add("leak")
    assert (night(bench), len(bench.tried)) == ("fail", 1)
    assert "nothing to compare" in bench.notes


def test_other_settings_have_a_history_of_their_own(bench):
    night(bench)
    night(bench, question="burst")
    assert (len(bench.tried), len(bench.result.history)) == (1, 1)


def test_an_untestable_tip_is_recorded_and_the_search_starts_from_the_last_good_one(bench, repo):
    night(bench)
    culprit = repo.add("leak")
    repo.add("broken")
    assert night(bench) == "untestable"
    assert (night(bench), bench.tried) == ("untestable", [])
    repo.drop("broken")
    night(bench)
    assert story(bench) == [("pass", None), ("untestable", None), ("fail", culprit)]


@pytest.mark.parametrize("trouble", [lambda _: RIG_ERROR, raising(RigError("The lab does not start."))])
def test_a_tip_that_the_rig_spoiled_is_tried_again_the_next_night(bench, chat, trouble):
    bench.override = trouble
    assert night(bench, post=chat.post) == "error"
    assert "pass -&gt; error" in chat.texts[0]
    bench.override = lambda _: None
    assert night(bench) == "pass"


@pytest.mark.parametrize("killed", [True, False])
def test_a_search_that_was_cut_short_goes_on_though_nothing_is_new(bench, repo, killed):
    night(bench)
    culprit = repo.add("leak")
    tip = repo.code(2)
    trouble = raising(Interrupted(15)) if killed else lambda _: RIG_ERROR
    bench.override = lambda commit: trouble(commit) if len(bench.tried) > 4 else None
    if killed:
        with pytest.raises(Interrupted):
            night(bench)
    else:
        assert night(bench) == "fail"
    bench.override = lambda _: None
    assert night(bench) == "fail"
    assert tip not in bench.tried
    assert story(bench) == [("pass", None), ("fail", culprit)]


def test_a_lucky_pass_of_a_faulty_tip_is_no_fix(bench, repo):
    repo.add("leak")
    night(bench)
    tip = repo.code()
    bench.override = lambda commit: PASS if commit == tip and len(bench.tried) == 1 else None
    assert night(bench) == "fail"
    assert story(bench) == [("fail", None), ("fail", None)]


def test_after_a_force_push_the_search_goes_through_the_merge_base(bench, repo, tmp_path):
    git(tmp_path, "clone", str(repo.folder), "clone")
    base = repo.code()
    repo.code(2)
    night(bench, tmp_path / "clone")
    repo.git("reset", "--hard", base)
    culprit = repo.add("leak")
    repo.code()
    assert night(bench, tmp_path / "clone") == "fail"
    assert bench.result.culprit.commit == culprit
    assert "force-pushed" in bench.notes
    repo.git("reset", "--hard", base)
    assert (night(bench, tmp_path / "clone"), len(bench.tried)) == ("pass", 1)
    assert "wound back" in bench.notes


def test_a_last_good_commit_that_is_gone_leaves_the_verdict_without_a_search(bench, repo, tmp_path):
    repo.code()
    night(bench)
    repo.git("reset", "--hard", repo.root)
    repo.add("leak")
    git(tmp_path, "clone", repo.folder.as_uri(), "fresh")
    shutil.rmtree(tmp_path / "cache")
    assert (night(bench, tmp_path / "fresh"), len(bench.tried)) == ("fail", 1)
    assert "no longer in the source" in bench.notes


def test_a_fresh_shallow_clone_each_night_is_deepened_in_our_cache_alone(bench, repo, tmp_path):
    night(bench)
    culprit = repo.add("leak")
    repo.code(2)
    git(tmp_path, "clone", "--depth=1", repo.folder.as_uri(), "shallow")
    night(bench, tmp_path / "shallow")
    assert bench.result.culprit.commit == culprit
    assert git(tmp_path / "shallow", "rev-list", "--count", "--all") == "1"


def test_a_night_that_overlaps_the_last_changes_nothing(bench, repo):
    second = Bench(repo, bench.results)

    def overlap(_commit):
        with pytest.raises(RigError, match="still running"):
            night(second)

    bench.override = overlap
    assert night(bench) == "pass"
    assert (len(bench.tried), second.tried, second.journal) == (1, [], None)


def test_only_its_own_old_runs_and_abandoned_searches_are_deleted(bench, repo):
    others = [bench.results / name for name in ("20200101-000000-000-nightly", "state/bisect-new.json")]
    abandoned = bench.results / "state/bisect-old.json"
    others[0].mkdir(parents=True)
    abandoned.parent.mkdir()
    others[1].touch()
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    for _ in range(4):
        repo.code()
        night(bench, keep_runs=2)
    kept = [(bench.results / entry.run).exists() for entry in bench.result.history]
    assert kept == [False, False, True, True]
    assert [path.exists() for path in (*others, abandoned)] == [True, True, False]


def test_only_a_change_of_state_is_posted_and_a_subject_stays_text(bench, repo, chat):
    night(bench, post=chat.post)
    culprit = repo.add("leak", "Tell <!channel> & all")
    night(bench, post=chat.post)
    repo.code()
    night(bench, post=chat.post)
    night(bench, post=chat.post)
    (text,) = chat.texts
    assert f"Broken by {culprit[:8]} Tell &lt;!channel&gt; &amp; all" in text


def test_a_refused_post_is_sent_again_and_the_url_is_never_shown(bench, repo, chat):
    repo.add("leak")
    chat.status = 500
    assert night(bench, post=chat.post) == "fail"
    assert "The webhook answered 500" in bench.story.lines[-1]
    files = [path.read_text() for path in bench.results.rglob("*") if path.is_file()]
    assert SECRET not in "".join([*files, *bench.story.lines])
    chat.status = 200
    night(bench, post=chat.post)
    night(bench, post=chat.post)
    assert (len(chat.texts), bench.tried) == (1, [])


def test_a_webhook_that_is_down_is_reported_without_its_url(chat):
    chat.shutdown()
    chat.server_close()
    with pytest.raises(RigError, match="not reached") as caught:
        chat.post("text")
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("value", ["", SECRET, f"ftp://127.0.0.1/{SECRET}", f"http://127.0.0.1:x/{SECRET}"])
def test_a_variable_without_a_url_is_refused_without_being_quoted(monkeypatch, value):
    monkeypatch.setenv("HOOK", value)
    with pytest.raises(UsageError) as caught:
        Webhook.take_from_environment("HOOK")
    assert SECRET not in str(caught.value)


def test_the_url_is_kept_from_the_branchs_own_code(monkeypatch):
    monkeypatch.setenv("HOOK", f" http://127.0.0.1/{SECRET}\n")
    assert Webhook.take_from_environment("HOOK").url == f"http://127.0.0.1/{SECRET}"
    assert "HOOK" not in os.environ
