import copy
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.checks.reuse.judge import judge, lost_pods
from pipeline.checks.reuse.observe import Round
from pipeline.fission.function import cannot_show_reuse
from pipeline.model import Invoke
from tests.support.kube_objects import function, pod


def round_of(served, *, ours=True, before="", **changes):
    """One letter for each call, naming its pod; `!` for a call that timed out."""
    subject = function(ours=ours)
    new = sorted(set(served) - set(before) - {"!"})
    invokes = tuple(Invoke(None, 40, error="no reply") if p == "!" else Invoke(200, 0.1, p) for p in served)
    pods = tuple(map(pod, before)), tuple(map(pod, new))
    seen = Round(subject, 0.2, invokes, *pods, frozenset(), len(new), len(served.strip("!")), subject.raw, {})
    return replace(seen, **changes)


def edited(key, value, **spec):
    raw = copy.deepcopy(function().raw)
    raw["spec"] |= spec
    raw["metadata"][key] = value
    return raw


@pytest.mark.parametrize(
    ("seen", "outcome"),
    [
        pytest.param(round_of("aaaa"), "reused", id="one pod"),
        pytest.param(round_of("abcd"), "leak", id="a pod for each call"),
        pytest.param(round_of("abab"), "extra-pod", id="the release race"),
        pytest.param(round_of("aabb", stuck=0), "reused", id="a second pod, and both are free"),
        pytest.param(round_of("aabb", stuck=1), "leak", id="a second pod, and the first is stuck"),
        pytest.param(round_of("aaaa", unused=3), "leak", id="pods that left the pool and served nothing"),
        pytest.param(round_of("abc!"), "leak", id="a timeout after a proven leak"),
        pytest.param(round_of("ab!"), "call-failed", id="a timeout before one"),
        pytest.param(round_of("!"), "call-failed", id="no answer at all"),
        pytest.param(round_of("aaaa", cold_starts=0), "spoiled", id="the counter was reset"),
        pytest.param(round_of("abcd", cold_starts=1), "spoiled", id="the counter denies the leak"),
        pytest.param(round_of("aaaa", new=(), cold_starts=0), "spoiled", id="zero to zero"),
        pytest.param(
            round_of("aaab", new=(pod("a"),), cold_starts=1), "spoiled", id="a reply from a stranger"
        ),
        pytest.param(round_of("aabb", gone=frozenset("a")), "spoiled", id="a pod taken by someone else"),
        pytest.param(
            round_of("abcd", after=edited("generation", 2, idletimeout=7)),
            "spoiled",
            id="the function was edited",
        ),
        pytest.param(
            round_of("abcd", after=edited("generation", 2, resources={}, unset={"timeout": 0})),
            "leak",
            id="Fission wrote it back with its empty fields",
        ),
        pytest.param(
            round_of("abcd", after=edited("resourceVersion", "9")), "leak", id="only its status was"
        ),
        pytest.param(round_of("abcd", after=None), "spoiled", id="the function was deleted"),
        pytest.param(round_of("aaaa", ours=False, before="a"), "reused", id="a pod that was warm already"),
        pytest.param(round_of("abc", ours=False, routed=5), "spoiled", id="others' calls spoil a leak"),
        pytest.param(
            round_of("aaaa", ours=False, routed=9), "reused", id="others' calls cannot spoil a pass"
        ),
        pytest.param(
            round_of("aaaa", ours=False, routed=1), "spoiled", id="a cache answered for the function"
        ),
    ],
)
def test_a_round_is_judged_on_all_its_evidence(seen, outcome):
    assert judge(seen, frozenset()).finding == outcome


def test_pods_that_the_executor_released_still_count_as_not_reused():
    assert judge(round_of("abcd", gone=frozenset("ab")), frozenset("ab")).finding == "leak"


def test_a_repeat_on_the_same_function_may_take_no_new_pod():
    assert judge(round_of("acac", ours=False, before="ab"), frozenset(), allowed=0).finding == "extra-pod"


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(st.text("abc", min_size=4, max_size=6), st.booleans(), st.integers(0, 4))
def test_reuse_needs_every_call_answered_by_one_pod_that_the_counter_confirms(served, failed, cold_starts):
    seen = round_of(served + "!" * failed, cold_starts=cold_starts)
    proven = len(set(served)) == 1 and not failed and cold_starts == 1
    assert (judge(seen, frozenset()).finding == "reused") == proven


@pytest.mark.parametrize(
    ("subject", "why"),
    [
        (function(onceOnly=True), "onceOnly"),
        (function(environment={"allowedFunctionsPerContainer": "infinite"}), "infinite"),
        (function(InvokeStrategy={"ExecutionStrategy": {"ExecutorType": "newdeploy"}}), "newdeploy"),
        (function(requestsPerPod=8), "--invokes 11"),
    ],
)
def test_a_function_that_cannot_show_reuse_is_told_apart_with_the_reason(subject, why):
    assert why in cannot_show_reuse(subject, 10)
    assert cannot_show_reuse(function(requestsPerPod=7), 10) is None


@pytest.mark.parametrize(
    ("slowest", "status", "times", "verdict"),
    [(0.2, 200, 2, "fail"), (1.6, 200, 2, "error"), (0.2, 502, 1, "error"), (1.6, 200, 3, "fail")],
)
def test_pods_lost_beside_a_call_that_was_held_up_prove_a_leak_only_when_it_goes_on(
    slowest, status, times, verdict
):
    [lost] = lost_pods("Lost.", "leak", times, invokes=(Invoke(200, 0.1), Invoke(status, slowest))).broke
    assert (lost.certainty, lost.symptom) == ({"fail": "certain", "error": "doubtful"}[verdict], "leak")
