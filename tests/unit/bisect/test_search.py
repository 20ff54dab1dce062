import dataclasses
import itertools
import json
import shlex

import pytest

from pipeline.bisect.searching import Ends, bisect, search_state
from pipeline.errors import Interrupted, RigError, UsageError
from pipeline.patch.patches import make_patch, read_patches
from pipeline.report.store import load
from tests.support.histories import BUNDLE, LEAK, PASS, RIG_ERROR, Bench, Repo, git, smoked


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path / "cache"))
    return Repo(tmp_path / "repo")


@pytest.fixture
def bench(repo, tmp_path):
    return Bench(repo, tmp_path / "results")


@pytest.fixture
def culprit(repo):
    """The third of five commits."""
    repo.code(2)
    commit = repo.add("leak", "Cache the pods")
    repo.code(2)
    return commit


def search(bench, good=None, bad="main", *, find_fix=False, restart=False, src=None, **options):
    tester = bench.tester("bisect", bench.start(src), **options)
    ends = Ends(tester.checkout.resolve(good or bench.repo.root), tester.checkout.resolve(bad), find_fix)
    return bisect(tester, ends, restart=restart)


def interrupt_after(bench, trials):
    def override(_commit):
        if len(bench.tried) > trials:
            raise Interrupted(15)
        log = bench.journal.run.keep("trial", "executor.log", f"log {len(bench.tried)}")
        return dataclasses.replace(LEAK, logs={"executor": log}) if len(bench.tried) == 1 else None

    bench.override = override
    with pytest.raises(Interrupted):
        search(bench)
    bench.override = lambda commit: None


def test_the_culprit_is_saved_with_its_facts_and_a_command_that_tries_its_revert(bench, repo, culprit):
    assert search(bench) == "culprit"
    saved = load(bench.journal.run.folder)
    found = saved.culprit
    assert (found.commit, found.subject, found.author) == (culprit, "Cache the pods", "Test author")
    assert (found.parent, found.files) == (repo.git("rev-parse", f"{culprit}^"), (f"{BUNDLE}/leak.go",))
    assert found.confidence >= 0.95
    assert (len(saved.commits), saved.suspects) == (6, ())
    assert "[5 suspects, about 3 steps left]" in " ".join(bench.story.lines)
    command = shlex.split(next(note for note in saved.notes if "revert" in note))
    assert command[-3] == repo.git("rev-parse", "main")[:12]
    assert b"deleted file" in read_patches([command[-1]])[0].text


def test_a_revert_that_no_longer_applies_is_offered_on_the_culprit(bench, repo):
    culprit = repo.add("leak")
    repo.write({f"{BUNDLE}/leak.go": "package rewritten\n"})
    search(bench)
    assert f"Try it on the culprit itself:\n$ ./run validate --rev {culprit[:12]}" in bench.notes


def test_a_fix_is_the_first_commit_that_passes(bench, repo, culprit):
    repo.docs()
    fix = repo.drop("leak")
    repo.docs()
    repo.code()
    assert search(bench, "main", culprit, find_fix=True) == "culprit"
    assert bench.result.culprit.commit == fix
    assert f"--rev {culprit[:12]} --commit {fix[:12]}" in bench.notes


@pytest.mark.parametrize(
    ("good", "bad", "find_fix", "advice"),
    [
        ("main", "main", False, "two different"),
        ("main", "main~2", False, "pass"),
        ("main~2", "main", True, "drop"),
    ],
)
def test_ends_in_the_wrong_order_are_refused_before_any_trial(bench, culprit, good, bad, find_fix, advice):
    with pytest.raises(UsageError, match=advice):
        search(bench, good, bad, find_fix=find_fix)
    assert bench.tried == []


def test_ends_that_do_not_differ_say_how(bench, repo, culprit):
    repo.docs()
    assert search(bench, bad=f"{culprit}^") == "no difference"
    assert "passes (13 pass)" in bench.notes
    assert search(bench, culprit) == "no difference"
    assert "fails reuse (leak) too" in bench.notes
    assert (search(bench, "main^"), bench.tried) == ("no difference", [])
    repo.drop("leak")
    assert search(bench, culprit) == "no difference"
    assert "the other way round" in bench.notes
    assert (bench.result.culprit, bench.result.suspects) == (None, ())


def test_commits_that_build_alike_are_one_build_unless_a_check_reads_the_source(bench, repo):
    for _ in range(3):
        repo.docs()
    culprit = repo.add("leak")
    tests = [repo.write({f"{BUNDLE}/main_test.go": f"package main // {n}\n"}) for n in range(3)]
    search(bench)
    assert bench.result.culprit.commit == culprit
    assert set(bench.tried) == {repo.root, bench.result.culprit.parent, culprit, tests[-1]}
    bench.override = lambda commit: smoked(("go-test", "tests-fail")) if commit in tests[1:] else PASS
    search(bench, reads_source=True)
    assert bench.result.culprit.commit == tests[1]


