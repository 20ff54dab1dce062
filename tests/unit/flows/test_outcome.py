import itertools

import pytest

from pipeline.flows.outcome import advice, against
from pipeline.model import Result, Trial


def trial(verdict):
    return Trial(verdict, "c0ffee", verdict, "smoke", "")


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


def test_an_effect_needs_two_real_verdicts():
    verdicts = ("pass", "fail", "untestable", "error")
    effects = {(a, b): against(trial(a), trial(b)).effect for a in verdicts for b in verdicts}
    assert {pair: effect for pair, effect in effects.items() if effect} == {
        ("fail", "pass"): "fixes",
        ("pass", "fail"): "regresses",
        ("pass", "pass"): "unchanged",
        ("fail", "fail"): "unchanged",
    }


def test_a_fix_over_a_control_that_was_not_restarted_comes_with_that_caveat():
    result = Result("validate", control=trial("fail"), trials=(against(trial("fail"), trial("pass")),))
    assert any("--roll-control" in note for note in advice(result, control_rolled=False))
    assert not any("--roll-control" in note for note in advice(result, control_rolled=True))
