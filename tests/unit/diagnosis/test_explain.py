import dataclasses

import pytest

from pipeline.diagnosis.advice import ADVICE
from pipeline.diagnosis.explain import explain
from pipeline.diagnosis.rules import RULES
from pipeline.evidence import Evidence
from pipeline.model import Invoke
from tests.support.executor_log import ExecutorLog


def pod(name, version="1", ready=True, restarts=0):
    annotations = {
        "svcHost": "x",
        "functionResourceVersion": version,
        "executorInstanceId": name.split("-")[1],
    }
    return {
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"containers": [{"resources": {"limits": {"cpu": "100m"}}}]},
        "status": {"podIP": "10.0.0.1", "containerStatuses": [{"ready": ready, "restartCount": restarts}]},
    }


def seen(log, served=None, apart=0.3, spec=None, **changes):
    function = {"metadata": {"name": "hello", "namespace": "default"}, "spec": spec or {}}
    calls = [Invoke(200 if name else None, 0.1, name, n * apart) for n, name in enumerate(served or log.pods)]
    environment = {"metadata": {"name": "env"}}
    pods = tuple(map(pod, log.pods))
    evidence = Evidence(
        function, function, environment, tuple(calls), 0.2, (), pods, frozenset(), None, (log.text,), ()
    )
    return dataclasses.replace(evidence, **changes)


def test_every_cause_has_a_rule_and_advice():
    assert list(RULES) == list(ADVICE)


def test_one_pod_for_every_call_is_none():
    log = ExecutorLog().miss().start()
    assert explain(seen(log, log.pods * 5)).id == "none"


@pytest.mark.parametrize("changes", [{"spec": {"requestsPerPod": 5}}, {"cold_starts": 3}])
def test_one_pod_proves_nothing_when_other_facts_could_hide_a_fault(changes):
    log = ExecutorLog().miss().start()
    assert explain(seen(log, log.pods * 5, **changes)).id == "undetermined"


def test_failing_calls_are_not_none():
    log = ExecutorLog().miss().start()
    assert explain(seen(log, [*log.pods * 5, None])).id == "undetermined"


@pytest.mark.parametrize("cause", ["validity-panic", "validity-rejects"])
def test_a_validity_fault_is_named_and_the_rest_are_ruled_out(cause):
    found = explain(seen(ExecutorLog().leak(cause)))
    assert found.id == cause
    assert {other.id for other in found.ruled_out} == set(RULES) - {cause}
    assert "live-read.patch" in found.command


def test_refused_pods_that_are_unready_or_gone_clear_the_validity_check():
    log = ExecutorLog().leak("validity-rejects")
    assert explain(seen(log, pods=tuple(pod(name, ready=False) for name in log.pods))).id == "pod-unready"
    assert explain(seen(log, gone=frozenset(log.pods))).id == "pod-unready"


def test_refused_pods_that_have_restarted_leave_both_open():
    log = ExecutorLog().leak("validity-rejects")
    cause = explain(seen(log, pods=tuple(pod(name, restarts=1) for name in log.pods)))
    assert cause.candidates == ("validity-rejects", "pod-unready")


def test_pods_of_different_versions_are_key_changes():
    log = ExecutorLog().leak("busy")
    assert explain(seen(log, pods=tuple(pod(name, version=name) for name in log.pods))).id == "key-changes"


def test_once_only_is_read_from_the_spec():
    assert explain(seen(ExecutorLog().leak("once-only"), spec={"onceOnly": True})).id == "once-only"


def test_a_build_that_logs_no_misses_is_not_accused_of_refusing_pods():
    assert explain(seen(ExecutorLog().leak("once-only"))).id == "undetermined"


def test_a_lost_untap_is_told_from_a_late_one_only_by_time():
    log = ExecutorLog().leak("busy")
    soon = explain(seen(log))
    assert soon.candidates == ("release-lost", "release-race")
    assert "--wait-idle" in soon.next_step
    assert explain(seen(log, apart=2)).id == explain(seen(log, idle_waited=True)).id == "release-lost"


