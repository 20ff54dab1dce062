"""The user's own images, specs and upgrades, and upstream's tests, on the sample in the lab."""

import json

import pytest

from pipeline.lab import control
from pipeline.progress import Progress
from tests.support import live
from tests.support.branches import CHART, Fork
from tests.support.cli import Cli, patches
from tests.support.live import left_as_found, write_target
from tests.support.private_registry import PASSWORD, private_registry
from tests.support.specs import compiled_server, objects, write_image, write_specs

REVISION = "timer"
# Nothing listens there.
IMAGE = "localhost:1/tenant/shout"
REPLY = "\tdefer reply.Body.Close()\n\tmetrics.Inc("
REFUSES_SHOUTS = {
    "pkg/router/router.go": [
        (
            REPLY,
            f'\tif reply.Header.Get("Content-Type") == "text/shout" {{\n\t\treply.StatusCode = 502\n\t}}\n{REPLY}',
        )
    ]
}
# As much of `fission spec apply` as these specs need.
APPLIES_SPECS = {
    "cmd/fission-cli/main.go": """package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"strings"

	"example.com/fission-sample/pkg/crd"
	"example.com/fission-sample/pkg/kube"
)

func main() {
	api, _ := kube.InCluster()
	files, _ := filepath.Glob(os.Args[len(os.Args)-1] + "/*.yaml")
	var code []byte
	for _, file := range files {
		var one kube.Object
		text, _ := os.ReadFile(file)
		json.Unmarshal(text, &one)
		switch kind := one["kind"].(string); kind {
		case "DeploymentConfig":
		case "ArchiveUploadSpec":
			found, _ := filepath.Glob(one["include"].([]any)[0].(string))
			code, _ = os.ReadFile(found[0])
		default:
			if kind == "Package" {
				code = append(code, " by cli"...)
				one["spec"].(kube.Object)["deployment"] = kube.Object{"type": "literal", "literal": code}
			}
			folder := crd.Group + "/namespaces/default/" + strings.ToLower(kind) + "s"
			if err := api.Write("POST", folder, one); err != nil {
				log.Fatal(err)
			}
		}
	}
}
"""
}
SUITE = {
    "test/integration/suites/common/a_test.go": """//go:build integration

package common

import (
	"net/http"
	"testing"

	"example.com/fission-sample/pkg/kube"
)

func TestHealth(t *testing.T) {
	api, _ := kube.InCluster()
	untidy := kube.Object{"metadata": kube.Object{"name": "smoke-untidy"}}
	api.Write("POST", "/api/v1/namespaces/default/configmaps", untidy)
	reply, err := http.Get("http://localhost:8888/no-such-route")
	if err != nil || reply.StatusCode != 404 {
		t.Fatal("the router does not answer 404")
	}
}

func TestSound(*testing.T) {}

func TestNode(t *testing.T) { t.Skip("NODE_RUNTIME_IMAGE is not set") }
"""
}
NEW_STEPS = """\
version: 1
values: {debugEnv: true}
steps:
  - function: {name: own, image: "%s", file: hello.txt}
  - {call: {function: own}, expect: {matches: "^HEL+O$", faster_than: 30s}}
  - function: {name: far, namespace: "${second-namespace}", spec: {requestsPerPod: 9}}
  - {call: {function: far}, expect: {json: {code: first}}}
  - {title: Three calls at once, call: {function: far, query: ms=2000, times: 3, at_once: 3}, background: true}
  - {call: {function: far, query: hang, hang_up: 50ms}}
  - {call: {function: own}, holds: 3s}
  - get: {kind: Deployment, namespace: fission, name: router}
    expect: {object: {spec: {template: {spec: {containers: [{env: [{name: DEBUG_ENV, value: "true"}]}]}}}}}
  - {log: {function: far, container: fetcher}, expect: {lacks: panic}}
  - {call: {function: far, query: crash}, expect: {status: [500, 502]}}
  - restart: {component: executor}
  - {call: {function: own}, within: 20s}
  - {title: This one is too slow, call: {function: far, query: ms=300}, expect: {faster_than: 200ms}, background: true}
"""


