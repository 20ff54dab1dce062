"""However a run on a live cluster ends, the cluster is left as it was, and no verdict is wrong."""

import contextlib
import os
import shutil
import signal
import threading

import pytest

from pipeline.progress import Progress
from pipeline.tools.go import go_for
from pipeline.tools.root import as_root
from pipeline.waiting import wait_until
from tests.support import live
from tests.support.live import ENDLESS, FIX, left_as_found, write_target

VALIDATE = ("validate", *FIX, "--no-control", "--yes", "--format", "json")


@pytest.fixture(autouse=True)
def target(cli, installed, sample):
    write_target(cli.folder, installed.lab, sample)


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


def run_until(stage, cli, cluster, before):
    """A validate that has got as far as `stage`."""
    stalls = {"apply": ("git", "--index-info"), "build": ("go", "build")}
    env = slowed(cli.folder, *stalls[stage]) if stage in stalls else {}
    if stage in ("build", "image"):
        env["FISSION_PIPELINE_CACHE"] = str(cli.folder / "empty-cache")
    run = cli.start(*VALIDATE, *(("--invokes", "4") if stage == "restore" else ENDLESS), env=env)
    if stage in stalls:
        wait_until(lambda: (cli.folder / "stalled").exists() and cluster.leftovers(), f"the {stage}", 60)
    elif stage == "roll":
        live.wait_for_roll(cluster, before)
    elif stage == "smoke":
        live.wait_for_calls(cluster)
    else:
        run.wait_for({"image": "Building and pushing", "restore": "Restoring the cluster"}[stage])
    return run


STAGES = ("apply", "build", "image", "roll", "smoke", "restore")


@pytest.mark.parametrize(
    ("stage", "signum"),
    [*((stage, signal.SIGTERM) for stage in STAGES), ("roll", signal.SIGINT), ("roll", signal.SIGHUP)],
)
def test_a_signal_in_any_stage_restores_before_the_exit(cli, cluster, stage, signum):
    with left_as_found(cluster) as before:
        run = run_until(stage, cli, cluster, before)
        os.killpg(run.process.pid, signum)
        done = run.wait()
    assert (done.code, done.result["status"]) == (128 + signum, "interrupted"), done


@pytest.mark.parametrize("stage", STAGES)
def test_restore_undoes_a_run_that_was_killed_in_any_stage(cli, cluster, stage):
    with left_as_found(cluster) as before:
        run_until(stage, cli, cluster, before).kill()
        if stage in ("roll", "smoke"):
            assert cluster.templates() != before
        done = cli("restore")
    assert done.code == 0, done
    assert "Waiting up to" not in done.err


def test_a_second_ctrl_c_says_that_it_cut_the_restore_short(cli, cluster):
    with left_as_found(cluster) as before:
        run = run_until("smoke", cli, cluster, before)
        os.killpg(run.process.pid, signal.SIGINT)
        run.wait_for("Restoring the cluster")
        os.killpg(run.process.pid, signal.SIGINT)
        done = run.wait()
    live.wait_settled(cluster)
    assert (done.code, "cut short" in done.err) == (130, True), done


def test_the_next_run_restores_by_itself_from_another_machine(cli, cluster, tmp_path_factory):
    with left_as_found(cluster) as before:
        run_until("smoke", cli, cluster, before).kill()
        # All that tells one machine from another is the holder's lock file.
        done = cli.json(
            "smoke", "--invokes", "4", "--yes", env={"TMPDIR": str(tmp_path_factory.mktemp("far"))}
        )
    assert "Waiting up to 30 s" in done.err
    assert done.code == 1, done
    assert done.trials["deployed"]["image"] == before["executor"]["spec"]["containers"][0]["image"]


def test_restore_leaves_a_newer_deployment_by_someone_else(cli, cluster):
    def deploy(image):
        cluster.kubectl("set", "image", "-n", "fission", "deployment/executor", f"executor={image}")

    original = cluster.images()
    newer = original["executor"].replace("@", ":newer@")
    with left_as_found(cluster) as before:
        run_until("smoke", cli, cluster, before).kill()
        deploy(newer)
        done = cli("restore")
        images = cluster.images()
        deploy(original["executor"])
    live.wait_settled(cluster)
    assert done.code == 0, done
    assert images == {**original, "executor": newer}
    assert "that stays" in done.err


def test_a_second_run_is_refused_while_the_first_goes_on_unharmed(cli, cluster, tmp_path_factory):
    gate = cli.folder / "gate"
    waits = f"sh -c 'for _ in $(seq 1200); do test -e {gate} && exit; sleep 0.1; done; exit 126'"
    with left_as_found(cluster):
        first = cli.start(*VALIDATE, "--check", "reuse", "--invokes", "4", "--check-command", waits)
        first.wait_for("Smoking")
        far = {"TMPDIR": str(tmp_path_factory.mktemp("far"))}
        others = [cli.start(*VALIDATE), cli.start("restore"), cli.start("restore", env=far)]
        refused = [other.wait() for other in others]
        gate.touch()
        done = first.wait()
    for other in refused:
        assert other.code == 4, other
        assert f"pid {first.process.pid}" in other.err
    assert done.code == 0, done


def test_an_executor_deleted_by_someone_else_mid_smoke_is_an_error(cli, cluster):
    with left_as_found(cluster):
        run = cli.start(*VALIDATE, "--invokes", "30")
        live.wait_for_calls(cluster)
        cluster.kubectl("delete", "pods", "-n", "fission", "-l", "svc=executor", "--wait=false")
        done = run.wait()
    assert done.code == 4, done
    assert "Someone else deleted or evicted executor" in done.trials["live-read.patch"]["reason"]


def test_a_controller_that_reverts_the_image_is_an_error_that_names_it(cli, cluster):
    def revert():
        live.wait_for_calls(cluster)
        image = before["executor"]["spec"]["containers"][0]["image"]
        where = ("-n", "fission", "deployment/executor", f"executor={image}")
        cluster.kubectl("set", "image", *where, "--field-manager=argocd-controller")

    with left_as_found(cluster) as before:
        controller = threading.Thread(target=revert)
        controller.start()
        done = cli(*VALIDATE, "--invokes", "30")
        controller.join()
    live.wait_settled(cluster)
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


def test_a_disk_that_fills_mid_smoke_is_an_error_and_still_restores(cli, cluster):
    with small_disk(cli.folder / "disk", "1m") as disk, left_as_found(cluster):
        run = cli.start(*VALIDATE, "--results", disk).wait_for("Smoking")
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(2 << 20))
        done = run.wait()
    assert done.code == 4, done
    assert "No space left" in done.err
