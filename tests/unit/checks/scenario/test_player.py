"""What the player fills in. Programs really run, and objects go to a stand-in for the API server."""

import contextlib
from unittest import mock

import pytest

from pipeline.checks.scenario.file import read_scenario
from pipeline.checks.scenario.player import StepPlayer
from pipeline.settings.target import Target

KUBECONFIG = {"current-context": "ours", "clusters": []}


@pytest.fixture
def workspace():
    made = mock.MagicMock(namespace="team", target=Target())
    made.lock.kubeconfig = KUBECONFIG
    made.fission.router_forward.url, made.fission.redact = "http://127.0.0.1:1", str
    made.kube.json.return_value = {"resources": [{"kind": "Thing", "name": "things", "namespaced": True}]}
    made.examined = lambda broke, probe: broke
    return made


@pytest.fixture
def play(workspace, tmp_path):
    def play(*steps):
        (file := tmp_path / "mine.yaml").write_text(
            "version: 1\nsteps:\n" + "".join(f"- {s}\n" for s in steps)
        )
        with contextlib.ExitStack() as stack:
            player = StepPlayer(workspace, stack)
            return [player.play("step", step) for step in read_scenario(file).steps]

    return play


def test_an_object_can_hold_its_own_name_though_another_is_much_like_it(play, workspace):
    thing = 'apply: {apiVersion: v1, kind: Thing, metadata: {name: NAME}, spec: {me: "${NAME}"}}'
    assert play(thing.replace("NAME", "place"), thing.replace("NAME", "place2")) == [None, None]
    sent = [call.args[2] for call in workspace.kube.json.call_args_list if call.args[0] == "POST"]
    assert [one["spec"]["me"] for one in sent] == [one["metadata"]["name"] for one in sent]
    assert [one["spec"]["me"].rpartition("-")[2] for one in sent] == ["place", "place2"]


def test_a_function_can_hold_its_own_name(play, workspace):
    workspace.environment().next_function = "smoke-1-1"
    workspace.own_function.return_value = contextlib.nullcontext((mock.Mock(), None))
    play('function: {name: app, spec: {podspec: {containers: [{name: "${app}"}]}}}')
    shape = workspace.own_function.call_args.kwargs["shape"]
    assert shape.spec == {"podspec": {"containers": [{"name": "smoke-1-1"}]}}


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ('echo, "${ROUTER_URL}/a"', "http://127.0.0.1:1/a"),
        ("echo, --at=$ROUTER_URL/a", "--at=http://127.0.0.1:1/a"),
        ('echo, "${SMOKE_NAMESPACE} of ${FISSION_NAMESPACE}"', "team of fission"),
        ('cat, "${KUBECONFIG}"', "ours"),
        ('echo, "${HOME}", $HOME', "} $HOME"),
        ("sh, -c, 'ROUTER_URL=mine; echo $ROUTER_URL'", "mine"),
    ],
)
def test_a_programs_arguments_get_the_variables_that_we_set_and_no_others(play, command, said):
    assert play(f"{{run: [{command}], expect: {{contains: '{said}'}}}}") == [None]
