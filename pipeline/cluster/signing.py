"""The secrets that a workload was given, and the signature that it asks of its callers."""

import base64
import hashlib
import hmac
import time

from pipeline.cluster.kube import Kube
from pipeline.cluster.workloads import Workload
from pipeline.evidence import Json


def signature(
    kube: Kube, workload: Workload, method: str, path: str, body: bytes, service: str = ""
) -> dict[str, str]:
    """From v1.23.0 Fission's services answer only calls that are signed with a key of the installation.

    The call is for the workload itself, or for a `service` in the pods that it makes.
    """
    if not (master := secret_of(kube, workload, "FISSION_INTERNAL_AUTH_SECRET")):
        return {}
    # HKDF with no salt, for one block.
    key = hmac.digest(
        hmac.digest(bytes(32), master, "sha256"),
        f"fission-internal-v1:{service or workload.role}\x01".encode(),
        "sha256",
    )
    now = int(time.time())
    signed = f"{method}\n{path}\n{hashlib.sha256(body).hexdigest()}\n{now - now % 60}"
    return {
        "X-Fission-Auth-Timestamp": str(now),
        "X-Fission-Auth-Signature": hmac.digest(key, signed.encode(), "sha256").hex(),
    }


def secret_of(kube: Kube, workload: Workload, variable: str) -> bytes:
    """The value that one of its variables takes from a Secret. Empty when it has no such variable."""
    entry: Json = next((one for one in workload.container.get("env") or () if one["name"] == variable), {})
    reference = entry.get("valueFrom", {}).get("secretKeyRef")
    secret = reference and kube.get("secrets", workload.namespace, reference["name"])
    return base64.b64decode(secret["data"].get(reference["key"], "")) if secret else b""
