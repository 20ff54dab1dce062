from types import SimpleNamespace as Fake

import pytest

from pipeline.checks.workspace import Workspace
from pipeline.errors import BuildFault, RigError
from pipeline.model import Invoke

OURS = Fake(
    name="ours",
    title="default/ours",
    names_pods=True,
    namespace="default",
    pod_namespace="default",
    pool="pool",
)


def blame(router_log, *, asked, earlier=0, status=500):
    fission = Fake(
        router_forward=Fake(problem=None),
        metrics=lambda _: Fake(
            total=lambda name, **_: earlier + asked if name == "http_requests_total" else 0
        ),
        logs=lambda role, _: [router_log if role == "router" else ""],
        serves=lambda _: True,
    )
    lock = Fake(kube=Fake(items=lambda *_: []), target=None)
    workspace = Workspace(Fake(lock=lock, fission=fission, namespace="default"), {})
    workspace._asked_before["ours"] = earlier
    return workspace.explain_failed_call(OURS, Invoke(status, 1.0))


@pytest.mark.parametrize(("log", "status"), [("dial tcp 10.96.0.9:80: i/o timeout", 500), ("", None)])
def test_an_executor_that_answered_only_before_this_call_may_be_out_of_reach(log, status):
    assert isinstance(blame(log, asked=0, earlier=7, status=status), RigError)


@pytest.mark.parametrize("asked", [0, 3])
@pytest.mark.parametrize(
    "said",
    [
        "lookup executor.fission: i/o timeout",
        "lookup executor.fission on 10.96.0.10:53: server misbehaving",
        "lookup executor.fission on 10.96.0.10:53: read udp 10.244.0.7:4->10.96.0.10:53: i/o timeout",
        "lookup executor on 10.96.0.10:53: read udp 10.244.0.7:4->10.96.0.10:53: read: connection refused",
    ],
)
def test_a_name_server_that_stops_answering_is_never_the_builds_fault(said, asked):
    assert isinstance(blame(f'Post "http://executor.fission/v2": dial tcp: {said}\n', asked=asked), RigError)


def test_a_dead_address_from_an_executor_that_answers_is_the_builds_fault():
    assert isinstance(blame("dial tcp 10.244.0.9:8888: i/o timeout\n", asked=3), BuildFault)
