import itertools

import pytest

from pipeline.flows.outcome import advice, against
from pipeline.model import CheckResult, Result, Trial


def trial(verdict, *checks):
    return Trial(verdict, "c0ffee", verdict, "smoke", "", checks=checks)


LEAKS, REUSES = CheckResult("reuse", "fail"), CheckResult("reuse", "pass")
TESTED = CheckResult("go-test", "pass", effect="fixes")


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


@pytest.mark.parametrize(
    ("control", "candidate", "effect", "effects"),
    [
        (trial("fail", LEAKS), trial("pass", REUSES, CheckResult("http", "pass")), "fixes", ["fixes", None]),
        (trial("pass", REUSES), trial("pass", REUSES, TESTED), "fixes", ["unchanged", "fixes"]),
        (trial("fail", LEAKS), trial("fail", LEAKS, TESTED), "unchanged", ["unchanged", "fixes"]),
        (
            trial("fail", LEAKS),
            trial("fail", REUSES, CheckResult("sustained", "fail")),
            "unchanged",
            ["fixes", None],
        ),
        (
            trial("fail", LEAKS),
            trial("fail", REUSES, CheckResult("http", "fail", effect="regresses")),
            "regresses",
            ["fixes", "regresses"],
        ),
        (
            trial("pass", REUSES, CheckResult("latency", "pass")),
            trial("pass", REUSES, CheckResult("latency", "fail", counts=False)),
            "unchanged",
            ["unchanged", None],
        ),
        (
            trial("fail", REUSES, CheckResult("go-test", "fail")),
            trial("pass", REUSES, CheckResult("go-test", "pass")),
            "unchanged",
            ["unchanged", None],
        ),
    ],
)
def test_a_trials_effect_follows_its_checks(control, candidate, effect, effects):
    compared = against(control, candidate)
    assert (compared.effect, [check.effect for check in compared.checks]) == (effect, effects)


def test_each_of_the_users_functions_is_compared_with_itself():
    control = trial(
        "fail", CheckResult("reuse", "pass", function="a"), CheckResult("reuse", "fail", function="b")
    )
    swapped = trial(
        "fail", CheckResult("reuse", "fail", function="a"), CheckResult("reuse", "pass", function="b")
    )
    assert [check.effect for check in against(control, swapped).checks] == ["regresses", "fixes"]


def test_a_fix_that_a_go_test_shows_is_not_said_to_prove_nothing():
    control = trial("pass", REUSES)
    result = Result("validate", control=control, trials=(against(control, trial("pass", REUSES, TESTED)),))
    assert advice(result, control_rolled=False) == []
