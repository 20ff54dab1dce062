"""Clusters as people have them: a login for the registry, narrow permissions, other shapes of router."""

import contextlib
import copy
import json
import os
import secrets

import pytest

from pipeline.lab.state import PAUSE_IMAGE
from tests.support import live
from tests.support.live import FIX, applied, left_as_found, listed, problems, thing, write_target
from tests.support.private_registry import PASSWORD, USER, private_registry

QUICK = ("validate", *FIX, "--no-control", "--invokes", "4", "--yes")


@pytest.fixture(autouse=True)
def target(cli, installed, sample):
    def write(**settings):
        write_target(cli.folder, installed.lab, sample, **settings)

    write()
    return write


def test_a_kept_release_stays_through_later_runs_until_restore(cli, cluster, target):
    releases, tag = f"{cluster.lab.registry}/releases", f"v1-{secrets.token_hex(4)}"
    target(release_repository=releases)
    with left_as_found(cluster):
        kept = cli.json(*QUICK, "--keep", "--tag", tag)
        assert kept.code == 0, kept
        image, notes = kept.trials["live-read.patch"]["image"], "\n".join(kept.result["notes"])
        for said in (f"{releases}:{tag}@sha256:", "restore --target live", "git apply", "helm upgrade"):
            assert said in notes
        assert cli("smoke", "--invokes", "4", "--yes").code == 0
        again = cli(*QUICK, "--keep", "--tag", tag)
        assert (again.code, "never overwritten" in again.err) == (2, True), again
        assert cluster.images() == {"router": image, "executor": image}
        assert cli("restore").code == 0


def test_a_registry_with_a_password_is_used_through_dockers_own_config(cli, cluster, target):
    def config(name, text):
        (cli.folder / name).mkdir()
        (cli.folder / name / "config.json").write_text(text)
        return {"DOCKER_CONFIG": str(cli.folder / name), "PATH": f"{cli.folder}:{os.environ['PATH']}"}

    def pull_with(names):
        for account in ("fission-router", "fission-executor"):
            change = json.dumps({"imagePullSecrets": names})
            cluster.kubectl("patch", "serviceaccount", account, "-n", "fission", "--type=merge", "-p", change)

    helper = cli.folder / "docker-credential-vault"
    with private_registry(cluster.lab, cli.folder / "registry") as registry, contextlib.ExitStack() as stack:
        login, names = {"Username": USER, "Secret": PASSWORD}, {registry.address: USER}
        helper.write_text(
            f"#!/bin/sh\n[ $1 = list ] && echo '{json.dumps(names)}' || echo '{json.dumps(login)}'\n"
        )
        helper.chmod(0o755)
        data = {".dockerconfigjson": registry.docker_config()}
        secret = thing(
            "v1", "Secret", "pull", "fission", type="kubernetes.io/dockerconfigjson", stringData=data
        )
        stack.enter_context(applied(cluster, listed(secret)))
        stack.callback(pull_with, None)
        pull_with([{"name": "pull"}])
        target(repository=f"{registry.address}/candidates", runtime_image=live.runtime_image())
        wrong = config("wrong", registry.docker_config("forgotten"))
        with left_as_found(cluster):
            examined, refused = cli.json("doctor", env=wrong), cli.json(*QUICK, env=wrong)
            plain = cli.json("doctor", env=config("plain", registry.docker_config()))
            done = cli.json(
                *QUICK, env=config("helped", json.dumps({"credHelpers": {registry.address: "vault"}}))
            )
    assert (examined.code, list(problems(examined)), plain.code) == (4, ["registry"], 0), (examined, plain)
    assert (refused.code, "docker login" in refused.trials["live-read.patch"]["reason"]) == (4, True), refused
    assert done.code == 0, done
    assert done.trials["live-read.patch"]["image"].startswith(registry.address)
    assert PASSWORD not in done.out + done.err


@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet"])
def test_a_router_of_another_shape_rolls_with_its_sidecar_untouched(cli, cluster, kind):
    spec = cluster.items("deployments", "-n", "fission", "-l", "svc=router")[0]["spec"]
    original = thing("apps/v1", "Deployment", "router", "fission", spec=spec)
    original["metadata"]["labels"] = {"svc": "router"}
    shaped = {key: copy.deepcopy(spec[key]) for key in ("selector", "template")}
    shaped["template"]["spec"]["containers"].insert(0, {"name": "mesh", "image": PAUSE_IMAGE})
    shaped["template"]["spec"]["terminationGracePeriodSeconds"] = 1
    shaped |= {"replicas": 2} if kind == "Deployment" else {}
    cluster.kubectl("delete", "deployment/router", "-n", "fission", "--cascade=foreground")
    try:
        with applied(cluster, listed(thing("apps/v1", kind, "router", "fission", spec=shaped))):
            live.wait_settled(cluster)
            with left_as_found(cluster):
                run = cli.start(*QUICK, "--format", "json").wait_for("Smoking")
                # An old pod whose containers have all exited can stay listed for a moment.
                pods = cluster.items(
                    "pods", "-n", "fission", "-l", "svc=router", "--field-selector=status.phase=Running"
                )
                done = run.wait()
    finally:
        cluster.kubectl("apply", "-f", "-", stdin=listed(original))
        live.wait_settled(cluster)
    assert done.code == 0, done
    running = [[container["image"] for container in pod["spec"]["containers"]] for pod in pods]
    assert running == [[PAUSE_IMAGE, done.trials["live-read.patch"]["image"]]] * shaped.get("replicas", 1)


@pytest.fixture
def account(cli, cluster, target):
    """Points the target at a ServiceAccount that has our RBAC and nothing else."""
    with live.our_account(cluster, cli.folder / "account"):
        target(kubeconfig="account")
        yield


def test_a_whole_run_needs_only_our_rbac(cli, cluster, account):
    with left_as_found(cluster):
        examined = cli("doctor")
        checks = ("--check", "reuse,update,recovery", "--invokes", "4")
        done = cli.json("validate", *FIX, *checks, "--repeat=1", "--keep", "--yes")
        restored = cli("restore")
    assert (examined.code, "No problems found." in examined.out) == (0, True), examined
    assert (done.code, done.trials["live-read.patch"]["effect"], restored.code) == (0, "fixes", 0), done
    assert done.result["control"]["cause"]["id"] == "validity-panic"


def test_an_existing_function_needs_no_right_to_write_one(cli, cluster, account):
    cluster.kubectl("delete", "rolebinding/fission-pipeline-own-function", "-n", "default")
    try:
        with applied(cluster, listed(*live.tenant_objects("default", live.runtime_image()))):
            done = cli.json("smoke", "--function", "88", "--yes")
            examined = cli.json("doctor", env={"FISSION_PIPELINE_FUNCTION": "88"})
    finally:
        cluster.kubectl(
            "delete", "deployments,pods", "-n", "default", "-l", "environmentName=python", "--now"
        )
    assert (done.code, examined.code) == (1, 0), (done, examined)
