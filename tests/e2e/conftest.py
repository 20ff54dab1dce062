import os
import signal

import pytest

from pipeline.lab import control
from pipeline.progress import Progress
from pipeline.sample import write_sample
from tests.support.cli import Cli
from tests.support.cluster import Cluster

# These prune the registry or stop the lab, which would cost the tests after them a build and an install.
LAST = ("test_nightly", "test_lab", "test_zz_lab_down")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The lab's tests take turns in one process, a revision at a time, while another runs the rest."""
    for item in items:
        for server in {"lab", "bare"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(server))

    def turn(item):
        if "lab" not in item.fixturenames:
            return (-1, "")
        return (LAST.index(item.path.stem) + 1 if item.path.stem in LAST else 0, revision_of(item.module))

    items.sort(key=turn)


def revision_of(module):
    """The sample's revision that a module wants installed."""
    return getattr(module, "REVISION", "bad")


@pytest.fixture(scope="session", autouse=True)
def hangups_reach_children():
    """Under nohup they would inherit SIGHUP as ignored. A handler is not inherited."""
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture
def cli(tmp_path):
    driver = Cli(tmp_path)
    yield driver
    for running in driver.started:
        running.kill()


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The sample checkout, at `bad`. Shared, so tests must not change it."""
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder)
    return folder


@pytest.fixture
def cluster(lab):
    return Cluster(lab)


@pytest.fixture(scope="session")
def able_machine():
    if why := control.lacking():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


@pytest.fixture(scope="session")
def lab(able_machine):
    return control.up(Progress())


@pytest.fixture(scope="session")
def installs():
    """What the lab held just after each revision was installed."""
    return {}


@pytest.fixture(scope="module")
def installed(request, lab, sample, installs, tmp_path_factory):
    """The lab with the module's revision. It is installed again only if a test has left it changed."""
    cluster, revision = Cluster(lab), revision_of(request.module)

    def state():
        stamp = cluster.kubectl("get", "namespace/fission", "-o=jsonpath={.metadata.annotations}")
        return stamp, cluster.templates(), cluster.leftovers()

    if revision not in installs or installs[revision] != state():
        ended = Cli(tmp_path_factory.mktemp("install"))("install", "--src", sample, "--rev", revision)
        assert ended.code == 0, ended
        installs[revision] = state()
    return cluster
