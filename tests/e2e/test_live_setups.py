"""Clusters as people have them: a login for the registry, narrow permissions, other shapes of router."""

import contextlib
import copy
import json
import os
import pty
import secrets
import subprocess
import sys
import tomllib

import pytest
import yaml

from pipeline.lab.state import PAUSE_IMAGE
from pipeline.settings.load import load_settings
from tests.support import live
from tests.support.cli import ROOT
from tests.support.live import FIX, applied, left_as_found, listed, thing, write_target
from tests.support.private_registry import PASSWORD, USER, private_registry
from tests.support.sshd import Sshd

QUICK = ("validate", *FIX, "--no-control", "--invokes", "4", "--yes")
RBAC = (ROOT / "manifests/rbac.yaml").read_text()


@pytest.fixture(autouse=True)
def target(cli, installed, sample):
    def write(**settings):
        write_target(cli.folder, installed.lab, sample, **settings)

    write()
    return write


def problems(ended):
    return {
        item["name"]: item["detail"] for item in json.loads(ended.out)["items"] if item["status"] == "problem"
    }


def test_without_consent_the_plan_is_shown_and_nothing_changes(cli, cluster):
    generations = cluster.kubectl("get", "deployments", "-n", "fission", "-o", "jsonpath={..generation}")
    unasked = cli("validate", *FIX)
    assert unasked.code == 2, unasked
    for said in (cluster.lab.address, "restart 2 times", "cold start", "--yes"):
        assert said in unasked.err

    ours, theirs = pty.openpty()
    os.write(ours, b"n\n")
    argv = [sys.executable, ROOT / "tasks.py", "validate", *FIX]
    declined = subprocess.run(argv, cwd=cli.folder, stdin=theirs, stderr=theirs, timeout=60, check=False)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), os.fdopen(ours, "rb", 0) as screen:
        while chunk := screen.read(4096):
            shown += chunk
    assert (declined.returncode, b"Go ahead?" in shown, b"Declined" in shown) == (2, True, True), shown
    assert (
        cluster.kubectl("get", "deployments", "-n", "fission", "-o", "jsonpath={..generation}") == generations
    )
    assert cluster.leftovers() == []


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
    with applied(cluster, RBAC):
        config = json.loads(cluster.kubectl("config", "view", "--raw", "--flatten", "-o", "json"))
        token = cluster.kubectl("create", "token", "fission-pipeline", "-n", "fission").strip()
        config["users"][0]["user"] = {"token": token}
        (cli.folder / "account").write_text(json.dumps(config))
        target(kubeconfig="account")
        yield


def test_a_whole_run_needs_only_our_rbac(cli, cluster, account):
    with left_as_found(cluster):
        examined = cli("doctor")
        checks = ("--check", "reuse,update,recovery", "--invokes", "4")
        done = cli.json("validate", *FIX, *checks, "--keep", "--yes")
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


def test_doctor_names_each_missing_permission(cli, cluster, account):
    role = next(one for one in yaml.safe_load_all(RBAC) if one["kind"] == "Role")
    role["rules"] = [rule for rule in role["rules"] if rule["resources"] != ["pods/log"]]
    role["rules"][0]["verbs"].remove("patch")
    cluster.kubectl("apply", "-f", "-", stdin=json.dumps(role))
    done = cli.json("doctor")
    assert (done.code, list(problems(done))) == (4, ["permissions"]), done
    named = problems(done)["permissions"].removeprefix("You may not: ").partition(". Bind")[0].split("; ")
    patches = [
        f"patch {kind} {name}" for kind in ("deployments", "daemonsets") for name in ("router", "executor")
    ]
    assert named == [f"{what} in fission" for what in (*patches, "get pods/log")]


def test_doctor_reports_every_problem_at_once(cli, target):
    target(fission_namespace="elsewhere", docker_host=f"unix://{cli.folder}/gone.sock", functions=["89"])
    done = cli.json("doctor", "--src", cli.folder)
    assert (done.code, set(problems(done))) == (4, {"checkout", "fission", "function", "docker"}), done


def test_init_writes_settings_that_work_and_never_overwrites_them(cli, cluster, sample):
    lab, file = cluster.lab, cli.folder / "pipeline.toml"
    file.unlink()
    advert = {
        "localRegistryHosting.v1": f'host: "{lab.registry}"\nhostFromContainerRuntime: "127.0.0.1:5000"\n'
    }
    arguments = (
        "init",
        "--context",
        lab.context,
        "--kubeconfig",
        lab.kubeconfig,
        "--docker-host",
        lab.docker_host,
    )
    with applied(
        cluster, listed(thing("v1", "ConfigMap", "local-registry-hosting", "kube-public", data=advert))
    ):
        done = cli(*arguments, "--target", "dev")
    assert done.code == 0, done
    found = load_settings({"settings": str(file), "target": "dev"}, {}).target
    assert (found.context, found.fission_namespace, found.namespace) == (lab.context, "fission", "default")
    assert found.repository == f"{lab.registry}/fission-bundle"
    assert found.pull_repository == "127.0.0.1:5000/fission-bundle"
    assert cli("doctor", "--target", "dev", "--src", sample).code == 0
    written = file.read_text()
    again = cli(*arguments)
    assert (again.code, file.read_text()) == (2, written), again


def test_init_over_ssh_pins_the_hosts_context_and_ignores_a_proxy(cli, lab, tmp_path_factory):
    with Sshd(tmp_path_factory.mktemp("sshd")) as host:
        host.give(lab.bin_dir / "kubectl", lab.kubeconfig)
        proxy = {"https_proxy": f"http://127.0.0.1:{host.port}", "no_proxy": "", "NO_PROXY": ""}
        done = cli(
            "init", "--dry", "--ssh", host.destination, f"--ssh-args={' '.join(host.ssh_args)}", env=proxy
        )
    assert done.code == 0, done
    found = tomllib.loads(done.out)["targets"][host.destination]
    assert (found["context"], tuple(found["ssh_args"])) == (lab.context, host.ssh_args)
    assert "repository" not in found
