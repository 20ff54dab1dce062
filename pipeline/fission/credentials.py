"""The token that the router asks of its callers."""

import base64
import contextlib
import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import yaml

from pipeline.cluster.kube import Kube, tolerating
from pipeline.cluster.signing import secret_of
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
                secret_of(self.kube, self.router, f"AUTH_{part}") for part in ("USERNAME", "PASSWORD")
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