def test_a_chart_change_is_a_suspect_in_the_lab_and_a_warning_elsewhere(bench, repo):
    chart = repo.write({"charts/fission-all/values.yaml": "leak: true\n"})
    repo.code()
    bench.override = lambda commit: PASS if commit == repo.root else LEAK
    search(bench)
    assert (bench.result.culprit.commit, "mismatch" in bench.notes) == (chart, False)
    bench.override = lambda commit: PASS if commit in (repo.root, chart) else LEAK
    search(bench, follows=())
    assert f"changes the chart (first at {chart[:8]})" in bench.notes


def test_a_file_that_only_a_base_patch_imports_still_counts(bench, repo):
    culprit = repo.write({"pkg/extra/extra.go": "package extra\n"})
    repo.docs()
    source = '+package main\n+import _ "example.invalid/fission/pkg/extra"\n'
    patch = make_patch("base", f"--- /dev/null\n+++ b/{BUNDLE}/base.go\n@@ -0,0 +1,2 @@\n{source}".encode())
    bench.override = lambda commit: PASS if commit == repo.root else LEAK
    assert search(bench, base_patches=(patch,)) == "culprit"
    assert bench.result.culprit.commit == culprit


@pytest.mark.parametrize("obstacle", ["broken", "crash"])
def test_commits_that_do_not_build_or_fail_another_way_are_no_evidence(bench, repo, obstacle):
    repo.code()
    repo.add(obstacle)
    repo.code()
    repo.drop(obstacle)
    culprit = repo.add("leak")
    assert search(bench) == "culprit"
    assert bench.result.culprit.commit == culprit
    repo.drop("leak")
    good = repo.code()
    hidden = (repo.add(obstacle), repo.add("leak"), repo.drop(obstacle))
    assert search(bench, good) == "range"
    assert (bench.result.culprit, bench.result.suspects) == (None, hidden)
    assert search(bench, hidden[0]) == "range"
    assert ("is untestable" if obstacle == "broken" else "in another way than reuse (leak)") in bench.notes


def test_another_checks_failure_does_not_hide_the_answer_of_the_one_asked(bench, repo):
    repo.add("overlap")
    culprit = repo.add("leak")
    repo.drop("overlap")
    assert search(bench) == "culprit"
    assert bench.result.culprit.commit == culprit


def test_one_odd_failure_of_the_bad_end_does_not_set_the_question(bench, culprit):
    bench.override = lambda _: smoked(("reuse", "calls-fail")) if len(bench.tried) == 1 else None
    assert search(bench) == "culprit"
    assert bench.result.culprit.commit == culprit


def test_a_flaky_fault_is_found_and_called_flaky(bench, culprit):
    hides = itertools.cycle([PASS, None])
    bench.override = lambda _: next(hides)
    assert search(bench) == "culprit"
    assert bench.result.culprit.commit == culprit
    assert "The fault is flaky" in bench.notes


def test_a_blamed_merge_is_searched_down_to_a_merge_inside_it(bench, repo):
    repo.code(2)
    repo.branch("feature", repo.root)
    start = repo.code()
    repo.code()
    repo.branch("detail", start)
    culprit = repo.add("leak")
    repo.code()
    inner, outer = repo.merge("detail", into="feature"), repo.merge("feature")
    repo.code()
    assert search(bench) == "culprit"
    assert (bench.result.culprit.commit, bench.result.culprit.parent) == (culprit, start)
    assert bench.result.culprit.confidence >= 0.95
    order = [entry.commit for entry in bench.result.commits]
    assert order.index(culprit) < order.index(inner) < order.index(outer)
    assert f"The change came in with the merge {outer[:8]}." in bench.result.notes


def test_each_branch_of_an_octopus_is_searched_for_a_fix(bench, repo):
    bad = repo.add("leak")
    repo.branch("one", bad)
    repo.code()
    repo.branch("two", bad)
    fix = repo.drop("leak")
    repo.code()
    repo.merge("one", "two")
    assert search(bench, "main", bad, find_fix=True) == "culprit"
    assert bench.result.culprit.commit == fix


def test_the_merge_is_the_culprit_when_only_both_sides_together_fail(bench, repo):
    before = repo.add("half")
    repo.branch("feature", repo.root)
    repo.add("other_half")
    merge = repo.merge("feature")
    assert search(bench) == "culprit"
    assert (bench.result.culprit.commit, bench.result.culprit.parent) == (merge, before)


