"""Reaching any of Fission's workloads by its name: its port, its log and its metrics."""

import base64
import hashlib
import hmac
import time

import httpx

from pipeline.checks.workspace import CheckContext
from pipeline.cluster import logs
from pipeline.cluster.forward import Forward
from pipeline.cluster.kube import name_of, uid_of
from pipeline.cluster.pods import ready
from pipeline.cluster.workloads import CORE, NotInstalled, Workload, find, pods_of
from pipeline.errors import RigError, Unproven
from pipeline.evidence import Json
from pipeline.fission.calls import plain_client
from pipeline.fission.metrics import Metrics, parse
from pipeline.settings.layers import nearest

_SECRET = "FISSION_INTERNAL_AUTH_SECRET"


def forward(context: CheckContext, component: str, port: int) -> Forward:
    workload, pods = _pods(context, component)
    return Forward(context.kube, workload.namespace, name_of(pods[0]), port)


def log(context: CheckContext, component: str, since: dict[str, str]) -> str:
    """Whole, for a workload that the smoke does not watch."""
    workload, pods = _pods(context, component)
    name = workload.container["name"]
    return "".join(logs.log_since(context.kube, pod, name, since.get(uid_of(pod), "")) for pod in pods)


def metrics(context: CheckContext, component: str, name: str) -> Metrics:
    workload, pods = _pods(context, component)
    pages = []
    for pod in pods:
        way = Forward(context.kube, workload.namespace, name_of(pod), workload.port("metrics", 8080))
        try:
            with way, plain_client(15) as client:
                pages.append(client.get(f"{way.url}/metrics").raise_for_status().text)
        except httpx.HTTPError as error:
            raise RigError(f"Cannot read the {component}'s metrics: {way.problem or error}.") from error
    return parse(pages, (name,))


def signature(context: CheckContext, component: str, method: str, path: str, body: bytes) -> dict[str, str]:
    """From v1.23.0 Fission's services answer only calls that are signed with a key of the installation."""
    workload, _ = _pods(context, component)
    variable: Json = next((one for one in workload.container.get("env", ()) if one["name"] == _SECRET), {})
    reference = variable.get("valueFrom", {}).get("secretKeyRef")
    secret = reference and context.kube.get("secrets", workload.namespace, reference["name"])
    if not (secret and (master := base64.b64decode(secret["data"].get(reference["key"], "")))):
        return {}
    # HKDF with no salt, for one block.
    key = hmac.digest(
        hmac.digest(bytes(32), master, "sha256"), f"fission-internal-v1:{component}\x01".encode(), "sha256"
    )
    now = int(time.time())
    signed = f"{method}\n{path}\n{hashlib.sha256(body).hexdigest()}\n{now - now % 60}"
    return {
        "X-Fission-Auth-Timestamp": str(now),
        "X-Fission-Auth-Signature": hmac.digest(key, signed.encode(), "sha256").hex(),
    }


def _pods(context: CheckContext, component: str) -> tuple[Workload, list[Json]]:
    watched, namespace = context.fission.workloads.get(component), context.target.fission_namespace
    try:
        workload = watched or find(context.kube, namespace, component, component)
    except NotInstalled:
        known = sorted({*CORE, *map(name_of, context.kube.items("deployments", namespace))})
        raise RigError(f"This Fission has no component {component}; {nearest(component, known)}") from None
    if not (pods := list(filter(ready, pods_of(context.kube, workload)))):
        raise Unproven(f"{workload.name} has no ready pod.")
    return workload, pods
