"""However a run on a live cluster ends, the cluster is left as it was, and no verdict is wrong."""

import contextlib
import os
import shutil
import signal

import pytest

from pipeline.lab.tools.go import go_for
from pipeline.lab.tools.root import as_root
from pipeline.progress import Progress
from pipeline.waiting import wait_until
from tests.support.live import FIX, left_as_found
from tests.support.stand_in_pods import ORIGINAL, READY, STARTING

VALIDATE = ("validate", *FIX, "--no-control", "--yes", "--format", "json")
STAGES = ("apply", "build", "image", "roll", "smoke", "restore")
# A smoke that lasts until the test makes the file `gate`.
GATED = "sh -c 'touch smoking; for _ in $(seq 1200); do test -e gate && exit; sleep 0.1; done; exit 126'"


def slowed(folder, program, word):
    """Puts a `program` first on PATH that leaves a mark and stalls when it is told to `word`."""
    real = go_for("", Progress()).path if program == "go" else shutil.which(program)
    (folder / "bin").mkdir()
    script = folder / "bin" / program
    script.write_text(
        f'#!/bin/sh\ncase " $* " in *" {word} "*) touch "{folder}/stalled"; exec sleep 30;; esac\n'
        f'exec "{real}" "$@"\n'
    )
    script.chmod(0o755)
    return {"PATH": f"{folder}/bin:{os.environ['PATH']}"}


@pytest.fixture
def run_until(cli, cluster, pods, engine):
    def start(stage, *flags):
        """A validate that is held in `stage`."""
        stalls = {"apply": ("git", "--index-info"), "build": ("go", "build")}
        env = slowed(cli.folder, *stalls[stage]) if stage in stalls else {}
        if stage == "build":
            env["FISSION_PIPELINE_CACHE"] = str(cli.folder / "empty-cache")
        elif stage == "image":
            engine.pushed.clear()
            engine.building.clear()
            engine.may_build.clear()
        elif stage == "roll":
            pods.candidate = STARTING
        run = cli.start(*VALIDATE, "--check-command", GATED, *flags, env=env)
        if stage in stalls:
            wait_until(lambda: (cli.folder / "stalled").exists() and cluster.leftovers(), f"the {stage}", 60)
        elif stage == "image":
            assert engine.building.wait(180), run.wait(1)
        elif stage == "roll":
            pods.wait_for_candidate()
        else:
            run.wait_for("Smoking")
            wait_until((cli.folder / "smoking").exists, "the smoke's command", 60)
        if stage == "restore":
            pods.original = STARTING
            (cli.folder / "gate").touch()
            run.wait_for("Restoring the cluster")
        return run

    yield start
    # A killed run leaves its command behind.
    (cli.folder / "gate").touch()


@pytest.fixture
def far(tmp_path_factory):
    """All that tells one machine from another is the holder's lock file."""
    return {"TMPDIR": str(tmp_path_factory.mktemp("far"))}


def deploy(cluster, image, *flags):
    cluster.kubectl("set", "image", "-n", "fission", "deployment/executor", f"executor={image}", *flags)


@pytest.mark.parametrize(
    ("stage", "signum"),
    [*((stage, signal.SIGTERM) for stage in STAGES), ("roll", signal.SIGINT), ("roll", signal.SIGHUP)],
)
def test_a_signal_in_any_stage_restores_before_the_exit(cluster, pods, run_until, stage, signum):
    with left_as_found(cluster):
        run = run_until(stage)
        os.killpg(run.process.pid, signum)
        pods.original = READY
        done = run.wait()
    assert (done.code, done.result["status"]) == (128 + signum, "interrupted"), done


@pytest.mark.parametrize("stage", STAGES)
def test_restore_undoes_a_run_that_was_killed_in_any_stage(cli, cluster, pods, run_until, stage):
    with left_as_found(cluster) as before:
        run_until(stage).kill()
        if stage in ("roll", "smoke"):
            assert cluster.templates() != before
        pods.original = READY
        done = cli("restore")
    assert done.code == 0, done
    assert "Waiting up to" not in done.err


