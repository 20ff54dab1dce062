"""Blame, repeats and effects, through the real judging on scripted answers."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from pipeline.errors import RigError
from pipeline.model import Invoke
from pipeline.verdict.run import START, WHOLE, Break, CheckRun, broke, held, spoiled
from pipeline.verdict.wording import CONTROL_BROKEN, CONTROL_NO_BETTER
from tests.support.scripted import (
    BUILT_IN,
    DOUBTFUL,
    LEAK,
    OK,
    SILENT,
    WRONG,
    Scripted,
    calls,
    scenario,
    turns,
)

STAYS_UP = "the executor stays up"
CRASH = CheckRun(broke=(Break(STAYS_UP, "The executor exited.", "crash", "certain"), WRONG.broke[0]))
UP = replace(OK, held=OK.held | {STAYS_UP})


def compared(control=None, **options):
    world = Scripted(control, **options)
    world.control()
    return world


def answer(found):
    return found.verdict, found.effect


def row(found, name):
    [check] = [check for check in found.checks if check.name == name]
    return check


def test_a_candidate_that_holds_runs_once_and_the_control_runs_no_guard():
    world = compared(guards=["burst"])
    assert (answer(world.candidate({})), world.asked) == (
        ("pass", "unchanged"),
        [("candidate", ["reuse", "burst"])],
    )


def test_a_broken_guard_regresses_once_it_has_failed_on_each_side_of_the_controls_runs():
    world = compared(guards=["burst"])
    found = world.candidate({"burst": WRONG})
    assert (answer(found), world.order) == (("fail", "regresses"), "pppcccp")
    assert (row(found, "burst").runs, row(found, "burst").failures) == (4, 4)
    assert (answer(world.candidate({"burst": WRONG})), world.order) == (("fail", "regresses"), "pppcp")


def test_with_one_repeat_a_failure_is_seen_twice_with_the_control_in_between():
    world = Scripted(guards=["burst"], repeat=1)
    assert (world.candidate({"burst": WRONG}).verdict, world.order) == ("fail", "pcp")


@pytest.mark.parametrize("hiccup", [WRONG, LEAK, spoiled("The API server went away.")])
def test_one_hiccup_on_the_control_lets_no_broken_candidate_through(hiccup):
    world = compared({"burst": turns(hiccup, OK)}, guards=["burst"])
    assert [answer(world.candidate({"burst": WRONG})) for _ in range(2)] == [("fail", "regresses")] * 2


def test_one_hiccup_of_a_guard_is_taken_for_luck_and_said():
    world = compared(guards=["burst"])
    found = world.candidate({"burst": turns(WRONG, OK)})
    assert (found.verdict, world.order) == ("pass", "ppppp")
    assert "taken for luck: it failed 1 of 5 with this patch" in found.warnings[0]


@pytest.mark.parametrize("hiccup", [WRONG, SILENT, DOUBTFUL])
@pytest.mark.parametrize("with_control", [True, False])
def test_a_named_check_that_fails_once_and_never_again_is_an_error(hiccup, with_control):
    world = compared() if with_control else Scripted()
    found = world.candidate({"reuse": turns(hiccup, OK)})
    assert (answer(found), "did not happen again" in found.reason) == (("error", None), True)


def test_a_guard_that_fails_only_after_the_earlier_checks_is_not_taken_for_luck():
    world = compared(guards=["burst"])
    found = world.candidate({"burst": lambda: WRONG if "reuse" in world.asked[-1][1] else OK})
    assert answer(found) == ("fail", "regresses")


def test_a_fault_that_shows_two_times_in_three_is_caught_with_more_runs():
    found = compared(guards=["burst"]).candidate({"burst": turns(*[WRONG, WRONG, OK] * 10)})
    assert answer(found) == ("fail", "regresses")


def test_a_step_that_fails_on_both_sides_excuses_that_step_alone():
    world = compared({"http": {3}}, guards=[calls("http", 12)])
    worse, same = world.candidate({"http": {3, 11}}), world.candidate({"http": {3}})
    assert (answer(worse), worse.reason.startswith("http, step 11 (call)")) == (("fail", "regresses"), True)
    assert (answer(same), world.order) == (("pass", "unchanged"), "pc")
    check = row(same, "http")
    assert (check.verdict, check.counts, check.effect, same.untried) == ("fail", False, "unchanged", ())
    assert "11 steps held" in check.reason


def test_the_steps_that_depend_on_an_excused_one_are_untried_and_the_others_run():
    steps = [
        {"function": {"name": "a"}},
        {"call": {"function": "a"}},
        {"function": {"name": "b"}},
        {"call": {"function": "b"}},
    ]
    world = compared({"two": {1}}, guards=[scenario("two", steps)])
    assert world.candidate({"two": {1}}).untried == (
        "two: step 2. They depend on step 1, which did not hold.",
    )
    assert answer(world.candidate({"two": {1, 4}})) == ("fail", "regresses")


def test_failing_once_at_an_earlier_step_than_the_control_is_no_regression():
    world = compared({"http": {5}}, guards=[calls("http", 6)])
    assert answer(world.candidate({"http": turns({2, 5}, {5})})) == ("pass", None)


def test_a_crash_on_both_sides_hides_no_later_check():
    world = compared({"burst": CRASH, "recovery": UP}, guards=["burst", "recovery"])
    found = world.candidate({"burst": CRASH, "recovery": WRONG})
    assert (answer(found), row(found, "burst").counts) == (("fail", "regresses"), False)


def test_the_fix_for_a_crash_is_a_fix():
    world = compared({"reuse": CRASH})
    assert (answer(world.candidate({"reuse": UP})), world.order) == (("pass", "fixes"), "pppcc")
    assert (answer(world.candidate({"reuse": UP})), world.order) == (("pass", "fixes"), "ppp")


def test_a_certain_failure_needs_no_second_run():
    for world, effect in ((compared({"reuse": LEAK}), "unchanged"), (Scripted(), None)):
        assert (answer(world.candidate({"reuse": LEAK})), world.order) == (("fail", effect), "p")


def test_a_certain_regression_runs_three_times_on_each_side():
    world = compared()
    found = world.candidate({"reuse": LEAK})
    assert (answer(found), Counter(world.order), found.checks[0].runs) == (
        ("fail", "regresses"),
        {"p": 3, "c": 2},
        3,
    )


def test_a_control_that_failed_by_luck_shows_no_fix():
    found = compared({"reuse": turns(LEAK, OK)}).candidate({})
    assert (answer(found), "may be luck" in found.warnings[0]) == (("pass", None), True)


@pytest.mark.parametrize("fault", [LEAK, WRONG])
def test_a_fix_that_fails_a_repeat_does_not_pass(fault):
    assert answer(compared({"reuse": fault}).candidate({"reuse": turns(OK, fault, OK)})) == (
        "fail",
        "unchanged",
    )


def test_a_patch_that_fixes_one_check_and_breaks_another_regresses_and_spends_no_runs_on_the_fix():
    world = compared({"reuse": LEAK}, guards=["burst"])
    assert answer(world.candidate({"burst": WRONG})) == ("fail", "regresses")
    assert sum("reuse" in checks for _, checks in world.asked) == 1


def test_a_patch_that_fails_one_named_check_as_before_and_breaks_another_regresses():
    world = compared({"reuse": LEAK}, named=["reuse", "burst"])
    assert answer(world.candidate({"reuse": LEAK, "burst": WRONG})) == ("fail", "regresses")


def test_guards_wait_for_the_named_checks():
    world = compared({"reuse": LEAK}, guards=["burst"])
    assert [check.name for check in world.candidate({"reuse": LEAK}).checks] == ["reuse"]


@pytest.mark.parametrize("silence", [SILENT, DOUBTFUL])
@pytest.mark.parametrize("check", ["reuse", "burst"])
def test_silence_is_the_patchs_fault_only_while_the_control_answers(silence, check):
    blamed = Scripted(guards=["burst"]).candidate({check: silence})
    assert (blamed.verdict, "the control worked in between" in blamed.reason) == ("fail", True)
    world = Scripted({check: silence}, guards=["burst"])
    found = world.candidate({check: silence})
    assert (found.verdict, found.reason.endswith(CONTROL_BROKEN), world.order) == ("error", True, "pc")


def test_a_cluster_that_breaks_after_the_controls_runs_blames_no_patch():
    world = compared(control := {"has": ()}, guards=["burst"])
    assert world.candidate({"burst": WRONG}).verdict == "fail"
    control["burst"] = WRONG
    assert world.candidate({"burst": WRONG}).verdict == "error"


def test_a_step_that_a_rule_of_the_clusters_stops_on_both_sides_is_an_error_or_untried():
    refused = broke("A pod was refused.", "step-2", "doubtful")
    named = Scripted({"reuse": refused}).candidate({"reuse": refused})
    assert (named.verdict, named.reason.endswith(CONTROL_NO_BETTER)) == ("error", True)
    guard = Scripted({"burst": refused}, guards=["burst"]).candidate({"burst": refused})
    assert (guard.verdict, guard.untried) == ("pass", ("burst: A pod was refused.",))


def test_a_spoiled_run_is_an_error_at_once():
    world = compared()
    found = world.candidate({"reuse": spoiled("Someone else deleted a pod.")})
    assert (found.verdict, found.reason, world.order) == ("error", "Someone else deleted a pod.", "p")


def test_a_spoiled_repeat_leaves_the_verdict_and_gives_no_effect():
    found = compared({"reuse": LEAK}).candidate({"reuse": turns(OK, spoiled("Gone."))})
    assert (answer(found), "ended in an error" in found.warnings[0]) == (("pass", None), True)


def test_a_control_that_cannot_be_run_excuses_and_blames_nothing():
    def fails():
        raise RigError("The registry is down.")

    for start in (fails, broke("It does not start.", None, "certain")):
        found = Scripted({START: start}, guards=["burst"]).candidate({"burst": WRONG})
        assert (found.verdict, "could not be confirmed" in found.reason) == ("error", True)


def test_starting_up_is_a_check_like_any_other():
    panics, hangs = (
        broke("It panics.", None, "certain"),
        CheckRun(broke=(Break(WHOLE, "Not ready.", None, serving=False),)),
    )
    seen = []
    for control, start in (({}, panics), ({}, hangs), ({START: hangs}, hangs), ({}, turns(hangs, OK))):
        found = (world := Scripted(control)).candidate({START: start})
        seen.append((found.verdict, world.order, found.started))
    assert seen == [
        ("untestable", "p", False),
        ("untestable", "pcp", False),
        ("error", "pc", False),
        ("error", "pcpp", False),
    ]


@pytest.mark.parametrize(
    ("run", "verdict", "order"),
    [
        (WRONG, "fail", "p"),
        (SILENT, "fail", "pp"),
        (turns(SILENT, OK), "error", "ppp"),
        (DOUBTFUL, "error", "p"),
    ],
)
def test_with_no_control_a_sign_of_rig_trouble_is_an_error(run, verdict, order):
    world = Scripted()
    assert (world.alone({"reuse": run}).verdict, world.order) == (verdict, order)


def test_a_candidate_cannot_switch_off_a_step_by_moving_a_file_or_dropping_a_workload():
    steps = [{"function": {"name": "f"}}, {"call": {"function": "f"}, "needs": ["pkg/routes.go"]}]
    guards = [scenario("http", steps), scenario("timer", steps[:1], needs=["timer"])]
    world = compared({"has": {"pkg/routes.go", "timer"}}, guards=guards)
    assert answer(world.candidate({"has": {"timer"}, "http": {2}})) == ("fail", "regresses")
    assert answer(world.candidate({"has": {"timer"}})) == ("pass", "unchanged")
    dropped = world.candidate({"has": {"pkg/routes.go"}})
    assert (answer(dropped), "needs timer" in dropped.reason) == (("fail", "regresses"), True)


def test_a_feature_that_only_the_candidate_has_is_tried_and_cannot_be_worse():
    world = compared(guards=[scenario("timer", [{"function": {"name": "f"}}], needs=["timer"])])
    assert row(world.candidate({"has": {"timer"}}), "timer").verdict == "pass"
    broken = world.candidate({"has": {"timer"}, "timer": {1}})
    assert (broken.verdict, row(broken, "timer").counts) == ("pass", False)
    assert "timer was left out" in world.candidate({}).warnings[0]


def panic(*messages):
    step = "the timer logs no panic"
    return CheckRun(
        "", broke=tuple(Break(step, one, "panic", "certain", variant=one, after="reuse") for one in messages)
    )


def test_a_panic_that_the_control_logs_too_is_failing_already_and_excuses_no_other():
    world = compared({"healthy": panic("nil map")}, guards=["healthy"])
    same = world.candidate({"healthy": panic("nil map")})
    assert (same.verdict, row(same, "healthy").counts) == ("pass", False)
    assert world.asked[-1] == ("control", ["reuse", "healthy"])
    assert answer(world.candidate({"healthy": panic("nil map", "out of range")})) == ("fail", "regresses")


def timed(*milliseconds):
    times = (milliseconds * 50)[:50]
    return held("Timed.", invokes=tuple(Invoke(200, (one + at % 5) / 1000) for at, one in enumerate(times)))


@pytest.mark.parametrize(
    ("ours", "verdict", "untried"),
    [
        (timed(40), "pass", 0),
        (timed(*[190] * 9, 40), "fail", 0),
        (turns(timed(190), timed(40)), "pass", 0),
        (turns(timed(40, 190), timed(190)), "fail", 0),
        (timed(40, 190), "pass", 1),
    ],
)
def test_latency_that_is_unknown_gets_more_samples_and_is_then_untried(ours, verdict, untried):
    found = Scripted({"latency": timed(40)}, guards=["latency"]).candidate({"latency": ours})
    assert (found.verdict, len(found.untried)) == (verdict, untried)


@pytest.mark.parametrize(
    ("theirs", "ours", "verdict", "times_control"),
    [(3, 15, "pass", False), (3, 60, "fail", True), (50, 60, "pass", True)],
)
def test_the_control_is_timed_only_for_calls_that_could_be_too_slow(theirs, ours, verdict, times_control):
    world = Scripted({"latency": timed(theirs)}, guards=["latency"])
    assert (world.candidate({"latency": timed(ours)}).verdict, "c" in world.order) == (verdict, times_control)


@pytest.mark.parametrize(
    ("rate", "most_missed", "shared"), [(0.01, 0.005, 1), (0.05, 0.005, 1), (0.3, 0.02, 1), (0.3, 0.02, 10)]
)
def test_a_guard_that_fails_at_random_on_both_sides_gives_almost_no_wrong_verdict(rate, most_missed, shared):
    """`shared` candidates use the same control's runs."""
    dice, trials, seen = random.Random(1), 2000, Counter()

    def flaky():
        return WRONG if dice.random() < rate else OK

    for kind, guard in (("harmless", flaky), ("broken", WRONG)):
        for _ in range(trials // shared):
            world = Scripted({"burst": flaky}, guards=["burst"])
            seen.update((kind, world.candidate({"burst": guard}).verdict) for _ in range(shared))
    assert seen["harmless", "fail"] <= 0.005 * trials
    assert seen["broken", "pass"] <= most_missed * trials
    assert rate > 0.05 or max(seen["harmless", "error"], seen["broken", "error"]) <= 0.05 * trials


def test_each_of_the_users_functions_is_compared_with_itself():
    reuse = [replace(BUILT_IN["reuse"], function=name, calls=None) for name in "ab"]
    world = compared({"reuse of b": LEAK}, named=reuse)
    found = world.candidate({"reuse of a": LEAK})
    assert (answer(found), [check.verdict for check in found.checks]) == (
        ("fail", "regresses"),
        ["fail", "pass"],
    )


@pytest.mark.parametrize(
    ("start", "verdict"), [(broke("It panics.", None, "certain"), "untestable"), (DOUBTFUL, "error")]
)
def test_a_side_with_no_control_that_does_not_start_is_asked_nothing_more(start, verdict):
    assert Scripted(guards=["burst"]).alone({START: start}).verdict == verdict


def test_a_milder_failure_of_the_controls_excuses_no_patch_that_stops_fission_serving():
    world = compared({"recovery": WRONG}, guards=["recovery"])
    assert answer(world.candidate({"recovery": SILENT})) == ("fail", "regresses")


@pytest.mark.parametrize("control", [{}, {"http": {2}}])
def test_the_logs_are_read_for_panics_after_a_guards_repeats(control):
    world = compared(control, guards=[calls("http", 3), "healthy"])
    assert world.candidate({"http": turns({2}, control.get("http", ()))}).verdict == "pass"
    assert [checks[-1] for _, checks in world.asked[-2:]] == ["http", "healthy"]
