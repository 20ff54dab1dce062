import json
import re
import secrets
import subprocess
from pathlib import Path

import docker
import httpx
import pytest

from pipeline.lab import control, network, state
from pipeline.lab.pruning import KEEP_NEWEST
from pipeline.lab.tools.root import as_root
from pipeline.process import run
from pipeline.progress import Progress
from pipeline.waiting import wait_until
from tests.support.lab_pods import kubectl, kubectl_argv, pod, push_shell, start_pod, task

pytestmark = pytest.mark.usefixtures("lab")


@pytest.fixture(scope="module")
def shell(lab):
    return push_shell(lab, "test/shell")


@pytest.fixture
def namespace(lab):
    name = f"lab-test-{secrets.token_hex(3)}"
    kubectl(lab, "create", "namespace", name)
    wait_until(
        lambda: not kubectl(lab, "-n", name, "get", "sa", "default", check=False).code, "an account", 30
    )
    yield name
    kubectl(lab, "-n", name, "delete", "pods", "--all")
    kubectl(lab, "delete", "namespace", name, "--wait=false")


def test_a_pod_is_reached_by_its_services_name_and_by_port_forward(lab, shell, namespace):
    start_pod(lab, namespace, "web", shell, "echo served >/tmp/index.html; httpd -f -p 8080 -h /tmp")
    kubectl(lab, "-n", namespace, "expose", "pod", "web", "--port=80", "--target-port=8080")
    script = f"id -u; until timeout 1 wget -qO- http://web.{namespace}; do sleep 0.2; done; sleep 600"
    start_pod(lab, namespace, "client", shell, script)

    def log():
        return kubectl(lab, "-n", namespace, "logs", "client").stdout

    wait_until(lambda: "served" in log(), "the reply", 30)
    assert log().startswith("65532\n")

    argv = kubectl_argv(lab, "-n", namespace, "port-forward", "pod/web", ":8080")
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as forward:
        try:
            port = re.search(r":(\d+) ->", forward.stdout.readline())[1]
            assert httpx.get(f"http://127.0.0.1:{port}/", trust_env=False).text == "served\n"
        finally:
            forward.terminate()


def test_a_quota_is_counted_and_refuses_the_pod_too_many(lab, shell, namespace):
    kubectl(lab, "-n", namespace, "create", "quota", "one", "--hard=pods=1")
    kubectl(lab, "-n", namespace, "wait", "quota/one", "--for=jsonpath={.status.used.pods}=0")
    start_pod(lab, namespace, "first", shell)
    second = kubectl(lab, "-n", namespace, "create", "-f", "-", stdin=pod("second", shell, ""), check=False)
    assert "exceeded quota" in second.stderr


def test_the_pods_gateway_keeps_its_hardware_address_when_another_pod_joins(lab):
    def ip(*words):
        done = as_root([*network.entering(state.load().init.pid), "ip", *words], seconds=30)
        assert done.code == 0, done
        return done.stdout

    def gateway():
        return json.loads(ip("-json", "link", "show", "cni0"))[0]["address"]

    before = gateway()
    ip("link", "add", "joiner", "address", "02:00:00:00:00:01", "type", "veth")
    try:
        ip("link", "set", "joiner", "master", "cni0")
        assert gateway() == before
    finally:
        ip("link", "delete", "joiner")


def test_the_lab_has_no_route_out(lab):
    routes = json.loads(run([*lab.enter, "ip", "-json", "route"], seconds=30).stdout)
    assert {route["dev"] for route in routes} == {"eth0", "cni0"}
    assert not [route for route in routes if route["dst"] == "default" or "gateway" in route]


def test_a_second_up_keeps_the_lab_wherever_the_cache_is(lab, monkeypatch, tmp_path):
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path))
    assert task("lab.up").returncode == 0
    assert task("--dry", "lab.down").stdout.startswith("Would stop")
    assert control.running() == lab


def test_status_names_each_services_process(lab):
    status = task("lab.status", "--format", "json")
    services = json.loads(status.stdout)["services"]
    assert (status.returncode, len(services)) == (0, 10)
    assert Path(f"/proc/{services['apiserver']}/comm").read_text() == "kube-apiserver\n"


def test_the_export_lines_point_a_shell_at_the_lab(lab):
    script = (
        task("lab.env").stdout
        + f"kubectl --cache-dir={lab.state_dir}/kube get nodes -o name; echo $DOCKER_HOST"
    )
    assert run(["sh", "-c", script], seconds=60).stdout.split() == ["node/lab", lab.docker_host]


def test_prune_frees_old_images_everywhere_and_keeps_those_in_use(lab, namespace):
    repository = f"test/{namespace}"
    used, old, *newest = (push_shell(lab, repository, f"{namespace}-{n}") for n in range(KEEP_NEWEST + 2))
    start_pod(lab, namespace, "used", used)
    start_pod(lab, namespace, "old", old)
    kubectl(lab, "-n", namespace, "delete", "pod", "old")

    def holders(image):
        code = image.rpartition(":")[2]
        with docker.APIClient(lab.docker_host) as engine:
            found = {"engine" for each in engine.images() if image in (each["RepoDigests"] or ())}
        for name, blob in (
            ("registry", f"registry/docker/registry/v2/blobs/sha256/{code[:2]}/{code}"),
            ("node", f"containerd/io.containerd.content.v1.content/blobs/sha256/{code}"),
        ):
            if not as_root(["test", "-e", str(lab.state_dir / blob)], seconds=30).code:
                found.add(name)
        return found

    assert holders(old) == {"engine", "registry", "node"}
    control.prune(Progress())

    assert holders(old) == set()
    assert holders(used) == {"engine", "registry", "node"}
    assert all(holders(image) == {"engine", "registry"} for image in newest)
    start_pod(lab, namespace, "new", newest[0])
    # The registry must not believe that it still has the layer.
    again = push_shell(lab, repository, f"{namespace}-1")
    start_pod(lab, namespace, "again", again)
