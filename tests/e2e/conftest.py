import os
import signal

import pytest

from pipeline.lab import control
from pipeline.progress import Progress
from pipeline.sample import write_sample
from tests.support.cli import Cli
from tests.support.cluster import Cluster


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """There is one lab, so its tests take turns in one process while another runs the rest."""
    for item in items:
        if "lab" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("lab"))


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
def lab():
    if why := control.lacking():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
    return control.up(Progress())


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The sample checkout, at `bad`. Shared, so tests must not change it."""
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder)
    return folder


@pytest.fixture
def cluster(lab):
    return Cluster(lab)


@pytest.fixture(scope="module")
def revision():
    return "bad"


@pytest.fixture(scope="module")
def installed(lab, sample, revision, tmp_path_factory):
    """The lab with the sample's `revision` freshly installed, whatever the tests before this module did."""
    ended = Cli(tmp_path_factory.mktemp("install"))("install", "--src", sample, "--rev", revision)
    assert ended.code == 0, ended
    return Cluster(lab)
