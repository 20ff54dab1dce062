"""The lab, treated as someone's live cluster: with a tenant, reached by a named target."""

import base64
import contextlib
import json

from pipeline.cluster import pods as pod_state
from pipeline.cluster.connection import connect
from pipeline.image.builder import open_image_builder, smoke_program
from pipeline.paths import resource
from pipeline.progress import Progress
from pipeline.sample import sample_patch
from pipeline.settings.target import Target
from pipeline.waiting import wait_until

RBAC = resource("manifests/rbac.yaml").read_text()
TENANT = "tenant-live"
ROUTE = "/report/88"
FIX = ("--patch", sample_patch("live-read"))
# So many calls that the smoke is still going when a test steps in.
ENDLESS = ("--invokes", "1000")


def write_target(folder, lab, sample, **settings):
    """A pipeline.toml whose default is the lab under another name. None drops a setting."""
    settings = {
        "kubeconfig": lab.kubeconfig,
        "context": lab.context,
        "docker_host": lab.docker_host,
        "repository": f"{lab.registry}/fission-bundle",
        "base_image": lab.base_image,
        **settings,
    }
    lines = [f"src = {json.dumps(str(sample))}", 'default_target = "live"', "[targets.live]"]
    lines += [
        f"{key} = {json.dumps(value, default=str)}" for key, value in settings.items() if value is not None
    ]
    (folder / "pipeline.toml").write_text("\n".join(lines))


def problems(ended):
    """What `doctor --format json` found, by name."""
    items = json.loads(ended.out)["items"]
    return {item["name"]: item["detail"] for item in items if item["status"] == "problem"}


@contextlib.contextmanager
def our_account(cluster, kubeconfig):
    """Writes the kubeconfig of a ServiceAccount that has our RBAC and nothing else."""
    with applied(cluster, RBAC):
        config = json.loads(cluster.kubectl("config", "view", "--raw", "--flatten", "-o", "json"))
        token = cluster.kubectl("create", "token", "fission-pipeline", "-n", "fission").strip()
        config["users"][0]["user"] = {"token": token}
        kubeconfig.write_text(json.dumps(config))
        yield


def runtime_image():
    with (
        connect(Target(), Progress()) as lab,
        open_image_builder(lab.target, lambda: lab.arch, Progress()) as maker,
    ):
        return maker.image(smoke_program("runtime"), {})


def thing(api, kind, name, namespace=None, **fields):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def listed(*things):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": things})


@contextlib.contextmanager
def applied(cluster, manifest):
    try:
        cluster.kubectl("apply", "-f", "-", stdin=manifest)
        yield
    finally:
        cluster.kubectl("delete", "--ignore-not-found", "-f", "-", stdin=manifest)


def tenant_objects(namespace, image):
    """A function named 88, whose pods have the grace period that Fission's CLI gives them."""
    within = {"name": "python", "namespace": namespace}
    code = {"type": "literal", "literal": base64.b64encode(b"report").decode()}
    specs = {
        ("Environment", "python"): {
            "version": 3,
            "poolsize": 1,
            "terminationGracePeriod": 360,
            "runtime": {"image": image},
        },
        ("Package", "88"): {"environment": within, "deployment": code},
        ("Function", "88"): {
            "environment": within,
            "package": {"packageref": {**within, "name": "88"}},
            "InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": {"ExecutorType": "poolmgr"}},
        },
        ("HTTPTrigger", "88"): {
            "relativeurl": ROUTE,
            "methods": ["POST"],
            "functionref": {"type": "name", "name": "88"},
        },
    }
    return [thing("fission.io/v1", kind, name, namespace, spec=spec) for (kind, name), spec in specs.items()]


@contextlib.contextmanager
def tenant(cluster):
    """Gives the router's address, as an ingress would know it."""
    namespace = thing("v1", "Namespace", TENANT)
    namespace["metadata"]["labels"] = {"fission.io/tenant": "true"}
    ports = [{"port": 80, "targetPort": 8888}]
    door = thing(
        "v1",
        "Service",
        "door",
        "fission",
        spec={"type": "NodePort", "selector": {"svc": "router"}, "ports": ports},
    )
    with applied(cluster, listed(namespace, door, *tenant_objects(TENANT, runtime_image()))):
        port = cluster.kubectl(
            "get", "service/door", "-n", "fission", "-o", "jsonpath={.spec.ports[0].nodePort}"
        )
        yield f"http://{cluster.lab.address}:{port}"


def specialized(cluster, namespace):
    pods = cluster.items("pods", "-n", namespace, "-l", "managed=false")
    return [pod["metadata"]["name"] for pod in pods]


def wait_for_calls(cluster, namespace="default"):
    wait_until(lambda: specialized(cluster, namespace), "the smoke's first call", 90)


@contextlib.contextmanager
def left_as_found(cluster):
    """Gives the pod templates, which must be the same afterwards, with no object of ours left."""
    before = cluster.templates()
    yield before
    assert cluster.templates() == before
    assert cluster.leftovers() == []


def wait_settled(cluster):
    """Until Fission's workloads have rolled, and their old pods are gone."""

    def settled():
        workloads = cluster.items("deployments,daemonsets", "-n", "fission")
        pods = cluster.items("pods", "-n", "fission")
        ready = [pod for pod in pods if pod_state.ready(pod)]
        seen = all(
            one["status"].get("observedGeneration") == one["metadata"]["generation"] for one in workloads
        )
        return seen and len(pods) == len(ready) == sum(one["spec"].get("replicas", 1) for one in workloads)

    wait_until(settled, "Fission to settle", 120)
