import itertools

import pytest

from pipeline.flows.outcome import advice
from pipeline.model import Result, Trial


def trial(verdict, effect=None):
    return Trial(verdict, "c0ffee", verdict, "smoke", "", effect)


@pytest.mark.parametrize(
    ("control", "candidates", "verdict"),
    [
        ("fail", ["pass"], "pass"),
        ("fail", ["pass", "untestable"], "untestable"),
        ("pass", ["pass", "untestable", "fail"], "fail"),
        ("fail", ["untestable", "fail", "error"], "error"),
        ("untestable", ["pass"], "error"),
        ("error", ["pass"], "error"),
        ("fail", [], "error"),
    ],
)
def test_a_runs_verdict_is_its_worst_candidates_in_any_order(control, candidates, verdict):
    for order in itertools.permutations(candidates):
        assert Result("validate", control=trial(control), trials=tuple(map(trial, order))).verdict == verdict


def test_a_fix_over_a_control_that_was_not_restarted_comes_with_that_caveat():
    result = Result("validate", control=trial("fail"), trials=(trial("pass", "fixes"),))
    assert any("--roll-control" in note for note in advice(result, control_rolled=False))
    assert not any("--roll-control" in note for note in advice(result, control_rolled=True))


def test_a_fix_that_a_go_test_shows_is_not_said_to_prove_nothing():
    result = Result("validate", control=trial("pass"), trials=(trial("pass", "fixes"),))
    assert advice(result, control_rolled=False) == []


@pytest.mark.parametrize(("other", "advised"), [(trial("pass"), True), (trial("fail", "regresses"), False)])
def test_the_fault_is_not_said_to_be_absent_under_a_regression(other, advised):
    result = Result("validate", control=trial("pass"), trials=(trial("pass"), other))
    assert any("did not reproduce" in note for note in advice(result, control_rolled=True)) == advised
