"""What Fission does from v1.26.0 on, as its source says."""

from types import SimpleNamespace

import pytest

from pipeline.fission.running import RunningFission
from tests.support.kube_objects import function


def fission(**env):
    workload = SimpleNamespace(env=lambda name: env.get(name, ""))
    return SimpleNamespace(executor=workload, workloads={"router": workload})


@pytest.mark.parametrize(("services", "timeout", "seconds"), [("", 60, 0), ("true", 60, 60), ("true", 5, 30)])
def test_a_reaper_that_drains_gets_the_time_for_it(services, timeout, seconds):
    drained = function(functionTimeout=timeout).raw
    assert RunningFission.drain_seconds(fission(ENABLE_FUNCTION_SERVICES=services), drained) == seconds


def test_a_router_that_finds_pods_by_itself_is_noticed_unless_the_function_forbids_it():
    plain, strict = function().raw, function().raw
    strict["metadata"]["annotations"] = {"fission.io/concurrency-enforcement": "strict"}
    newer = fission(ROUTER_ENDPOINTSLICE_CACHE_MODE="on")
    assert RunningFission.bypasses_executor(newer, plain)
    assert not RunningFission.bypasses_executor(newer, strict)
    assert not RunningFission.bypasses_executor(fission(), plain)
