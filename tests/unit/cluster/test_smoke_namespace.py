"""Which namespace a smoke gets, from the flags to the lock."""

from unittest import mock

import pytest

from pipeline.bisect.question import Question
from pipeline.checks.plan import SmokePlan, namespace_phrase
from pipeline.cluster import lock as locking
from pipeline.cluster.record import RestoreRecord
from pipeline.progress import Progress
from pipeline.settings.load import load_settings


@pytest.fixture(autouse=True)
def nowhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(locking, "read_record", lambda *_: RestoreRecord())
    monkeypatch.setattr(locking, "write_record", lambda *_: None)


def target(**flags):
    return load_settings(flags, {}).target


def smoked_in(lock, served, *, stamped=True):
    env = {"FISSION_DEFAULT_NAMESPACE": served.partition(",")[0], "FISSION_RESOURCE_NAMESPACES": served}
    container = {
        "name": "executor",
        "image": "a",
        "env": [{"name": name, "value": value} for name, value in env.items()],
    }
    lock.kube.get.return_value = {
        "metadata": {"name": "executor"},
        "spec": {"template": {"spec": {"containers": [container]}}},
    }
    with mock.patch.object(locking, "installed_stamp", lambda *_: stamped), lock.smoke_namespace() as name:
        return name


def lock_on(target):
    cluster = mock.Mock(target=target, kubeconfig={"clusters": []})
    return locking.ClusterLock(cluster, mock.Mock(), Progress())


@pytest.mark.parametrize(
    ("flags", "served", "namespace"),
    [
        ({}, "team,more", "team"),
        ({}, "team,default", "default"),
        ({}, "", "default"),
        ({"namespace": "default"}, "team", "default"),
        ({"namespace": "more"}, "team,more", "more"),
        ({"context": "live"}, "team", "default"),
    ],
)
def test_an_unnamed_namespace_on_a_disposable_target_is_one_that_fission_serves(flags, served, namespace):
    assert smoked_in(lock_on(target(**flags)), served) == namespace


def test_a_candidates_chart_must_serve_the_controls_namespace():
    lock = lock_on(target())
    assert [smoked_in(lock, "team"), smoked_in(lock, "other", stamped=False)] == ["team", "team"]


def test_prepare_runs_in_default_when_a_flag_names_it(tmp_path):
    prepare = "sh -c 'printf $SMOKE_NAMESPACE > told'"
    named, unnamed = target(namespace="default", prepare=prepare), target(prepare=prepare)
    assert (smoked_in(lock_on(named), "default"), (tmp_path / "told").read_text()) == ("default", "default")
    assert smoked_in(lock_on(unnamed), "default").startswith("smoke-")
    assert [namespace_phrase(one) for one in (named, unnamed)] == ["namespace default", "a new namespace"]


def test_the_default_that_init_wrote_does_not_turn_a_cleanup_on_that_namespace(tmp_path):
    (tmp_path / "pipeline.toml").write_text('[targets.lab]\nnamespace = "default"\nprepare = "true"\n')
    assert target().makes_up_namespace


def test_naming_default_starts_another_search_only_with_prepare():
    def keys(**flags):
        return set(Question("src", target(**flags), SmokePlan(), (), 0.95, 60).key)

    assert keys(namespace="default") == keys()
    assert not keys(namespace="default", prepare="true") & keys(prepare="true")
