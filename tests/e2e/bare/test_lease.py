"""The Lease, with periods short enough to watch."""

import contextlib
import tempfile

import pytest
import yaml

from pipeline.cluster.kube import Kube
from pipeline.cluster.lease import Lease
from pipeline.errors import RigError
from pipeline.progress import Progress

ASLEEP = 3600


@pytest.fixture
def take(bare, tmp_path, monkeypatch):
    """Takes the Lease from a machine of that name. A machine is a folder for the holder's lock file."""
    with contextlib.ExitStack() as stack:
        kube = stack.enter_context(contextlib.closing(Kube(yaml.safe_load(bare.kubeconfig.read_text()))))

        def take(machine, namespace="fission", **periods):
            (tmp_path / machine).mkdir(exist_ok=True)
            monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / machine))
            lease = Lease(kube, namespace, **periods)
            stack.callback(lease.release)
            lease.acquire(Progress())
            return lease

        yield take


def test_a_holder_that_renews_keeps_it_from_another_machine_until_it_lets_go(take, cluster):
    first = take("here", renew_every=0.1)
    with pytest.raises(RigError, match="Another run holds this cluster"):
        take("far")
    first.renew()
    first.release()
    assert cluster.leftovers() == []
    take("far").renew()


def test_a_sleeping_holder_keeps_it_on_its_own_machine(take):
    take("here", period=1, renew_every=ASLEEP)
    with pytest.raises(RigError, match="Another run holds this cluster"):
        take("here")


@pytest.mark.parametrize(("theirs", "ours"), [(1, ASLEEP), (ASLEEP, 1)])
def test_a_sleeping_holder_loses_it_to_another_machine_and_cannot_release_it(take, theirs, ours):
    first = take("here", period=theirs, renew_every=ASLEEP)
    second = take("far", period=ours)
    with pytest.raises(RigError, match="lost its Lease"):
        first.renew()
    first.release()
    second.renew()


def test_a_namespace_that_is_not_there_is_named(take):
    with pytest.raises(RigError, match="no namespace elsewhere"):
        take("here", "elsewhere")
