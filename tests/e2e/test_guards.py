"""Guards and scenarios, on the sample that has a timer."""

import pytest

from pipeline.checks.scenario.file import read_scenario
from pipeline.checks.scenario.format import EXPECTS
from pipeline.sample import sample_patch
from pipeline.waiting import wait_until
from tests.support.cli import Cli
from tests.support.live import left_as_found, write_target

REVISION = "timer"
EVERY_STEP = """\
version: 1
steps:
  - function: {name: echo}
  - call: {function: echo, method: POST, query: "a=1", headers: {X-A: no}, body: 010, times: 3}
    expect: {status: 200, json: {query: "a=1", body: 010, headers: {X-A: no}}}
    save: {pod: smoke_pod}
  - pods: {function: echo}
    expect: {count: 1, object: {metadata: {name: "${pod}"}}}
    holds: 0.5s
  - metric: {component: executor, name: fission_function_cold_starts_total, labels: {function_name: "${echo}"}}
    expect: {value: 1}
  - log: {component: executor}
    expect: {contains: "${pod}", lacks: panic}
  - update: {function: echo, code: "$(second)"}
  - call: {function: echo}
    expect: {json: {code: "$(second)"}}
    within: 10s
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {a: "1"}}
  - patch: {kind: ConfigMap, name: note, merge: {data: {b: "2"}}}
  - patch: {kind: ConfigMap, name: note, merge: {data: {"no key": "3"}}}
    expect: {refused: valid config key}
  - get: {kind: ConfigMap, name: note}
    expect: {object: {data: {a: 1, b: 2, c: null}}}
  - get: {kind: Deployment, pool: true}
  - call: {component: executor, port: 8888, path: /healthz}
  - run: [sh, -c, 'echo "$0 in $SMOKE_NAMESPACE"; exit 3', "${note}; $HOME"]
    expect: {exit: 3, contains: "${note}; $HOME in default"}
  - delete: {kind: ConfigMap, name: note}
  - get: {kind: ConfigMap, name: note}
    expect: {count: 0}
"""
LEAVES_EARLY = """\
version: 1
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {a: b}}
  - %s
"""
NO_ENVIRONMENT = """\
version: 1
steps:
  - function: {name: lost, spec: {environment: {name: absent}}}
  - call: {function: lost}
    expect: {status: 500}
  - pods: {function: lost}
    expect: {count: 1}
"""


def validate(cli, sample, *names, flags=()):
    patches = [word for name in names for word in ("--patch", sample_patch(name))]
    return cli.json(
        "validate", "--src", sample, "--rev", REVISION, "--invokes", "4", "--repeat=1", *patches, *flags
    )


def verdicts(trial):
    return {check["name"]: check["verdict"] for check in trial["checks"]}


def test_auto_chooses_the_guard_that_each_fault_fails_and_the_control_passes(cli, installed, sample):
    names = ("http", "latency", "healthy", "package", "timer")
    with left_as_found(installed):
        ended = validate(cli, sample, *(f"guards/{name}" for name in names))
    assert verdicts(ended.result["control"]) == {"reuse": "pass"}, ended
    for name in names:
        trial = ended.trials[f"{name}.patch"]
        [failed] = [check for check in trial["checks"] if check["verdict"] != "pass"]
        assert (trial["verdict"], trial["effect"], failed["name"]) == ("fail", "regresses", name), trial
        assert (failed["effect"], bool(failed["why"])) == ("regresses", True)
    assert set(verdicts(ended.trials["http.patch"])) == {"reuse", "http", "latency"}
    assert 'expected json.headers.Authorization to be "Basic' in ended.trials["http.patch"]["reason"]


@pytest.fixture(scope="module")
def on_a_base_that_fails_http(installed, sample, tmp_path_factory):
    names = ("guards/sustained", "whole/router-and-cli", "verdicts/status-lost")
    base = ("--base-patch", sample_patch("guards/http"), "--no-control")
    return validate(Cli(tmp_path_factory.mktemp("http")), sample, *names, flags=base).trials


