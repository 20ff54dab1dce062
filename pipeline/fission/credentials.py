"""What Fission asks of its callers: a token at the router, and a signature at its other services."""

import base64
import contextlib
import hashlib
import hmac
import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import yaml

from pipeline.cluster.kube import Kube, tolerating
from pipeline.cluster.workloads import Workload
from pipeline.errors import NoAnswer
from pipeline.evidence import Json
from pipeline.fission.calls import Response
from pipeline.masking import Secrets


@dataclass
class RouterLogin:
    """With the chart's authentication on, a token lasts two minutes, so we log in as often as it takes."""

    kube: Kube
    router: Workload
    post: Callable[[str, str], Response]
    """Sends a body to a path of the router."""
    secrets: Secrets = field(repr=False)
    """Each password and token is added, so that it is masked in logs and replies."""
    token: str | None = field(repr=False)
    """At first the user's, which stays where we may not read the router's password."""
    _renew_at: float = 0

    def headers(self) -> dict[str, str]:
        if time.monotonic() >= self._renew_at:
            self._renew_at = self._log_in()
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def _log_in(self) -> float:
        """Returns when to do it again."""
        user, password, stored = b"", b"", None
        with tolerating(403):
            user, password = (
                _secret(self.kube, self.router, f"AUTH_{part}") for part in ("USERNAME", "PASSWORD")
            )
            stored = (
                self.kube.get("configmaps", self.router.namespace, "feature-config") if password else None
            )
        if not password:
            return math.inf
        self.secrets.add(password.decode())
        config: Json = {}
        with contextlib.suppress(KeyError, TypeError, ValueError, yaml.YAMLError):
            config = dict(yaml.safe_load(base64.b64decode((stored or {})["data"]["config.yaml"]))["auth"])
        asked, body = time.monotonic(), json.dumps({"username": user.decode(), "password": password.decode()})
        response = self.post(config.get("authUriPath", "/auth/login"), body)
        try:
            self.token = token = str(json.loads(response.body)["accesstoken"])
        except (KeyError, TypeError, ValueError):
            raise NoAnswer(f"The router gave no token for its own password: {response.trouble}.") from None
        self.secrets.add(token)
        return asked + float(config.get("jwtExpiryTime", 120)) / 2


def signature(kube: Kube, workload: Workload, method: str, path: str, body: bytes) -> dict[str, str]:
    """From v1.23.0 Fission's services answer only calls that are signed with a key of the installation."""
    if not (master := _secret(kube, workload, "FISSION_INTERNAL_AUTH_SECRET")):
        return {}
    # HKDF with no salt, for one block.
    key = hmac.digest(
        hmac.digest(bytes(32), master, "sha256"),
        f"fission-internal-v1:{workload.role}\x01".encode(),
        "sha256",
    )
    now = int(time.time())
    signed = f"{method}\n{path}\n{hashlib.sha256(body).hexdigest()}\n{now - now % 60}"
    return {
        "X-Fission-Auth-Timestamp": str(now),
        "X-Fission-Auth-Signature": hmac.digest(key, signed.encode(), "sha256").hex(),
    }


def _secret(kube: Kube, workload: Workload, variable: str) -> bytes:
    """The value that one of its variables takes from a Secret. Empty when it has no such variable."""
    entry: Json = next((one for one in workload.container.get("env") or () if one["name"] == variable), {})
    reference = entry.get("valueFrom", {}).get("secretKeyRef")
    secret = reference and kube.get("secrets", workload.namespace, reference["name"])
    return base64.b64decode(secret["data"].get(reference["key"], "")) if secret else b""
