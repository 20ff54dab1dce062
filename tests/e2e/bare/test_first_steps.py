"""What comes before a first run on someone's cluster: init, doctor, and their consent."""

import contextlib
import json
import os
import pty
import subprocess
import sys
import tomllib

import yaml

from pipeline.settings.load import load_settings
from tests.support.cli import ROOT
from tests.support.live import FIX, RBAC, applied, listed, our_account, problems, thing
from tests.support.sshd import Sshd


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


def test_doctor_names_each_missing_permission(cli, cluster, target):
    role = next(one for one in yaml.safe_load_all(RBAC) if one["kind"] == "Role")
    role["rules"] = [rule for rule in role["rules"] if rule["resources"] != ["pods/log"]]
    role["rules"][0]["verbs"].remove("patch")
    with our_account(cluster, cli.folder / "account"):
        target(kubeconfig="account")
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


def test_init_writes_settings_that_work_and_never_overwrites_them(cli, bare, cluster, sample):
    file = cli.folder / "pipeline.toml"
    file.unlink()
    advert = {
        "localRegistryHosting.v1": f'host: "{bare.registry}"\nhostFromContainerRuntime: "127.0.0.1:5000"\n'
    }
    arguments = (
        "init",
        "--context",
        bare.context,
        "--kubeconfig",
        bare.kubeconfig,
        "--docker-host",
        bare.docker_host,
    )
    with applied(
        cluster, listed(thing("v1", "ConfigMap", "local-registry-hosting", "kube-public", data=advert))
    ):
        done = cli(*arguments, "--target", "dev")
    assert done.code == 0, done
    found = load_settings({"settings": str(file), "target": "dev"}, {}).target
    assert (found.context, found.fission_namespace, found.namespace) == (bare.context, "fission", "default")
    assert found.repository == f"{bare.registry}/fission-bundle"
    assert found.pull_repository == "127.0.0.1:5000/fission-bundle"
    assert cli("doctor", "--target", "dev", "--src", sample).code == 0
    written = file.read_text()
    again = cli(*arguments)
    assert (again.code, file.read_text()) == (2, written), again


def test_init_over_ssh_pins_the_hosts_context_and_ignores_a_proxy(cli, bare, tmp_path_factory):
    with Sshd(tmp_path_factory.mktemp("sshd")) as host:
        host.give(bare.bin_dir / "kubectl", bare.kubeconfig)
        proxy = {"https_proxy": f"http://127.0.0.1:{host.port}", "no_proxy": "", "NO_PROXY": ""}
        done = cli(
            "init", "--dry", "--ssh", host.destination, f"--ssh-args={' '.join(host.ssh_args)}", env=proxy
        )
    assert done.code == 0, done
    found = tomllib.loads(done.out)["targets"][host.destination]
    assert (found["context"], tuple(found["ssh_args"])) == (bare.context, host.ssh_args)
    assert "repository" not in found