def test_a_second_ctrl_c_says_that_it_cut_the_restore_short(cli, cluster, pods, run_until):
    with left_as_found(cluster):
        run = run_until("smoke")
        pods.original = STARTING
        os.killpg(run.process.pid, signal.SIGINT)
        run.wait_for("Restoring the cluster")
        os.killpg(run.process.pid, signal.SIGINT)
        done = run.wait()
        # The record stays until the original pods have been seen running.
        assert cluster.leftovers() == ["configmap/fission-pipeline-restore"]
        pods.original = READY
        assert cli("restore").code == 0
    assert (done.code, "cut short" in done.err) == (130, True), done


def test_the_next_run_restores_by_itself_from_another_machine(cli, cluster, run_until, far):
    with left_as_found(cluster):
        run_until("smoke").kill()
        brief = '{"spec": {"leaseDurationSeconds": 1}}'
        cluster.kubectl("patch", "lease/fission-pipeline", "-n", "fission", "--type=merge", "-p", brief)
        done = cli.json("smoke", "--check-command", "true", "--yes", env=far)
    assert "Waiting up to 1 s" in done.err
    assert (done.code, done.trials["deployed"]["image"]) == (0, ORIGINAL), done


def test_restore_leaves_a_newer_deployment_by_someone_else(cli, cluster, run_until):
    newer = ORIGINAL.replace("@", ":newer@")
    with left_as_found(cluster):
        run_until("smoke").kill()
        deploy(cluster, newer)
        done = cli("restore")
        images = cluster.images()
        deploy(cluster, ORIGINAL)
    assert done.code == 0, done
    assert images == {"router": ORIGINAL, "executor": newer}
    assert "that stays" in done.err


def test_a_second_run_is_refused_while_the_first_goes_on_unharmed(cli, cluster, run_until, far):
    with left_as_found(cluster):
        first = run_until("smoke")
        others = [cli.start(*VALIDATE), cli.start("restore"), cli.start("restore", env=far)]
        refused = [other.wait() for other in others]
        (cli.folder / "gate").touch()
        done = first.wait()
    for other in refused:
        assert other.code == 4, other
        assert f"pid {first.process.pid}" in other.err
    assert "Waiting up to 30 s" in refused[-1].err
    assert done.code == 0, done


def test_a_run_that_lost_its_lease_leaves_the_cluster_to_its_successor(cli, cluster, run_until):
    run = run_until("smoke")
    rolled, taken = cluster.templates(), '{"spec": {"holderIdentity": "successor"}}'
    cluster.kubectl("patch", "lease/fission-pipeline", "-n", "fission", "--type=merge", "-p", taken)
    (cli.folder / "gate").touch()
    done = run.wait()
    assert (done.code, "lost its Lease" in done.err) == (4, True), done
    assert cluster.templates() == rolled
    assert cluster.items("leases", "-n", "fission")[0]["spec"]["holderIdentity"] == "successor"


def test_a_controller_that_reverts_the_image_is_an_error_that_names_it(cli, cluster, run_until):
    with left_as_found(cluster):
        run = run_until("smoke")
        deploy(cluster, ORIGINAL, "--field-manager=argocd-controller")
        (cli.folder / "gate").touch()
        done = run.wait()
    assert done.code == 4, done
    assert "argocd-controller set executor's image" in done.trials["live-read.patch"]["reason"]


@contextlib.contextmanager
def small_disk(folder, size):
    folder.mkdir()
    mounted = as_root(
        ["mount", "-t", "tmpfs", "-o", f"size={size},mode=1777", "tmpfs", str(folder)], seconds=30
    )
    assert not mounted.code, mounted.output
    try:
        yield folder
    finally:
        as_root(["umount", "--lazy", str(folder)], seconds=30)


def test_a_disk_too_small_for_the_binary_is_an_error(cli, cluster):
    with small_disk(cli.folder / "disk", "4m") as disk, left_as_found(cluster):
        done = cli(*VALIDATE, env={"FISSION_PIPELINE_CACHE": str(disk)})
    trial = done.trials["live-read.patch"]
    assert (done.code, trial["verdict"], trial["stage"]) == (4, "error", "build"), done
    assert "no space left" in trial["reason"].lower()


def test_a_disk_that_fills_mid_smoke_is_an_error_and_still_restores(cli, cluster, run_until):
    with small_disk(cli.folder / "disk", "1m") as disk, left_as_found(cluster):
        run = run_until("smoke", "--results", disk)
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(2 << 20))
        (cli.folder / "gate").touch()
        done = run.wait()
    assert done.code == 4, done
    assert "No space left" in done.err
