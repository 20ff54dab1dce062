"""`validate` against the lab, on the sample at `good`."""

import signal

from tests.support.cli import ONLY_REUSE, patches

REVISION = "good"


def test_a_fault_of_late_namespaces_shows_only_in_one(cli, installed, sample):
    common = ["--src", sample, "--rev", "good", *ONLY_REUSE, *patches("live-read")]
    common += patches("faults/tenant-lister", flag="--base-patch")

    usual = cli.json("validate", *common)
    late = cli.json("validate", *common, "--namespace-label", "fission.io/tenant=true")

    assert (usual.code, usual.trials["live-read.patch"]["effect"]) == (0, "unchanged"), usual
    assert any("did not reproduce" in note for note in usual.result["notes"])
    assert (late.code, late.trials["live-read.patch"]["effect"]) == (0, "fixes"), late
    assert installed.leftovers() == []


def test_an_executor_that_crashes_under_a_call_fails_and_regresses(cli, installed, sample):
    ended = cli.json(
        "validate", "--src", sample, "--rev", "good", *ONLY_REUSE, *patches("faults/crash-on-call")
    )
    assert ended.code == 1, ended
    trial = ended.trials["crash-on-call.patch"]
    assert (trial["effect"], trial["checks"][0]["symptom"]) == ("regresses", "crash")
    assert installed.leftovers() == []


def test_ctrl_c_restores_the_cluster_and_leaves_a_valid_result(cli, installed, sample):
    templates = installed.templates()
    running = cli.start(
        "validate",
        "--src",
        sample,
        "--rev",
        "good",
        "--format",
        "json",
        "--check=reuse",
        "--repeat=1",
        *patches("harmless"),
    )
    running.wait_for("Smoking harmless.patch ...").process.send_signal(signal.SIGINT)
    ended = running.wait()

    assert ended.code == 130, ended
    assert (ended.result["status"], ended.result["trials"]) == ("interrupted", [])
    assert installed.templates() == templates
    assert installed.leftovers() == []
