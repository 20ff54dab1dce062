from types import SimpleNamespace as Fake

import pytest

from pipeline.checks.workspace import CheckContext
from pipeline.errors import BuildFault, RigError
from pipeline.model import Invoke

OURS = Fake(title="default/ours", names_pods=True, namespace="default", pod_namespace="default", pool="pool")


def blame(router_log, *, asked):
    fission = Fake(
        router_forward=Fake(problem=None),
        metrics=lambda _: Fake(total=lambda *_, **__: asked),
        logs=lambda role, _: [router_log if role == "router" else ""],
        serves=lambda _: True,
    )
    held = Fake(kube=Fake(items=lambda *_: []))
    site = CheckContext(held, fission, "default", None, None, None, None, None, {})
    return site.blame_for_failed_call(OURS, Invoke(500, 1.0))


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
