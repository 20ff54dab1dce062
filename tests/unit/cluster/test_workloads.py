from types import SimpleNamespace

import pytest

from pipeline.cluster.workloads import Workload, has_ready_pod
from tests.support.kube_objects import pod


@pytest.mark.parametrize(("condition", "counted", "expected"), [("True", 0, True), ("False", 1, False)])
def test_readiness_comes_from_the_pods_while_the_workloads_count_trails(condition, counted, expected):
    raw = {
        "metadata": {"name": "router", "namespace": "fission"},
        "spec": {"selector": {"matchLabels": {"svc": "router"}}},
        "status": {"availableReplicas": counted},
    }
    pods = [pod("router-1", conditions=[{"type": "Ready", "status": condition}])]
    kube = SimpleNamespace(items=lambda *_: pods)
    assert has_ready_pod(kube, Workload("router", "deployments", raw)) is expected
