"""How a roll can go wrong, and who is blamed for it."""

import time

import pytest

from tests.support import stand_in_pods as fates
from tests.support.live import FIX, left_as_found

VALIDATE = ("validate", *FIX, "--no-control", "--check-command", "true", "--yes", "--format", "json")


@pytest.mark.parametrize(
    ("fate", "seconds", "code", "verdict", "said"),
    [
        (fates.crash_loop(2), 60, 3, "untestable", "does not start: it exited with code 2"),
        (fates.crash_loop(137, "OOMKilled"), 60, 4, "error", "killed for lack of memory"),
        (fates.NEVER_READY, 2, 3, "untestable", "still not ready after 2 s"),
        (fates.STARTING, 2, 4, "error", "did not roll in 2 s"),
        (fates.NOT_PULLED, 60, 4, "error", "cannot start: ErrImagePull"),
        (fates.UNSCHEDULABLE, 2, 4, "error", "no room for a new executor pod: Unschedulable"),
    ],
    ids=["crash loop", "node out of memory", "never ready", "never started", "image pull", "unschedulable"],
)
def test_a_pod_that_fails_is_the_patchs_fault_only_if_its_program_ran(
    cli, cluster, pods, fate, seconds, code, verdict, said
):
    pods.candidate = fate
    with left_as_found(cluster):
        done = cli(*VALIDATE, env={"FISSION_PIPELINE_ROLL_TIMEOUT": str(seconds)})
    trial = done.trials["live-read.patch"]
    assert (done.code, trial["verdict"], trial["stage"]) == (code, verdict, "roll"), done
    assert said in trial["reason"].replace("router", "executor")


def test_a_pod_that_waits_for_a_new_node_is_waited_for(cli, cluster, pods):
    pods.candidate = fates.UNSCHEDULABLE
    with left_as_found(cluster):
        run = cli.start(*VALIDATE, waits={"pipeline.cluster.rollout._NO_ROOM_GRACE": 0.1})
        pods.wait_for_candidate()
        time.sleep(1.5)  # far past the grace that a refused pod gets
        pods.candidate = fates.READY
        done = run.wait()
    assert done.code == 0, done


def test_a_tunnel_that_drops_mid_roll_is_reopened_and_the_trial_goes_on(cli, cluster, pods, host):
    pods.candidate = fates.STARTING
    with left_as_found(cluster):
        run = cli.start(*VALIDATE)
        pods.wait_for_candidate()
        host.stop()
        run.wait_for("dropped")
        host.start()
        pods.candidate = fates.READY
        done = run.wait()
    assert done.code == 0, done
    assert "open again" in done.err


def test_a_tunnel_lost_for_good_is_an_error_that_restore_mends_later(cli, cluster, pods, host):
    pods.candidate = fates.STARTING
    with left_as_found(cluster) as before:
        run = cli.start(*VALIDATE, waits={"pipeline.cluster.kube._PATIENCE": 1})
        pods.wait_for_candidate()
        host.stop()
        done = run.wait()
        assert (done.code, done.trials["live-read.patch"]["verdict"]) == (4, "error"), done
        assert "`restore`" in done.result["problem"]
        assert cluster.templates() != before
        host.start()
        assert cli("restore").code == 0
