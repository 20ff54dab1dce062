"""The lab's audit log: what each service account has asked of the API server."""

import json
import os
import threading
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlsplit


@dataclass(frozen=True)
class ApiRequest:
    account: str
    verb: str
    resource: str
    selector: str
    refused: bool
    """By RBAC. A quota answers 403 too."""
    about: str = ""
    """Its path and its object's name."""


class AuditLog:
    def __init__(self, file: Path) -> None:
        """It starts empty, which also keeps the file small."""
        self._file, self._read, self._reading = file, 0, threading.Lock()
        self._requests: list[ApiRequest] = []
        os.truncate(file, 0)

    def so_far(self) -> list[ApiRequest]:
        with self._reading, self._file.open("rb") as log:
            log.seek(self._read)
            whole, end, _ = log.read().rpartition(b"\n")
            self._read += len(whole + end)
            self._requests += map(_request, whole.splitlines())
            return list(self._requests)


def _request(line: bytes) -> ApiRequest:
    event = json.loads(line)
    about, query = event.get("objectRef", {}), parse_qs(urlsplit(event["requestURI"]).query)
    return ApiRequest(
        event["user"]["username"].rpartition(":")[2],
        event["verb"],
        "/".join(filter(None, (about.get("resource"), about.get("subresource")))),
        ",".join(value for key in ("labelSelector", "fieldSelector") for value in query.get(key, ())),
        event.get("annotations", {}).get("authorization.k8s.io/decision") == "forbid",
        f"{event['requestURI']} {about.get('name', '')}",
    )
