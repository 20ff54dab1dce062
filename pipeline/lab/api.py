"""Reads from the lab's API server, without the second that the Kubernetes client takes to import."""

import http.client
import json
import ssl
from typing import Any

from pipeline.lab.state import CERTIFICATE, ETC


def read(node: str, path: str, seconds: float = 5) -> tuple[int, bytes]:
    """The status and the body; the status is 0 when the server does not answer."""
    try:
        token = (ETC / "tokens.csv").read_text().partition(",")[0]
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trust.load_verify_locations(CERTIFICATE)
        connection = http.client.HTTPSConnection(node, 6443, timeout=seconds, context=trust)
        try:
            connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()
    except (OSError, http.client.HTTPException):
        return 0, b""


def has(node: str, path: str) -> bool:
    return read(node, path)[0] == http.client.OK


def node_ready(node: str) -> bool:
    status, body = read(node, "/api/v1/nodes/lab")
    found: dict[str, Any] = json.loads(body)["status"] if status == http.client.OK else {}
    return any(each["type"] == "Ready" and each["status"] == "True" for each in found.get("conditions", ()))
