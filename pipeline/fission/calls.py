"""One HTTP call to a function, timed."""

import contextlib
import json
import ssl
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import httpx

from pipeline.errors import BuildFault
from pipeline.evidence import Json
from pipeline.model import Invoke
from pipeline.settings.target import Calls

_KEPT_BYTES = 1 << 20
# These come from the front end, the route or a limit, and say nothing about the function.
_ON_THE_WAY = (401, 403, 404, 429, 502, 503, 504)


@dataclass(frozen=True)
class Request:
    url: str
    method: str = "GET"
    body: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    expect_status: int | None = None
    expect_body: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Reply:
    invoke: Invoke
    said: Json
    """What our own runtime reports; empty for any other."""


def plain_client(seconds: float) -> httpx.Client:
    """For loopback: no proxy, and an empty trust store, as loading the real one takes 20 ms."""
    return httpx.Client(timeout=seconds, trust_env=False, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))


def front_end_client(calls: Calls, seconds: float) -> httpx.Client:
    trust = not calls.insecure and ssl.create_default_context(cafile=calls.ca_file)
    return httpx.Client(timeout=seconds, verify=trust)


class Caller:
    """Follows no redirect: that could carry the token to another host."""

    def __init__(
        self,
        client: httpx.Client,
        request: Request,
        redact: Callable[[str], str],
        codes: Collection[str] | None = None,
    ) -> None:
        """`codes`: all that was ever deployed for a function on our runtime, which says what it runs."""
        self._codes = codes
        self._client, self._request, self._redact = client, request, redact
        self._first: float | None = None

    def call(self, query: str = "") -> Reply:
        started = time.monotonic()
        self._first = self._first or started
        status, body, error = None, b"", None
        limit = self._client.timeout.read or 0
        try:
            status, body = self._send(query, started + limit)
        except httpx.TimeoutException:
            error = f"no reply in {limit:g} s"
        except httpx.HTTPError as failure:
            error = str(failure) or type(failure).__name__
        expected = self._is_as_expected(status, body)
        if status and not expected and not 200 <= status < 300:
            error = " ".join(body.decode(errors="replace").split()) or None
        said = _own_reply(body)
        if self._codes and said and said.get("code") not in self._codes:
            ran = repr(str(said.get("code"))[:40]) if said.get("code") else "empty code"
            raise BuildFault(
                f"The function ran {ran}, so the fetcher did not deliver its Package's.", "wrong-code"
            )
        seconds, at = round(time.monotonic() - started, 3), round(started - self._first, 3)
        return Reply(
            Invoke(status, seconds, said.get("smoke_pod"), at, error and self._redact(error)[:200], expected),
            said,
        )

    def _is_as_expected(self, status: int | None, body: bytes) -> bool:
        """Whether it is a status other than 2xx that the user expects. Raises for a reply that they do not."""
        wanted, text = self._request.expect_status, self._request.expect_body
        if status is None or (status != wanted and status in _ON_THE_WAY):
            return False
        if wanted and status != wanted:
            symptom = "calls-fail" if status >= 500 else "wrong-reply"
            raise BuildFault(f"The function answered {status}, and {wanted} was expected.", symptom)
        if text and (wanted or status < 300) and text.encode() not in body:
            saw = " ".join(self._redact(body.decode(errors="replace")).split())[:80]
            raise BuildFault(
                f"The function's reply lacks the expected text. It starts: {saw!r}.", "wrong-reply"
            )
        return status == wanted and status >= 300

    def _send(self, query: str, deadline: float) -> tuple[int, bytes]:
        request, body = self._request, b""
        with self._client.stream(
            request.method, request.url + query, content=request.body, headers=dict(request.headers)
        ) as response:
            # To its end: the next call must not begin before this one is over.
            for chunk in response.iter_bytes():
                body += chunk[: _KEPT_BYTES - len(body)]
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
        return response.status_code, body


def _own_reply(body: bytes) -> Json:
    with contextlib.suppress(ValueError, RecursionError):
        said = json.loads(body)
        if isinstance(said, dict) and isinstance(said.get("smoke_pod"), str):
            return said
    return {}


def describe(invoke: Invoke) -> str:
    """How an unanswered call went wrong."""
    if invoke.status is None:
        return (invoke.error or "no reply").rstrip(".")
    return f"HTTP {invoke.status}" + (f" ({invoke.error[:80]})" if invoke.error else "")