def test_a_rare_leak_fails_by_default(on_a_base_that_fails_http):
    trial = on_a_base_that_fails_http["sustained.patch"]
    checks = verdicts(trial)
    assert (trial["verdict"], checks["reuse"], checks["sustained"]) == ("fail", "pass", "fail"), trial


def test_a_guard_that_the_control_fails_does_not_count(on_a_base_that_fails_http):
    trial = on_a_base_that_fails_http["router-and-cli.patch"]
    [http] = [check for check in trial["checks"] if check["name"] == "http"]
    assert (trial["verdict"], http["verdict"], http["counts"]) == ("pass", "fail", False), trial


def test_a_step_that_the_base_fails_hides_no_later_one(on_a_base_that_fails_http):
    trial = on_a_base_that_fails_http["status-lost.patch"]
    [http] = [check for check in trial["checks"] if check["name"] == "http"]
    assert (trial["verdict"], http["effect"]) == ("fail", "regresses"), trial
    assert "expected status 201" in trial["reason"]


def test_every_kind_of_step_works_on_a_live_cluster_and_leaves_nothing(cli, installed, sample):
    write_target(cli.folder, installed.lab, sample)
    (cli.folder / "mine").mkdir()
    (cli.folder / "mine/every-step.yaml").write_text(EVERY_STEP)
    # The first two need a disposable target, and the sample's router passes no WebSocket.
    kinds = {step.kind for step in read_scenario(cli.folder / "mine/every-step.yaml").steps}
    assert kinds == set(EXPECTS) - {"fission", "restart", "websocket"}
    wrong = "{get: {kind: ConfigMap, name: note}, expect: {object: {data: {a: c}}}}"
    (cli.folder / "mine/wrong.yml").write_text(LEAVES_EARLY % wrong)
    with left_as_found(installed):
        ended = cli.json("smoke", "--check", "mine/", "--yes")
    trial = ended.trials["deployed"]
    assert verdicts(trial) == {"every-step": "pass", "wrong": "fail"}, ended
    assert trial["reason"].endswith('data.a to be "c", and saw "b".')
    assert "objects of their own: Function, ConfigMap" in ended.err


def test_a_failed_step_quotes_what_fission_logged(cli, installed):
    (cli.folder / "lost.yaml").write_text(NO_ENVIRONMENT)
    ended = cli.json("smoke", "--check", "lost.yaml")
    reason = ended.trials["deployed"]["reason"]
    assert reason.startswith("lost, step 3 (pods)"), ended
    assert reason.count(" logged: ") == 1
    assert "absent" in reason.partition(" logged: ")[2]


def test_errors_that_a_passing_scenario_provoked_are_not_the_trials(cli, installed):
    (cli.folder / "a.yaml").write_text(NO_ENVIRONMENT.replace("count: 1", "count: 0"))
    (cli.folder / "b.yaml").write_text(
        LEAVES_EARLY % "{patch: {kind: ConfigMap, name: note, merge: {data: {a: c}}}, expect: {refused: x}}"
    )
    trial = cli.json("smoke", "--check=a.yaml,b.yaml").trials["deployed"]
    assert (verdicts(trial), trial["errors"]) == ({"a": "pass", "b": "fail"}, []), trial
    assert 'saw the ConfigMap\'s change {"data": {"a": "c"}} accepted' in trial["reason"]


def test_a_misspelt_component_is_named(cli, installed):
    (cli.folder / "typo.yaml").write_text(LEAVES_EARLY % "{log: {component: routr}, expect: {lacks: a}}")
    ended = cli.json("smoke", "--check=typo.yaml")
    assert (ended.code, "did you mean router?" in ended.trials["deployed"]["reason"]) == (4, True), ended


def test_a_scenarios_objects_are_removed_after_a_kill(cli, installed):
    (cli.folder / "slow.yaml").write_text(LEAVES_EARLY % "run: [sh, -c, 'touch begun; sleep 5']")
    with left_as_found(installed):
        run = cli.start("smoke", "--check", "slow.yaml")
        wait_until((cli.folder / "begun").exists, "the second step", 60)
        run.kill()
        assert any(name.endswith("-note") for name in installed.leftovers())
        assert cli("restore").code == 0
