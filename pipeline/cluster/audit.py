"""The lab's audit log: what each service account has asked of the API server."""

import json
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from pipeline.cluster.kube import ApiError, Kube

# The kubelet serves the node's /var/log.
_PATH = "/api/v1/nodes/lab/proxy/logs/audit.log"


@dataclass(frozen=True)
class ApiRequest:
    account: str
    verb: str
    resource: str
    selector: str
    refused: bool
    """By RBAC. A quota answers 403 too."""


class AuditLog:
    def __init__(self, kube: Kube) -> None:
        self._kube, self._read = kube, 0

    def news(self) -> list[ApiRequest] | None:
        """Since the last call. None where some are lost to a rotation, or the cluster keeps no such log."""
        # One byte early, as a range that starts at the end is an error.
        start = max(0, self._read - 1)
        try:
            data = self._kube.request("GET", _PATH, more={"Range": f"bytes={start}-"})
        except ApiError as error:
            if error.status not in (404, 416):
                raise
            self._read = 0
            return None
        whole, continues = data[: data.rfind(b"\n") + 1], not self._read or data.startswith(b"\n")
        self._read = start + len(whole)
        return [_request(line) for line in whole.splitlines() if line] if continues else None


def _request(line: bytes) -> ApiRequest:
    event = json.loads(line)
    about, query = event.get("objectRef", {}), parse_qs(urlsplit(event["requestURI"]).query)
    return ApiRequest(
        event["user"]["username"].rpartition(":")[2],
        event["verb"],
        "/".join(filter(None, (about.get("resource"), about.get("subresource")))),
        ",".join(value for key in ("labelSelector", "fieldSelector") for value in query.get(key, ())),
        event.get("annotations", {}).get("authorization.k8s.io/decision") == "forbid",
    )
