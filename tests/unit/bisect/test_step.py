import itertools

import pytest

from pipeline.bisect.search.line import CommitLine, Observation
from pipeline.bisect.search.step import Narrowed, Stopped, Try, likely_range, next_step


def line_of(size):
    return CommitLine(tuple((str(n),) for n in range(size + 1)))


def play(line, outcome, confidence=0.95):
    seen = []
    while isinstance(step := next_step(line, seen, confidence), Try):
        seen.append(Observation(step.commit, outcome(int(step.commit))))
        assert len(seen) < 2000
    return step, seen


def steady(culprit, **others):
    def outcome(n):
        special = next((name for name, commits in others.items() if n in commits), None)
        return special or ("faulty" if n >= culprit else "clean")

    return outcome


def deployments(seen):
    return [int(commit) for commit, _ in itertools.groupby(run.commit for run in seen)]


@pytest.mark.parametrize("size", [1, 2, 3, 68])
def test_every_culprit_of_a_steady_fault_is_found_in_two_builds_more_than_a_binary_search(size):
    for culprit in range(1, size + 1):
        step, seen = play(line_of(size), steady(culprit))
        assert (step.clean, step.faulty) == (culprit - 1, culprit)
        assert len({run.commit for run in seen}) <= (size - 1).bit_length() + 2


def test_both_ends_are_tried_before_anything_between_them():
    assert deployments(play(line_of(20), steady(7))[1])[:2] == [20, 0]


def test_the_culprit_and_its_parent_are_each_rolled_again_before_it_is_named():
    for culprit in range(1, 21):
        rolled = deployments(play(line_of(20), steady(culprit))[1])
        assert set(rolled[-2:]) == {culprit - 1, culprit} <= set(rolled[:-2])


def test_commits_that_build_alike_cost_one_build_and_the_real_pair_is_confirmed():
    line = CommitLine((("0", "1"), ("2", "3", "4"), ("5", "6"), ("7", "8")))
    step, seen = play(line, steady(5))
    assert (step.clean, step.faulty) == (1, 2)
    assert set(deployments(seen)[-2:]) == {4, 5}
    assert not {"1", "3", "6", "7"} & {run.commit for run in seen}


def test_no_culprit_is_named_when_commits_thought_alike_turn_out_to_differ():
    step, _ = play(CommitLine((("0",), ("1", "2", "3"), ("4",))), steady(3))
    assert isinstance(step, Stopped)


def test_ends_that_build_alike_need_no_run():
    assert next_step(CommitLine((("0", "1"),)), [], 0.95) == Stopped("same build", "1")


@pytest.mark.parametrize(
    ("outcome", "ending"),
    [
        (steady(99), Stopped("bad end passes", "9")),
        (steady(0), Stopped("good end fails", "0")),
        (steady(5, untestable={9}), Stopped("blocked end", "9")),
        (steady(5, unclear={0}), Stopped("blocked end", "0")),
    ],
)
def test_ends_that_cannot_bound_a_search_stop_it(outcome, ending):
    step, seen = play(line_of(9), outcome)
    assert step == ending
    assert {run.commit for run in seen} <= {"0", "9"}


def test_a_fault_that_shows_once_and_never_again_is_not_searched_for():
    outcomes = itertools.chain(["faulty"], itertools.repeat("clean"))
    assert play(line_of(9), lambda _: next(outcomes))[0] == Stopped("too rare", "9")


@pytest.mark.parametrize("kind", ["untestable", "unclear"])
def test_commits_without_an_answer_are_stepped_around_or_leave_a_range(kind):
    around, _ = play(line_of(40), steady(30, **{kind: range(15, 26)}))
    hidden, _ = play(line_of(40), steady(20, **{kind: range(15, 26)}))
    assert (around.clean, around.faulty) == (29, 30)
    assert (hidden.clean, hidden.faulty) == (14, 26)


def test_a_commit_that_does_not_build_is_tried_once():
    _, seen = play(line_of(8), steady(4, untestable={4}))
    assert [run.commit for run in seen].count("4") == 1


def test_a_long_run_of_broken_commits_is_jumped_rather_than_walked():
    _, seen = play(line_of(1000), steady(900, untestable=range(400, 600)))
    assert sum(run.outcome == "untestable" for run in seen) <= 4


def test_a_flaky_fault_is_repeated_on_the_deployed_commit():
    shows = itertools.cycle(["clean", "clean", "faulty"])
    step, seen = play(line_of(64), lambda n: next(shows) if n >= 23 else "clean")
    assert step.faulty == 23
    assert len(deployments(seen)) <= 12 < 40 <= len(seen)


def test_a_pass_that_misleads_is_found_out():
    lucky = iter(["clean", "clean"])
    step, _ = play(line_of(64), lambda n: next(lucky, "faulty") if n == 32 else steady(10)(n))
    assert step.faulty == 10


def test_one_stray_failure_on_a_good_commit_does_not_make_it_the_culprit():
    stray = iter(["faulty"])
    step, _ = play(line_of(64), lambda n: next(stray, "clean") if n == 32 else steady(50)(n))
    assert step.faulty == 50


def test_a_rig_that_starts_to_fail_everything_blames_nobody():
    runs = itertools.count()
    step, _ = play(line_of(64), lambda n: "faulty" if next(runs) > 7 else steady(50)(n))
    assert step == Stopped("good end fails", "0")


def test_more_confidence_costs_more_runs():
    (usual, few), (sure, many) = (play(line_of(64), steady(9), wanted) for wanted in (0.95, 0.9999))
    assert isinstance(usual, Narrowed)
    assert sure.confidence >= 0.9999 > usual.confidence
    assert len(many) > len(few)


def test_the_likely_range_shrinks_around_the_culprit():
    line = line_of(100)
    _, seen = play(line, steady(37))
    ranges = [likely_range(line, seen[:n], 0.95) for n in range(len(seen) + 1)]
    assert all(low < 37 <= high for low, high in ranges)
    assert ranges[0] == (0, 100)
    assert ranges[-1] == (36, 37)