def test_retained_pods_are_not_taken_for_a_lost_untap():
    assert (
        explain(seen(ExecutorLog().leak("busy"), spec={"retainPods": 5}, idle_waited=True)).id
        == "undetermined"
    )


def test_released_pods_rule_out_a_lost_untap():
    log = ExecutorLog().leak("busy").wait(120).release(0, 1, 2, 3, 4)
    assert "release-lost" in {other.id for other in explain(seen(log, apart=2, idle_waited=True)).ruled_out}


def test_a_second_pod_is_a_race_only_if_the_first_proves_free():
    log = ExecutorLog().leak("busy", 2)
    first, second = log.pods
    assert explain(seen(log, [first, second, second, first, second])).id == "release-race"
    assert explain(seen(log, [first, *[second] * 4])).candidates == ("release-lost", "release-race")
    assert explain(seen(log.wait(120).release(0, 1), [first, *[second] * 4])).id == "release-race"


def test_calls_that_come_after_each_release_are_idle_timeout():
    log = ExecutorLog()
    for index in range(4):
        log.miss().start().wait(9).release(index)
    assert explain(seen(log, apart=10, gone=frozenset(log.pods))).id == "idle-timeout"


@pytest.mark.parametrize(("usage", "cause"), [("90000000n", "cpu-limit"), ("80m", "release-lost")])
def test_a_cpu_sample_counts_only_above_the_limit(usage, cause):
    log = ExecutorLog()
    for _ in range(4):
        log.miss().start().say("updated function cpu usage", address=f"{log.pods[-1]}:8888", cpuUsage=usage)
    assert explain(seen(log, apart=30)).id == cause


def test_two_executors_with_a_pod_each_are_split_and_a_restart_is_not():
    one, two = ExecutorLog().miss().start(), ExecutorLog("bbbbbbbb", now=1).boot().miss().start()
    both = seen(one, (one.pods + two.pods) * 3, pods=tuple(map(pod, one.pods + two.pods)))
    assert explain(dataclasses.replace(both, executor_logs=(one.text, two.text))).id == "split-executors"
    assert explain(dataclasses.replace(both, executor_logs=(one.text + two.text,))).id == "undetermined"


def test_without_the_log_the_pods_alone_accuse_no_code():
    cause = explain(seen(ExecutorLog().leak("validity-panic"), apart=2, executor_logs=("",)))
    assert cause.id == "undetermined"
    assert "validity-panic" in cause.candidates


@pytest.mark.parametrize(("pool", "reported"), [("poolmgr-env-default-1-abc", True), ("other-abc", False)])
def test_an_exhausted_quota_is_reported_beside_the_cause(pool, reported):
    log = ExecutorLog().leak("validity-panic", 3).panic().wait(1)
    for _ in range(7):
        log.miss().choose().wait(40)
    event = {"message": "pods is forbidden: exceeded quota: tight", "involvedObject": {"name": pool}}
    cause = explain(seen(log, [*log.pods, *[None] * 7], events=(event,)))
    assert cause.id == "validity-panic"
    assert (event["message"] in cause.consequences[0].lines) == reported


@pytest.mark.parametrize(("hard", "reported"), [("3", True), ("9", False)])
def test_a_quota_that_the_leak_has_filled_is_reported_before_a_call_starves(hard, reported):
    quota = {
        "metadata": {"name": "tight"},
        "spec": {},
        "status": {"hard": {"pods": hard}, "used": {"pods": "3"}},
    }
    assert (
        bool(explain(seen(ExecutorLog().leak("validity-panic", 3), quotas=(quota,))).consequences) == reported
    )


def test_pods_that_others_may_have_kept_busy_prove_no_lost_untap():
    assert explain(seen(ExecutorLog().leak("busy"), apart=2, by_others=3)).id == "undetermined"