@pytest.fixture(scope="module")
def fork(tmp_path_factory):
    return Fork(tmp_path_factory.mktemp("workload") / "fork")


@pytest.fixture(scope="module")
def no_docker(tmp_path_factory):
    return {"DOCKER_HOST": f"unix://{tmp_path_factory.mktemp('docker')}/none.sock"}


@pytest.fixture(scope="module")
def specs(lab, tmp_path_factory, no_docker):
    project = tmp_path_factory.mktemp("project")
    archive = write_image(project / "shout.tar", [f"{IMAGE}:latest"], compiled_server(project))
    ended = Cli(project)("lab.load", archive, env=no_docker)
    assert (ended.code, f"Loaded {IMAGE}:latest." in ended.out) == (0, True), ended
    return write_specs(project, objects(IMAGE))


def test_a_patch_that_breaks_only_the_users_function_fails(cli, installed, fork, specs):
    base = fork.branch("with-cli", APPLIES_SPECS)
    head = fork.branch("refuses", REFUSES_SHOUTS, base=base)
    (cli.folder / "calls.yaml").write_text(
        "{version: 1, steps: [{call: {route: /shout}, expect: {body: HELLO BY CLI}}]}"
    )
    command = ("validate", "--src", fork.path, "--rev", base, "--specs", specs, "--repeat=1", "--invokes=4")
    with left_as_found(installed):
        compared = cli.json(*command, f"--commit={head}")
        checked = cli.json(*command, *patches("harmless"), "--check=calls.yaml", "--no-control")
    (change,) = compared.trials["refuses"]["changes"]
    assert (compared.code, change["check"], change["subject"]) == (1, "vary-specs", "GET /shout"), compared
    assert (change["control"], change["candidate"], change["harm"]) == (200, 502, "broken")
    assert (checked.code, [one["name"] for one in checked.trials["harmless.patch"]["checks"]]) == (
        0,
        ["calls", "specs"],
    ), checked


def test_on_a_live_cluster_the_originals_are_not_touched(cli, installed, sample, specs, tmp_path):
    loaded = cli("lab.load", specs.parent / "shout.tar").out.split()[-1].rstrip(".")
    secret = live.thing("v1", "Secret", "key", "default", stringData={"a": "the original"})
    mine = write_specs(
        tmp_path / "live", [*objects(loaded), {**secret, "stringData": {"a": "from the specs"}}]
    )
    original = live.thing(
        "fission.io/v1", "HTTPTrigger", "shout", "default", spec=objects(loaded)[-1]["spec"]
    )
    write_target(cli.folder, installed.lab, sample)

    def originals():
        return installed.items("secrets,httptriggers", "-n", "default")

    with live.applied(installed, live.listed(secret, original)), left_as_found(installed):
        before = originals()
        ended = cli.json("smoke", "--specs", mine, "--invokes=4", "--yes")
        assert originals() == before
    trial = ended.trials["deployed"]
    assert (ended.code, trial["checks"][-1]["reason"]) == (
        0,
        "The specs were applied, and 1 route answered.",
    ), ended
    assert "Secret key is there already" in trial["warnings"][0]


def test_a_missing_image_is_named_before_any_build(cli, lab, sample, no_docker):
    folder = write_specs(cli.folder / "project", objects("localhost:1/absent:7"))
    ended = cli("validate", "--src", sample, *patches("harmless"), "--specs", folder, env=no_docker)
    assert (ended.code, "lab.load ARCHIVE --as localhost:1/absent:7" in ended.err) == (2, True), ended
    assert "Compiling" not in ended.err and not (cli.folder / "results").exists()


