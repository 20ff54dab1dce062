"""The lab's audit log: what each service account has asked of the API server."""

import json
import os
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


class AuditLog:
    def __init__(self, file: Path) -> None:
        """It starts empty, which also keeps the file small."""
        self._file, self._read = file, 0
        os.truncate(file, 0)

    def news(self) -> list[ApiRequest]:
        """Since the last call."""
        with self._file.open("rb") as log:
            log.seek(self._read)
            whole, end, _ = log.read().rpartition(b"\n")
        self._read += len(whole + end)
        return [_request(line) for line in whole.splitlines()]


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
