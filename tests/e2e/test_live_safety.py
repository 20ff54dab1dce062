"""Runs that end badly among real pods. bare/test_endings.py has the other stages and signals."""

import os
import signal

import pytest

from tests.support import live
from tests.support.live import ENDLESS, FIX, left_as_found, write_target

VALIDATE = ("validate", *FIX, "--no-control", "--yes", "--format", "json")


@pytest.fixture(autouse=True)
def target(cli, installed, sample):
    write_target(cli.folder, installed.lab, sample)


def test_sigterm_in_the_smoke_restores_before_the_exit(cli, cluster):
    with left_as_found(cluster):
        run = cli.start(*VALIDATE, *ENDLESS)
        live.wait_for_calls(cluster)
        os.killpg(run.process.pid, signal.SIGTERM)
        done = run.wait()
    assert (done.code, done.result["status"]) == (143, "interrupted"), done


def test_restore_undoes_a_run_that_was_killed_in_the_smoke(cli, cluster):
    with left_as_found(cluster) as before:
        run = cli.start(*VALIDATE, *ENDLESS)
        live.wait_for_calls(cluster)
        run.kill()
        assert cluster.templates() != before
        done = cli("restore")
    assert done.code == 0, done
    assert "Waiting up to" not in done.err


def test_an_executor_deleted_by_someone_else_mid_smoke_is_an_error(cli, cluster):
    with left_as_found(cluster):
        run = cli.start(*VALIDATE, "--invokes", "30")
        live.wait_for_calls(cluster)
        cluster.kubectl("delete", "pods", "-n", "fission", "-l", "svc=executor", "--wait=false")
        done = run.wait()
    assert done.code == 4, done
    assert "Someone else deleted or evicted executor" in done.trials["live-read.patch"]["reason"]
