"""The gate on branches of the sample, in the lab."""

import pytest

from tests.support.branches import CANARY, NO_ACCOUNT, Fork
from tests.support.live import left_as_found

REVISION = "timer"
CLI, SINGER = "cmd/fission-cli/main.go", "pkg/canary/canary.go"


@pytest.fixture(scope="module")
def fork(tmp_path_factory):
    return Fork(tmp_path_factory.mktemp("gate") / "fork")


@pytest.fixture
def gate(cli, installed, fork):
    def run(*commits, base="timer"):
        head = fork.branch("head", *commits, base=base)
        ended = cli.json(
            "gate", "--src", fork.path, "--base", base, "--head", head, "--repeat=1", "--invokes=4"
        )
        return ended, ended.trials["head"]

    return run


def test_a_branch_whose_first_commit_breaks_the_router_is_stopped(gate, installed):
    with left_as_found(installed):
        ended, trial = gate("guards/http", {"README.md": "New words.\n"})
    assert (ended.code, trial["effect"]) == (1, "regresses"), ended


def test_a_branch_that_does_not_build_is_worse_and_its_repair_passes(gate, fork):
    typo = {"pkg/timer/timer.go": [("due :=", "due =")]}
    ended, trial = gate(typo)
    assert (ended.code, trial["stage"]) == (1, "build"), ended
    fork.branch("broken", typo)
    ended, trial = gate({"pkg/timer/timer.go": [("due =", "due :=")]}, base="broken")
    assert (ended.code, ended.result["control"]["verdict"]) == (0, "untestable"), ended
    assert "timer" in [check["name"] for check in trial["checks"]]


def test_the_cli_runs_in_a_pod_where_it_sees_none_of_the_users_files(gate, installed, tmp_path):
    (secret := tmp_path / "secret").touch()
    program = 'package main\n\nimport "os"\n\nfunc main() {\n'
    program += '\tif _, err := os.Stat("%s"); err == nil {\n\t\tos.Exit(3)\n\t}\n}\n'
    with left_as_found(installed):
        ended, trial = gate({CLI: program % secret})
        broken, failed = gate({CLI: program % "/fission"})
    assert (ended.code, trial["deployed"], trial["not_deployed"]) == (0, ["fission-cli"], []), ended
    assert [line["line"] for line in trial["lines"]["missed"]] == [7]
    assert (broken.code, "expected exit code 0, and saw 3" in failed["reason"]) == (1, True), broken


def test_a_check_that_the_base_fails_does_not_count_and_a_component_that_is_off_is_still_started(gate, fork):
    fork.branch("leaking", "faults/missing-lister", CANARY)
    ended, trial = gate({SINGER: [("sings", "chirps")]}, base="leaking")
    assert (ended.code, trial["deployed"], trial["lines"]["ran"]) == (0, ["canary"], 1), ended
    checks = {check["name"]: (check["verdict"], check["counts"]) for check in trial["checks"]}
    assert [checks[name] for name in ("reuse", "optional", "vary-start")] == [
        ("fail", False),
        ("pass", True),
        ("pass", True),
    ]


def test_a_panic_in_a_component_that_is_off_stops_a_branch(gate, fork, installed):
    fork.branch("canary", CANARY)
    with left_as_found(installed):
        ended, trial = gate({SINGER: [("log.Print(", "panic(")]}, base="canary")
    assert (ended.code, "panic: the canary sings" in trial["reason"]) == (1, True), ended
    assert "canary" not in installed.kubectl("get", "serviceaccounts", "-n", "fission", "-o", "name")


def test_a_branch_that_deletes_the_account_of_a_component_that_is_off_is_stopped(gate, installed, fork):
    fork.branch("canary", CANARY)
    with left_as_found(installed):
        ended, trial = gate(NO_ACCOUNT, base="canary")
    assert (ended.code, trial["effect"], "fission-canary" in trial["reason"]) == (1, "regresses", True), ended


def test_values_that_the_cluster_refuses_leave_its_fission_as_it_was(cli, installed, fork):
    (file := cli.folder / "values.yaml").write_text("routerServiceType: ClusterIp\n")
    with left_as_found(installed):
        ended = cli("install", "--src", fork.path, "--rev", REVISION, "--values", file)
    assert (ended.code, "values.yaml" in ended.err, "ClusterIp" in ended.err) == (2, True, True), ended