def test_a_branch_that_was_faulty_from_its_start_is_not_blamed_for_it(bench, repo):
    start = repo.add("leak")
    good = repo.drop("leak")
    repo.branch("feature", start)
    repo.code()
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "--no-commit", "feature")
    merge = repo.add("leak")
    assert search(bench, good) == "culprit"
    assert bench.result.culprit.commit == merge


def test_a_good_end_that_came_in_as_a_second_parent_bounds_the_search(bench, repo):
    repo.branch("upstream", repo.root)
    good = repo.code()
    repo.git("switch", "main")
    culprit = repo.add("leak")
    repo.merge("upstream")
    repo.code()
    assert search(bench, good) == "culprit"
    assert bench.result.culprit.commit == culprit


def test_ends_on_two_branches_are_joined_through_their_merge_base(bench, repo, culprit):
    repo.branch("release", f"{culprit}^")
    assert search(bench, repo.code()) == "culprit"
    assert bench.result.culprit.commit == culprit
    repo.branch("mended", culprit)
    assert search(bench, repo.drop("leak")) == "no difference"
    assert f"part at {culprit[:8]}" in bench.notes


def test_a_shallow_clone_that_cannot_join_the_ends_says_how_to_deepen_it(bench, repo, culprit, tmp_path):
    repo.git("branch", "old", repo.root)
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", repo.folder.as_uri(), "shallow")
    with pytest.raises(UsageError, match="--unshallow"):
        search(bench, src=tmp_path / "shallow")


def test_a_rig_error_is_retried_and_never_counts(bench, culprit):
    bench.override = lambda _: RIG_ERROR if len(bench.tried) in (2, 3, 9) else None
    assert search(bench) == "culprit"
    assert (bench.result.culprit.commit, bench.result.problem) == (culprit, None)


def test_a_rig_that_stays_broken_stops_the_search_where_it_can_go_on(bench, culprit):
    bench.override = lambda _: RIG_ERROR if len(bench.tried) > 4 else None
    assert search(bench) == "error"
    assert (len(bench.tried), bench.result.culprit) == (7, None)
    assert "The registry is down." in bench.result.problem
    stuck_on, bench.override = bench.tried[-1], lambda _: None
    assert search(bench) == "culprit"
    assert bench.tried[0] == stuck_on


def test_a_spent_budget_gives_a_range_and_the_same_command_goes_on(bench, repo, culprit):
    assert search(bench, budget=8, clock=lambda: len(bench.tried)) == "range"
    assert len(bench.tried) == 8
    assert culprit in bench.result.suspects
    assert len(bench.result.suspects) < 5
    assert search(bench) == "culprit"
    assert repo.root not in bench.tried


def test_a_resumed_search_repeats_no_trial_and_keeps_its_logs_but_a_finished_one_starts_over(bench, culprit):
    interrupt_after(bench, 6)
    first = bench.tried[:6]
    assert search(bench) == "culprit"
    resumed = bench.tried
    assert (bench.journal.run.folder / bench.result.trials[0].logs["executor"]).read_text() == "log 1"
    search(bench)
    assert bench.tried == first + resumed


@pytest.mark.parametrize("change", [{"question": ("burst",)}, {"bad": "main^"}, {"restart": True}])
def test_another_question_or_a_restart_uses_no_saved_trial(bench, culprit, change):
    interrupt_after(bench, 4)
    search(bench, **change)
    assert len(bench.result.trials) == len(bench.tried)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"version": 1, "sta', "damaged"),
        (json.dumps({"version": 1, "state": {"trials": [{"verdict": "fine"}]}}), "damaged"),
        ("[]", "damaged"),
        ('{"version": 2}', "newer"),
    ],
)
def test_a_state_file_that_cannot_be_read_is_refused_until_a_restart(bench, repo, text, complaint):
    state = search_state(bench.results, ("reuse",), Ends(repo.root, repo.add("leak")))
    state.path.parent.mkdir(parents=True)
    state.path.write_text(text)
    with pytest.raises(UsageError, match=complaint):
        search(bench)
    assert search(bench, restart=True) == "culprit"


def test_the_same_search_cannot_run_twice_at_once(bench, repo):
    state = search_state(bench.results, ("reuse",), Ends(repo.root, repo.add("leak")))
    with state.locked(""), pytest.raises(RigError, match="same search"):
        search(bench)


def test_each_new_commit_was_one_of_the_two_that_were_expected(bench, culprit):
    expected, guesses = [], []
    bench.override = lambda _: guesses.append(list(expected))
    assert search(bench, expected=expected) == "culprit"
    moves = zip(bench.tried, bench.tried[1:], guesses, strict=False)
    assert all(len(guess) <= 2 and (after == now or after in guess) for now, after, guess in moves)
    assert len(set(bench.tried)) > 2
