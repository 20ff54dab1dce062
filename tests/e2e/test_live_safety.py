"""Runs that end badly among real pods. bare/test_endings.py has the other stages and signals."""

import os
import signal

import pytest

from pipeline.sample import sample_patch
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


def test_a_run_leaves_the_rollout_history_and_the_field_owners_as_they_were(cli, cluster):
    def history():
        listed = cluster.kubectl("rollout", "history", "deployment/router", "-n", "fission")
        router = cluster.items("deployments", "-n", "fission", "-l", "svc=router", "--show-managed-fields")[0]
        owners = {entry["manager"] for entry in router["metadata"]["managedFields"]}
        return listed, router["spec"]["revisionHistoryLimit"], "fission-pipeline" in owners

    with left_as_found(cluster):
        cluster.kubectl("rollout", "restart", "deployment/router", "-n", "fission")
        cluster.kubectl(
            "patch", "deployment/router", "-n", "fission", "-p", '{"spec": {"revisionHistoryLimit": 1}}'
        )
        live.wait_settled(cluster)
        before = history()
        done = cli(*VALIDATE, "--patch", sample_patch("harmless"), "--invokes", "4")
        after = history()
        cluster.kubectl("rollout", "undo", "deployment/router", "-n", "fission")
        live.wait_settled(cluster)
    assert done.code == 1, done
    assert after == (*before[:2], False)
