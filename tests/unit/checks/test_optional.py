"""Whose fault it is when a component that was turned on gets no running pod."""

import json
from unittest import mock

import pytest

from pipeline.checks.builtin import optional
from pipeline.checks.workspace import OptionalComponent
from pipeline.cluster.kube import ApiError, Kube, _refusal

CONTAINER = {"name": "canary", "image": "localhost:5000/fission-bundle"}
WORKLOAD = {"metadata": {"name": "canary"}, "spec": {"template": {"spec": {"containers": [CONTAINER]}}}}
NO_ACCOUNT = 'pods "a" is forbidden: error looking up service account fission/b: serviceaccount "b" not found'


def run_with(kube, *, is_new=False):
    workspace = mock.Mock(kube=kube)
    workspace.target.fission_namespace, workspace.target.timeouts.pod = "fission", 5
    workspace.smoke.source.optional.return_value = [OptionalComponent("--canary", [WORKLOAD], is_new)]
    return optional.run(workspace)


def refusing(status, said):
    refusal = _refusal("POST", "/api/v1/pods", status, json.dumps({"message": said}).encode())
    return mock.Mock(Kube, create=mock.Mock(side_effect=ApiError(refusal, status)))


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize(
    ("status", "said"), [(403, NO_ACCOUNT), (422, 'Pod "a" is invalid: spec.volumes[0].name: Required value')]
)
def test_a_pod_that_is_refused_for_what_the_chart_gave_it_is_a_break(status, said, is_new):
    [broke] = run_with(refusing(status, said), is_new=is_new).broke
    assert (broke.step, broke.certainty) == ("canary starts", "likely")
    assert broke.reason == f"Turned on, canary is refused by the API server: {said}."


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (403, 'pods is forbidden: User "me" cannot create resource "pods"'),
        (403, 'pods "a" is forbidden: exceeded quota: small'),
        (500, "etcd is down"),
    ],
)
def test_a_refusal_that_is_about_us_or_the_cluster_is_the_rigs(status, said):
    with pytest.raises(ApiError):
        run_with(refusing(status, said))


def test_an_image_that_cannot_be_pulled_is_left_for_the_control_to_explain():
    waiting = {"name": "canary", "state": {"waiting": {"reason": "ErrImagePull"}}}
    pod = {
        "metadata": {"name": "a", "namespace": "fission"},
        "spec": {"containers": [CONTAINER]},
        "status": {"containerStatuses": [waiting]},
    }
    kube = mock.Mock(Kube, create=lambda *_: pod, get=lambda *_: pod)
    assert [one.certainty for one in run_with(kube).broke] == ["doubtful"]
    assert list(run_with(kube, is_new=True).blocked) == ["canary starts"]


def test_a_component_that_only_the_controls_chart_can_turn_on_is_a_break():
    def run(*, is_new):
        workspace = mock.Mock()
        workspace.smoke.source.optional.return_value = [OptionalComponent("--canary", [], is_new)]
        return optional.run(workspace)

    assert [one.symptom for one in run(is_new=False).broke] == ["missing"]
    assert list(run(is_new=True).blocked) == ["canary starts"]
