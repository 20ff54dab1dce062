"""A sound patch in a cluster that breaks under it, with real faults in the lab's own network."""

import contextlib

import pytest

from bench.strikes import Strikes
from tests.support import live
from tests.support.cli import patches

REVISION = "good"


@contextlib.contextmanager
def trial(cli, installed, sample, *flags, env=None):
    source = ("--src", sample, "--rev", REVISION, *patches("harmless"))
    with live.left_as_found(installed):
        yield cli.start(
            "validate", *source, "--no-control", "--no-lines", "--repeat=1", "--format=json", *flags, env=env
        )


def require_error(ended):
    assert (ended.code, ended.trials["harmless.patch"]["verdict"]) == (4, "error"), ended


@pytest.mark.parametrize("name", ["pods unreachable", "executor unreachable"])
def test_a_network_that_breaks_in_the_smoke_is_an_error(cli, installed, sample, name):
    with trial(cli, installed, sample, "--check=reuse", "--invokes=15") as run:
        live.wait_for_calls(installed)
        with Strikes(installed.lab).all()[name]():
            ended = run.wait()
    require_error(ended)


def test_a_function_that_is_deleted_during_an_update_is_an_error(cli, installed, sample):
    with trial(cli, installed, sample, "--check=update") as run:
        live.wait_for_calls(installed)
        with Strikes(installed.lab).function_deleted():
            ended = run.wait()
    require_error(ended)


def test_probes_that_cannot_reach_the_pods_are_an_error(cli, installed, sample):
    brief = {"FISSION_PIPELINE_ROLL_TIMEOUT": "8"}
    with trial(cli, installed, sample, "--check=reuse", env=brief) as run:
        with Strikes(installed.lab).probes_blocked():
            run.wait_for("Restoring the cluster")
        ended = run.wait()
    require_error(ended)
    assert "The control does not work" in ended.trials["harmless.patch"]["reason"]
