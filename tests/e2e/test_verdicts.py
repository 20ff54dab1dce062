"""Patches and faults that can lead to a wrong verdict, on the sample that has a timer."""

import json

from bench.strikes import Strikes
from pipeline.cluster.sweep import SMOKE_LABEL
from tests.support.cli import patches
from tests.support.live import left_as_found, wait_for_calls, wait_settled

REVISION = "timer"
NEEDS_A_FILE = """\
version: 1
steps:
  - function: {name: echo}
  - call: {function: echo, headers: {Cookie: a=b}}
    expect: {json: {headers: {Cookie: a=b}}}
    needs: [pkg/router/functionHandler.go]
"""
SLOW = """\
version: 1
steps:
  - function: {name: echo, spec: {requestsPerPod: 10}}
  - call: {function: echo}
    holds: 5s
"""


def command(sample, *flags):
    return "validate", "--src", sample, "--rev", REVISION, "--invokes=4", "--repeat=1", "--no-control", *flags


def cases(*names, flag="--patch"):
    return patches(*(f"verdicts/{name}" for name in names), flag=flag)


def check(trial, name):
    [found] = [one for one in trial["checks"] if one["name"] == name]
    return found


def test_a_candidate_cannot_switch_off_its_guard_by_dropping_a_workload(cli, installed, sample):
    with left_as_found(installed):
        ended = cli.json(*command(sample, *cases("timer-off")))
    trial = ended.trials["timer-off.patch"]
    assert (trial["verdict"], check(trial, "timer")["effect"]) == ("fail", "regresses"), ended
    assert "needs timer, which the control has" in trial["reason"]


def test_a_candidate_cannot_switch_off_a_step_by_moving_a_file(cli, installed, sample):
    (cli.folder / "cookie.yaml").write_text(NEEDS_A_FILE)
    ended = cli.json(*command(sample, "--check=cookie.yaml", *cases("renamed")))
    assert (ended.code, "step 2" in ended.trials["renamed.patch"]["reason"]) == (1, True), ended


def test_a_panic_that_the_base_logs_is_failing_already(cli, installed, sample):
    base = cases("timer-logs-panic", flag="--base-patch")
    ended = cli.json(*command(sample, *base, *patches("whole/router-and-idle-timer")))
    healthy = check(ended.trials["router-and-idle-timer.patch"], "healthy")
    assert (ended.code, healthy["verdict"], healthy["counts"]) == (0, "fail", False), ended


def test_slow_calls_a_panic_after_a_flood_and_lines_that_never_ran_are_all_seen(cli, installed, sample):
    ended = cli.json(
        *command(sample, *cases("slow-9-of-10", "flood-then-panic", "lines-lie", "syntax-error"))
    )
    slow, flood, lying, broken = ended.result["trials"]
    assert (slow["verdict"], check(slow, "latency")["symptom"]) == ("fail", "slower"), ended
    assert (flood["verdict"], check(flood, "healthy")["symptom"]) == ("fail", "panic"), ended
    assert (lying["verdict"], lying["uncovered"]) == ("untestable", ["pkg/router/tune_arm64.go"]), ended
    assert [[one["line"] for one in lying["lines"][kind]] for kind in ("hit", "missed")] == [
        [31],
        [32, 33, 34],
    ]
    assert broken["verdict"] == "untestable"


def test_nothing_of_a_chart_outlives_its_trial_and_a_hidden_default_is_untried(cli, installed, sample):
    given = [
        *cases("chart-hook-role"),
        *patches("whole/chart-no-router-role"),
        *cases("crd-other-group", "values-shadowed"),
    ]
    with left_as_found(installed):
        ended = cli.json(*command(sample, "--check=reuse", *given))
    assert [trial["verdict"] for trial in ended.result["trials"]] == ["pass", "fail", "pass", "untestable"], (
        ended
    )
    left = installed.kubectl("get", "clusterroles,clusterrolebindings,crds", "-o", "name")
    assert "hook-route-reader" not in left and "tenants" not in left
    shadowed = ended.trials["values-shadowed.patch"]
    assert (shadowed["partial"], "router.yaml" in shadowed["untried"][0]) == (True, True), shadowed


def test_a_trigger_that_someone_deletes_blames_no_patch(cli, installed, sample):
    (cli.folder / "slow.yaml").write_text(SLOW)
    with left_as_found(installed):
        run = cli.start(*command(sample, "--check=slow.yaml", "--format=json", *patches("harmless")))
        wait_for_calls(installed)
        installed.kubectl("delete", "httptriggers", f"--selector={SMOKE_LABEL}")
        ended = run.wait()
    reason = ended.trials["harmless.patch"]["reason"]
    assert (ended.code, "something deleted httptriggers/" in reason) == (4, True), ended


def test_an_executor_that_its_service_does_not_select_is_an_error(cli, installed):
    assert cli("smoke", "--invokes=4").code == 0
    (cli.folder / "slow.yaml").write_text(SLOW)
    with Strikes(installed.lab).selector_broken():
        installed.kubectl("delete", "pods", "--namespace=fission", "--selector=svc=router")
        installed.kubectl(
            "wait", "pods", "--namespace=fission", "--selector=svc=router", "--for=condition=Ready"
        )
        wait_settled(installed)
        ended = cli.json("smoke", "--check=reuse,slow.yaml", "--call-timeout=5")
    assert [one["verdict"] for one in ended.trials["deployed"]["checks"]] == ["error", "error"], ended


def test_the_checks_log_in_as_often_as_the_router_asks(cli, installed, sample):
    (cli.folder / "slow.yaml").write_text(SLOW)
    flags = (*cases("login", flag="--base-patch"), *patches("harmless"), "--check=reuse,http,slow.yaml")
    ended = cli.json(*command(sample, *flags))
    assert cli("install", "--src", sample, "--rev", REVISION).code == 0
    assert [one["verdict"] for one in ended.trials["harmless.patch"]["checks"]] == ["pass"] * 3, ended
    saved = "".join(file.read_text() for file in (cli.folder / "results").rglob("*.log"))
    assert "good-until-1" not in saved + json.dumps(ended.result)
