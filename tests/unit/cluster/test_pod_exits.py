import pytest

from pipeline.cluster.pods import exits, explain_exit
from pipeline.cluster.quota import room_for


def ended(code, reason="Error"):
    return {"restartCount": 1, "lastState": {"terminated": {"exitCode": code, "reason": reason}}}


@pytest.mark.parametrize(
    ("status", "log", "own_fault"),
    [
        (ended(2), "starting\npanic: nil map\n\ngoroutine 1\nmain.go:3", True),
        (ended(1), "flag provided but not defined: -routerInternalPort", True),
        (ended(2), "retry: connection refused\nok\npanic: nil map\n", True),
        (ended(1), "exec /fission-bundle: exec format error", False),
        (ended(1), "error: dial tcp 10.96.0.1:443: i/o timeout", False),
        (ended(1), 'functions.fission.io is forbidden: User "x" cannot list', False),
        (ended(137), "serving", False),
        (ended(0, "Completed"), "shutting down", False),
        (ended(2), "SIGQUIT: quit\ngoroutine 0", False),
        (ended(128, "StartError"), "", False),
    ],
)
def test_an_exit_is_the_builds_fault_only_when_nothing_outside_explains_it(status, log, own_fault):
    assert explain_exit(status, log, memory_limited=False)[0] is own_fault


@pytest.mark.parametrize("limited", [True, False])
def test_running_out_of_memory_is_the_builds_fault_only_against_its_own_limit(limited):
    assert explain_exit(ended(137, "OOMKilled"), "", memory_limited=limited)[0] is limited


def test_a_container_that_is_down_now_counts_one_exit_more_than_its_restarts():
    assert exits({"restartCount": 1, "state": {"running": {}}}) == 1
    assert exits({"restartCount": 1, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}) == 2


POD = {
    "spec": {"containers": [{"resources": {"requests": {"cpu": "10m"}, "limits": {"memory": "64Mi"}}}] * 2}
}


def quota(hard, used, **spec):
    return {"metadata": {"name": "q"}, "spec": spec, "status": {"hard": hard, "used": used}}


def test_room_is_set_by_the_tightest_limit_over_all_containers():
    limits = quota(
        {"pods": "10", "cpu": "1", "limits.memory": "1Gi"}, {"pods": "1", "limits.memory": "700Mi"}
    )
    fits, why = room_for(POD, [limits])
    assert fits == 2
    assert "limits.memory" in why


def test_quotas_that_do_not_count_a_functions_pods_leave_it_unlimited():
    others = [quota({"services": "0"}, {}), quota({"pods": "0"}, {}, scopes=["BestEffort"])]
    assert room_for(POD, others) is None
