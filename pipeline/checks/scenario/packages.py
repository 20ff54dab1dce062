"""The three ways in which a function's code can travel: inline, as a stored archive, or as source to build."""

import base64
import contextlib
import hashlib
import io
import zipfile
from collections.abc import Iterator
from urllib.parse import urlencode

import httpx

from pipeline.checks.workspace import CheckContext
from pipeline.errors import BuildFault
from pipeline.evidence import Json
from pipeline.fission import components
from pipeline.fission.calls import plain_client

_STORAGE, _PORT = "storagesvc", 8000


@contextlib.contextmanager
def of(context: CheckContext, way: str, code: str) -> Iterator[Json]:
    """What the Package has in place of inline code."""
    if way == "inline":
        yield {}
    elif way == "source":
        source = {"type": "literal", "literal": base64.b64encode(code.encode()).decode()}
        yield {"spec": {"source": source, "deployment": None}, "status": {"buildstatus": "pending"}}
    else:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("code", code)
        data = buffer.getvalue()
        reply = _ask(context, "POST", "", files={"uploadfile": ("code.zip", data)}, size=len(data))
        query = "?" + urlencode({"id": reply.json()["id"]})
        url = f"http://{_STORAGE}.{context.target.fission_namespace}/v1/archive{query}"
        checksum = {"type": "sha256", "sum": hashlib.sha256(data).hexdigest()}
        try:
            yield {"spec": {"deployment": {"type": "url", "url": url, "checksum": checksum, "literal": None}}}
        finally:
            # If this fails, Fission's own pruner takes an archive that no Package names.
            with contextlib.suppress(BuildFault):
                _ask(context, "DELETE", query)


def _ask(
    context: CheckContext,
    method: str,
    query: str,
    files: dict[str, tuple[str, bytes]] | None = None,
    size: int = 0,
) -> httpx.Response:
    path = f"/v1/archive{query}"
    with (
        components.forward(context, _STORAGE, _PORT) as forward,
        plain_client(context.target.timeouts.call) as client,
    ):
        request = client.build_request(
            method, forward.url + path, files=files, headers={"X-File-Size": str(size)}
        )
        request.headers.update(components.signature(context, _STORAGE, method, path, request.read()))
        try:
            return client.send(request).raise_for_status()
        except httpx.HTTPError as error:
            said = (
                error.response.status_code
                if isinstance(error, httpx.HTTPStatusError)
                else forward.problem or error
            )
            raise BuildFault(f"The storage service did not take an archive: {said}.", "calls-fail") from error
