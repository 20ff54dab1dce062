import contextlib
import json
import re
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import docker
import httpx
import pytest

from pipeline.lab import control, network, pruning, state
from pipeline.lab.claims import Claims
from pipeline.lab.pruning import KEEP_NEWEST
from pipeline.lab.shelf import blob_in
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


def test_a_service_that_takes_a_thousand_firewall_rules_is_reached(lab, shell, namespace):
    start_pod(lab, namespace, "web", shell, "echo served >/tmp/index.html; httpd -f -p 8080 -h /tmp")
    ports = [{"name": f"p{port}", "port": port, "targetPort": 8080} for port in range(1, 201)]
    spec = {"selector": {"app": "web"}, "ports": ports}
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec}
    kubectl(lab, "-n", namespace, "create", "-f", "-", stdin=json.dumps(service))
    script = f"until timeout 1 wget -qO- http://web.{namespace}:200; do sleep 0.2; done; sleep 600"
    start_pod(lab, namespace, "client", shell, script)
    wait_until(
        lambda: "served" in kubectl(lab, "-n", namespace, "logs", "client").stdout,
        "the reply",
        30 * lab.slowness,
    )


@pytest.fixture
def canary():
    """Makes a file in a folder. Its mode stops nobody, so only the lab can."""
    with contextlib.ExitStack() as stack:

        def make(folder):
            path = Path(stack.enter_context(tempfile.NamedTemporaryFile(dir=folder, prefix="canary-")).name)
            path.write_text("private\n")
            path.chmod(0o666)
            return path

        yield make


@pytest.fixture
def root_pod(lab, shell, namespace):
    """Runs a script as root with every capability, with each hostPath at /0, /1 and so on. Returns what it said."""

    def run_pod(script, *host_paths, **spec):
        body = json.loads(pod("main", shell, f"{script}; echo ended"))
        body["spec"] |= spec
        body["spec"]["volumes"] = [
            {"name": f"v{at}", "hostPath": {"path": str(path)}} for at, path in enumerate(host_paths)
        ]
        body["spec"]["containers"][0] |= {
            "securityContext": {"capabilities": {"add": ["ALL"]}, "runAsUser": 0},
            "volumeMounts": [{"name": f"v{at}", "mountPath": f"/{at}"} for at in range(len(host_paths))],
        }
        kubectl(lab, "-n", namespace, "create", "-f", "-", stdin=json.dumps(body))

        def outcome():
            log = kubectl(lab, "-n", namespace, "logs", "main", check=False).stdout
            warnings = ("events", "--field-selector=type=Warning", "-o=jsonpath={.items[*].message}")
            return log if "ended" in log else kubectl(lab, "-n", namespace, "get", *warnings).stdout

        return wait_until(outcome, "the pod to end or be refused", 60 * lab.slowness)

    return run_pod


def read_and_write(*paths):
    return "; ".join(f"cat {path}; echo spoilt >>{path}" for path in paths)


def test_no_host_path_shows_a_root_pod_the_machines_files(lab, root_pod, canary):
    files = [canary(folder) for folder in (Path.home(), "/tmp", "/var/tmp", lab.state_dir)]
    ways = [
        way
        for at, file in enumerate(files, 1)
        for way in (
            f"/{at}/{file.name}",
            f"/0{file}",
            f"/0/proc/1/root{file}",
            f"/0{lab.state_dir}/cni/../../../../../../../..{file}",
        )
    ]
    said = root_pod(f"cat /0/etc/hosts; {read_and_write(*ways)}", "/", *(file.parent for file in files))
    assert "127.0.0.1 localhost lab" in said
    assert "private" not in said
    assert {file.read_text() for file in files} == {"private\n"}


def test_a_pod_that_asks_for_the_labs_first_process_does_not_start(root_pod, canary):
    file = canary("/tmp")
    assert "permission denied" in root_pod(read_and_write(f"/0{file}"), "/proc/1/root")
    assert file.read_text() == "private\n"


def test_a_privileged_pod_is_refused(lab, shell, namespace):
    body = json.loads(pod("main", shell, ""))
    body["spec"]["containers"][0]["securityContext"] = {"privileged": True}
    refused = kubectl(lab, "-n", namespace, "create", "-f", "-", stdin=json.dumps(body), check=False)
    assert "disallowed by cluster policy" in refused.stderr


def test_a_pod_with_host_pid_does_not_start(root_pod, canary):
    file = canary("/tmp")
    assert "not permitted" in root_pod(read_and_write(f"/proc/1/root{file}"), hostPID=True)
    assert file.read_text() == "private\n"


def test_a_root_pod_cannot_change_the_programs_that_the_node_runs(root_pod, canary):
    file = canary(Path(shutil.which("runc", path=state.load().path)).parent)
    said = root_pod(f"mount -o remount,bind,rw /0{file.parents[1]}; {read_and_write(f'/0{file}')}", "/")
    assert "private" in said
    assert file.read_text() == "private\n"


def test_a_root_pod_cannot_open_a_disk_of_the_machines(root_pod, tmp_path):
    (tmp_path / "disk").write_bytes(b"private\n".ljust(4096))
    device = as_root(["losetup", "--find", "--show", str(tmp_path / "disk")], seconds=30).stdout.strip()
    assert device
    try:
        number = Path("/sys/block", Path(device).name, "dev").read_text().strip().replace(":", " ")
        said = root_pod(f"mknod /dev/made b {number}; head -n 1 /dev/made {device} /0{device}", "/")
    finally:
        as_root(["losetup", "--detach", device], seconds=30)
    assert "ended" in said
    assert "private" not in said


def test_a_pod_mounts_the_nodes_logs_as_fissions_logger_does(root_pod, namespace):
    script = f"mkdir /0/{namespace} && rmdir /0/{namespace} && ls /0/pods"
    assert f"{namespace}_main" in root_pod(script, "/var/log", "/var/lib/docker/containers")


def test_the_engine_keeps_its_images_in_4_gb_of_memory(lab, root_pod):
    with docker.APIClient(lab.docker_host) as engine:
        about = engine.info()
    assert "snapshotter" not in str(about["DriverStatus"])
    assert re.search(r"tmpfs +4096 ", root_pod("df -m /0", about["DockerRootDir"]))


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
            ("node", f"node{lab.state_dir}/containerd/io.containerd.content.v1.content/blobs/sha256/{code}"),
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


def test_over_the_bound_old_images_go_unless_a_run_or_a_record_needs_them(lab, namespace, monkeypatch):
    images = [push_shell(lab, f"test/{namespace}", f"{namespace}-{n}") for n in range(KEEP_NEWEST + 3)]
    claimed, recorded, old = (image.rpartition("@")[2] for image in images[:3])
    kubectl(lab, "-n", namespace, "create", "configmap", "record", f"--from-literal=image={images[1]}")

    def left():
        return {
            digest for digest in (claimed, recorded, old) if blob_in(state.REGISTRY_FILES, digest).exists()
        }

    with contextlib.closing(Claims(state.REGISTRY_FILES)) as claims:
        claims.claim(claimed)
        monkeypatch.setattr(pruning, "BOUND_BYTES", 10**12)
        control.bound_disk(Progress())
        assert left() == {claimed, recorded, old}

        monkeypatch.setattr(pruning, "BOUND_BYTES", 1000)
        control.bound_disk(Progress())
        assert left() == {claimed, recorded}
    # What must stay is over this bound too, and pruning again at once would free little.
    assert not pruning.is_due()
    control.prune(Progress())
    assert left() == {recorded}
