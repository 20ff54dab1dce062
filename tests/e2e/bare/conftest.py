"""These tests need a real API server but no real pod, so they run beside the lab's and not among them."""

import pytest

from tests.support.bare import bare_server
from tests.support.cluster import Cluster
from tests.support.live import write_target
from tests.support.sshd import Sshd
from tests.support.stand_in_engine import stand_in_engine
from tests.support.stand_in_pods import stand_in_pods


@pytest.fixture(scope="session")
def bare(able_machine, tmp_path_factory):
    with bare_server(tmp_path_factory.mktemp("bare")) as server:
        yield server


@pytest.fixture(scope="session")
def engine(bare):
    with stand_in_engine(bare.docker_host) as served:
        yield served


@pytest.fixture(autouse=True)
def pods(bare):
    with stand_in_pods(bare.api) as played:
        yield played


@pytest.fixture
def cluster(bare):
    return Cluster(bare)


@pytest.fixture(autouse=True)
def target(cli, bare, engine, sample):
    def write(**settings):
        write_target(cli.folder, bare, sample, **settings)

    write()
    yield write
    engine.may_build.set()


@pytest.fixture
def host(bare, tmp_path_factory, target):
    with Sshd(tmp_path_factory.mktemp("sshd")) as server:
        server.give(bare.bin_dir / "kubectl", bare.kubeconfig)
        target(kubeconfig=None, context=None, ssh=server.destination, ssh_args=server.ssh_args)
        yield server