def test_an_image_comes_from_docker_or_from_a_registry_with_the_users_login(cli, lab, tmp_path, no_docker):
    engine, config = {"DOCKER_HOST": lab.docker_host}, tmp_path / "docker"
    config.mkdir()
    with private_registry(lab, tmp_path / "registry", outside=True) as registry:
        name, login = f"{registry.address}/team/env:1", {**no_docker, "DOCKER_CONFIG": str(config)}
        (config / "config.json").write_text(registry.docker_config())
        registry.push(write_image(tmp_path / "env.tar", [], b"private"), name, config)
        pulled = cli("lab.load", name, "--as", "localhost:1/pulled", env=login)
        (config / "config.json").write_text(registry.docker_config("wrong"))
        refused = cli("lab.load", name, env=login)
    assert (pulled.code, PASSWORD in pulled.out + pulled.err) == (0, False), pulled
    assert (refused.code, "Log in with `docker login`" in refused.err) == (4, True), refused
    assert cli("lab.load", lab.base_image, "--as", "localhost:1/base", env=engine).code == 0
    control.prune(Progress())
    assert cli("lab.load", tmp_path / "env.tar", "--as", "localhost:1/pulled").out == pulled.out


def test_a_chart_that_installs_and_does_not_upgrade_stops_a_branch(cli, installed, fork):
    # Kubernetes does not let a Deployment's selector change.
    edits = [
        ("matchLabels: {svc: timer", "matchLabels: {era: new, svc: timer"),
        ("labels: {svc: timer}", "labels: {era: new, svc: timer}"),
    ]
    head = fork.branch("selector", {f"{CHART}/templates/timer.yaml": edits})
    with left_as_found(installed):
        ended = cli.json(
            "gate", "--src", fork.path, "--base=timer", "--head", head, "--repeat=1", "--invokes=4"
        )
    (harm,) = [one for one in ended.trials[head]["changes"] if one["harm"]]
    assert (ended.code, harm["check"], "field is immutable" in harm["candidate"]) == (1, "upgrade", True), (
        ended
    )


def test_an_upgrade_shows_its_calls_restarts_and_rollback(cli, installed, sample, specs):
    plain = write_specs(cli.folder / "plain", objects(IMAGE), for_cli=False)
    ends = ("--src", sample, "--from", REVISION, "--to", REVISION)
    with left_as_found(installed):
        ended = cli.json("upgrade", *ends, "--specs", plain, "--repeat=1")
    seen = ended.trials[REVISION]["upgrade"]
    assert (ended.code, seen["rolls_back"]) == (0, True), ended
    assert [one["name"] for one in seen["series"]] == ["the pooled function", "GET /shout"]
    assert all(one["calls"][-1]["status"] == 200 for one in seen["series"])
    assert [one["component"] for one in seen["restarts"]] == ["executor", "router", "timer"]
    assert {"what": "The time trigger fires", "survived": True} in seen["survivors"]
    assert "Calls over time" in next(cli.folder.glob("results/*/report.html")).read_text()
    assert not installed.items("persistentvolumes")


def test_a_scenario_can_have_values_an_image_a_second_namespace_and_steps_in_the_background(
    cli, installed, sample, specs
):
    (scenario := specs.parent / "new-steps.yaml").write_text(NEW_STEPS % IMAGE)
    with left_as_found(installed):
        ended = cli.json(
            "validate",
            "--src",
            sample,
            "--rev",
            REVISION,
            *patches("harmless"),
            "--check",
            scenario,
            "--no-control",
            "--repeat=1",
        )
    reason = ended.trials["harmless.patch"]["reason"]
    assert reason.startswith("new-steps, This one is too slow: expected it to take less than 0.2 s"), ended


def test_an_upstream_test_catches_a_fault_a_skip_is_untried_and_nothing_stays(cli, installed, fork):
    base = fork.branch("with-suite", SUITE)
    head = fork.branch(
        "gone", {"pkg/router/router.go": [("http.NotFound(w, r)", "w.WriteHeader(410)")]}, base=base
    )
    with left_as_found(installed):
        ended = cli.json(
            "validate",
            "--src",
            fork.path,
            "--rev",
            base,
            f"--commit={head}",
            "--check=upstream",
            "--repeat=1",
        )
    trial = ended.trials[head]
    assert (ended.code, trial["effect"], "TestHealth fails" in trial["reason"]) == (1, "regresses", True), (
        ended
    )
    assert "TestNode. It skipped itself" in json.dumps(trial["checks"][-1]["untried"])
