"""The three ways in which a function's code can travel: inline, as a stored archive, or as source to build."""

import base64
import contextlib
import hashlib
import io
import json
import zipfile
from collections.abc import Iterator
from urllib.parse import urlencode

import httpx

from pipeline.checks.workspace import Workspace
from pipeline.errors import NoAnswer, RigError
from pipeline.evidence import Json
from pipeline.fission.calls import Response

_STORAGE, _PORT = "storagesvc", 8000


@contextlib.contextmanager
def of(workspace: Workspace, way: str, code: bytes) -> Iterator[Json]:
    """What the Package has in place of inline code."""
    if way == "inline":
        yield {}
    elif way == "source":
        source = {"type": "literal", "literal": base64.b64encode(code).decode()}
        yield {"spec": {"source": source, "deployment": None}, "status": {"buildstatus": "pending"}}
    else:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("code", code)
        with stored(workspace, buffer.getvalue()) as deployment:
            yield {"spec": {"deployment": {**deployment, "literal": None}}}


@contextlib.contextmanager
def stored(workspace: Workspace, data: bytes) -> Iterator[Json]:
    """In the storage service. Gives what a Package says of it."""
    reply = _ask(workspace, "POST", "", files={"uploadfile": ("code.zip", data)}, size=len(data))
    query = "?" + urlencode({"id": json.loads(reply.body)["id"]})
    url = f"http://{_STORAGE}.{workspace.target.fission_namespace}/v1/archive{query}"
    try:
        yield {
            "type": "url",
            "url": url,
            "checksum": {"type": "sha256", "sum": hashlib.sha256(data).hexdigest()},
        }
    finally:
        # If this fails, Fission's own pruner takes an archive that no Package names.
        with contextlib.suppress(NoAnswer, RigError):
            _ask(workspace, "DELETE", query)


def _ask(
    workspace: Workspace,
    method: str,
    query: str,
    files: dict[str, tuple[str, bytes]] | None = None,
    size: int = 0,
) -> Response:
    form = httpx.Request(method, "/", files=files, headers={"X-File-Size": str(size)})
    reply = workspace.fission.call(_STORAGE, _PORT, method, f"/v1/archive{query}", form.headers, form.read())
    if reply.trouble:
        raise NoAnswer(f"The storage service did not take an archive: {reply.trouble}.")
    return reply
