"""What a candidate's verdict may claim."""

import pytest

from pipeline.checks.runner import outcome_of
from pipeline.model import CheckResult, Invoke
from pipeline.source.components import Footprint
from pipeline.trial.values import Scope
from pipeline.trial.verdict import CONTROL_BROKEN, CONTROL_SILENT, ONCE, TWICE, bounded, settled, suspects
from tests.support import results

GUARDS = {"http", "update", "healthy", "latency", "go-test"}
REUSE = CheckResult("reuse", "pass", "One pod.")
TIMED = CheckResult("latency", "pass", invokes=(Invoke(200, 0.01),))


def http(verdict, symptom=None):
    return CheckResult("http", verdict, "Seen.", symptom)


def panic(workload):
    return CheckResult("healthy", "fail", f"The {workload} logged a panic: oops.", "panic")


def settle(ours, *theirs, again=None, guards=GUARDS, works=True):
    control = {check.name: check for check in (REUSE, *theirs)} if works else None
    return settled(outcome_of([REUSE, ours]), guards, control, again and outcome_of([again]))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (http("fail", "step-3"), http("fail", "step-3")),
        (http("fail", "step-10"), http("fail", "step-9")),
        (http("fail", "step-3-no-answer"), http("fail", "step-3-no-answer")),
        (http("fail", "crash"), http("fail", "crash")),
        (http("error"), http("error")),
        (http("fail", "step-3"), REUSE),
        (panic("router"), panic("router")),
        (CheckResult("go-test", "fail", "Seen.", "tests-fail", effect="unchanged"), REUSE),
    ],
)
def test_a_guard_that_the_control_does_not_pass_does_not_count(ours, theirs):
    outcome = settle(ours, theirs)
    assert (outcome.verdict, outcome.reason, outcome.checks[1].counts) == ("pass", "One pod.", False)
    assert f"{ours.name} does not pass on the control either" in outcome.warnings[0]


@pytest.mark.parametrize(
    ("ours", "theirs", "effect"),
    [
        (http("fail", "step-3"), http("pass"), "regresses"),
        (http("fail", "step-9"), http("fail", "step-10"), None),
        (http("fail", "crash"), http("fail", "step-3"), None),
        (http("fail", "crash"), REUSE, None),
        (panic("router"), panic("executor"), None),
        (CheckResult("go-test", "fail", "Seen.", "tests-fail", effect="regresses"), REUSE, "regresses"),
    ],
)
def test_a_guard_counts_where_the_candidate_does_worse_than_the_control(ours, theirs, effect):
    outcome = settle(ours, theirs)
    assert (outcome.verdict, outcome.reason, outcome.checks[1].effect) == ("fail", ours.reason, effect)


def test_no_answer_at_an_earlier_step_than_the_controls_failure_counts_once_it_is_repeated():
    silent = http("error", "step-2-no-answer")
    assert settle(silent, http("fail", "step-9"), again=silent).verdict == "fail"


@pytest.mark.parametrize(
    ("guards", "theirs", "verdict"),
    [
        ((), http("pass"), "fail"),
        ((), http("fail", "step-2-shut-out"), "error"),
        ((), http("fail", "step-1"), "error"),
        ((), REUSE, "error"),
        (GUARDS, http("pass"), "fail"),
        (GUARDS, http("fail", "step-2-shut-out"), "pass"),
    ],
)
def test_a_step_that_a_rule_of_the_cluster_stops_fails_only_if_the_control_got_past(guards, theirs, verdict):
    stopped = http("error", "step-2-shut-out")
    assert settle(stopped, theirs, again=stopped, guards=guards).verdict == verdict


@pytest.mark.parametrize("theirs", [http("error"), CheckResult("update", "fail", symptom="crash")])
def test_a_failure_is_not_excused_by_a_control_that_could_not_be_asked(theirs):
    outcome = settle(http("fail", "step-3"), theirs)
    assert (outcome.verdict, outcome.reason) == ("error", f"Seen. {CONTROL_SILENT}")


def test_a_broken_control_makes_an_error():
    outcome = settle(http("fail", "step-3"), works=False)
    assert (outcome.verdict, outcome.reason) == ("error", f"Seen. {CONTROL_BROKEN}")


@pytest.mark.parametrize("guards", [GUARDS, ()])
def test_what_a_broken_cluster_could_explain_must_happen_twice(guards):
    lost = http("fail", "calls-fail")
    twice, once = (settle(lost, http("pass"), again=again, guards=guards) for again in (lost, http("pass")))
    assert (twice.verdict, twice.reason) == ("fail", f"Seen. {TWICE}")
    assert (once.verdict, once.reason) == ("error", f"Seen. {ONCE}")


def test_a_named_check_counts_whatever_the_control_does():
    assert settle(http("fail", "step-3"), http("fail", "step-3"), guards=()).verdict == "fail"


def test_the_control_is_not_asked_about_a_candidate_that_has_failed_anyway():
    guard = http("fail", "step-3")
    assert suspects(outcome_of([REUSE, guard]), GUARDS) == [guard]
    assert suspects(outcome_of([CheckResult("sustained", "fail", symptom="leak"), guard]), GUARDS) == []


def test_slower_calls_count_only_when_a_second_timing_agrees():
    slower = CheckResult("latency", "fail", "Slower.", "slower")
    assert settle(slower, TIMED, again=slower).verdict == "fail"
    assert settle(slower, TIMED, again=TIMED).verdict == "pass"


@pytest.mark.parametrize("guards", [GUARDS, ()])
def test_a_fix_is_not_slower_than_a_control_that_leaks_and_so_has_no_warm_calls(guards):
    untimed = CheckResult("latency", "error", "Warm calls take 30 ms.", "slower")
    outcome = settle(untimed, again=untimed, guards=guards)
    assert (outcome.verdict, outcome.checks) == ("pass", (REUSE,))
    assert "latency was left out" in outcome.warnings[0]


def bound(scope=None, paths=("a/a.go", "b/b.go"), **changes):
    footprint = Footprint(frozenset(), dict.fromkeys(paths, frozenset()), {}, ())
    return bounded(results.candidate("fix", **changes), footprint, scope or Scope())


def test_a_pass_needs_something_deployed_or_tested():
    assert bound().verdict == "pass"
    assert bound(deployed=()).verdict == bound(not_deployed=("a/a.go", "b/b.go")).verdict == "untestable"
    assert bound(deployed=(), checks=(REUSE, CheckResult("go-test", "pass"))).verdict == "pass"
    assert (
        bound(deployed=(), checks=(REUSE, CheckResult("go-test", "fail", counts=False))).verdict
        == "untestable"
    )


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"lines": results.lines(["a/a.go:1"], ["a/a.go:2"])}, "pass"),
        ({"lines": results.lines(["a/a.go:1"], ["b/b.go:2"])}, "untestable"),
        ({"lines": results.lines(["a/a.go:1"]), "not_deployed": ("b/b.go",)}, "untestable"),
        ({"lines": results.lines(["b/b.go:1"]), "not_deployed": ("b/b.go",)}, "pass"),
        ({"lines": None}, "error"),
    ],
)
def test_strict_takes_no_partial_pass(changes, verdict):
    assert bound(Scope(lines=True, strict=True), **changes).verdict == verdict
    assert bound(Scope(lines=True), **changes).verdict == "pass"
    assert bound(Scope(lines=True, strict=True), pods=10, **changes).verdict == "fail"
