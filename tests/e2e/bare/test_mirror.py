"""A mirror, against a real API server."""

import contextlib
import secrets
from unittest import mock

import pytest
import yaml

from pipeline.cluster import mirror
from pipeline.cluster.kube import Kube, name_of
from pipeline.cluster.mirror import Mirror
from pipeline.waiting import wait_until

MAPS = ("configmaps", "default")


@pytest.fixture
def connect(bare):
    with contextlib.ExitStack() as stack:

        def connect(token=None):
            config = yaml.safe_load(bare.kubeconfig.read_text())
            config["users"][0]["user"].update({"token": token} if token else {})
            return stack.enter_context(contextlib.closing(Kube(config)))

        yield connect


def follow_a_life(admin, seen):
    """Returns after `seen` has shown an object change, lose its label, and go, and another come."""
    name = f"m{secrets.token_hex(4)}"

    def shows(probe):
        assert wait_until(probe, "the mirror", 30, 0.01)

    def labelled():
        return [name_of(thing) for thing in seen.items(*MAPS, f"of={name}")]

    admin.create(*MAPS, {"metadata": {"name": name, "labels": {"of": name}}})
    assert labelled() == [name] and "data" not in seen.get(*MAPS, name)
    admin.patch(*MAPS, name, {"data": {"a": "b"}})
    shows(lambda: seen.get(*MAPS, name).get("data") == {"a": "b"})
    admin.create(*MAPS, {"metadata": {"name": f"{name}-2", "labels": {"of": name}}})
    shows(lambda: labelled() == [name, f"{name}-2"])
    admin.patch(*MAPS, name, {"metadata": {"labels": None}})
    shows(lambda: labelled() == [f"{name}-2"])
    for one in (name, f"{name}-2"):
        admin.delete(*MAPS, one)
    shows(lambda: not seen.get(*MAPS, name) and not labelled())


def test_each_question_is_read_once_and_then_watched(connect, monkeypatch):
    monkeypatch.setattr(mirror, "_WATCH_SECONDS", 20)
    kube = connect()
    with mock.patch.object(kube, "request", wraps=kube.request) as reads:
        follow_a_life(connect(), Mirror(kube))
    assert reads.call_count == 2


def test_an_account_that_may_not_watch_polls_and_is_refused_once_for_each_question(connect, monkeypatch):
    monkeypatch.setattr(mirror, "_WATCH_SECONDS", 3600)
    admin, named = connect(), {"metadata": {"name": "reader"}}
    roles = "/apis/rbac.authorization.k8s.io/v1/namespaces/default"
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]}
    binding = {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "reader"},
        "subjects": [{"kind": "ServiceAccount", "name": "reader", "namespace": "default"}],
    }
    admin.create("serviceaccounts", "default", named)
    admin.json("POST", f"{roles}/roles", {**named, "rules": [rule]})
    admin.json("POST", f"{roles}/rolebindings", {**named, **binding})
    issued = admin.json("POST", "/api/v1/namespaces/default/serviceaccounts/reader/token", {"spec": {}})
    kube = connect(issued["status"]["token"])
    with mock.patch.object(kube, "changes", wraps=kube.changes) as watches:
        follow_a_life(admin, Mirror(kube))
    assert (watches.call_count, kube.outages) == (2, 0)


def test_a_watch_that_has_gone_silent_is_not_trusted_for_long(connect, monkeypatch):
    monkeypatch.setattr(mirror, "_WATCH_SECONDS", 0.2)
    monkeypatch.setattr(Mirror, "_follow", lambda *_: None)
    follow_a_life(connect(), Mirror(connect()))
