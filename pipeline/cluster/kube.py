"""The API server, as plain JSON. Every call has a deadline, and every failure is a RigError."""

import contextlib
import copy
import json
import logging
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import urllib3
from kubernetes.client.api_client import ApiClient
from kubernetes.client.configuration import Configuration
from kubernetes.client.exceptions import ApiException
from kubernetes.config.kube_config import KubeConfigLoader

from pipeline.cluster.login import ExecLogin
from pipeline.cluster.proxy import proxy_for
from pipeline.errors import RigError, root_cause
from pipeline.evidence import Json
from pipeline.waiting import stop_if_halted

MANAGER = "fission-pipeline"

_GROUPS = {
    "apis/apps/v1": ("deployments", "daemonsets", "replicasets", "controllerrevisions"),
    "apis/coordination.k8s.io/v1": ("leases",),
    "apis/apiextensions.k8s.io/v1": ("customresourcedefinitions",),
    "apis/fission.io/v1": ("environments", "packages", "functions", "httptriggers"),
}
_CONNECT, _READ = 5, 15
# Long enough for a tunnel to reopen, or a webhook to get its endpoints.
_PATIENCE = 20
_STALLED = 5
_NO_HOST = "none.invalid"
_PASSING = (429, 500, 502, 503, 504)


class ApiError(RigError):
    """The API server answered, and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@contextlib.contextmanager
def tolerating(status: int) -> Iterator[None]:
    """Like `contextlib.suppress`, for one answer of the API server."""
    try:
        yield
    except ApiError as error:
        if error.status != status:
            raise


def path_of(kind: str, namespace: str | None = None, name: str | None = None) -> str:
    group = next((group for group, kinds in _GROUPS.items() if kind in kinds), "api/v1")
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"/{group}{scope}/{kind}" + (f"/{quote(name, safe='')}" if name else "")


def name_of(thing: Json) -> str:
    return str(thing["metadata"]["name"])


def uid_of(thing: Json) -> str:
    return str(thing["metadata"]["uid"])


class Kube:
    """`kind` is a resource's plural, such as `pods`. TLS needs a client key as a file, kept in `folder`.

    A `direct` server, such as the lab's, is never reached through a proxy.
    """

    def __init__(
        self, kubeconfig: Json, folder: Path | None = None, *, direct: bool = False, slowness: int = 1
    ) -> None:
        self.slowness = slowness
        """What fixed waits for this cluster are multiplied by."""
        kubeconfig = copy.deepcopy(kubeconfig)
        cluster = _entry(kubeconfig, "cluster")
        self.proxy = None if direct else proxy_for(cluster)
        user, self._login = _entry(kubeconfig, "user"), None
        if (plugin := user.pop("exec", None)) and not any(map(user.get, ("token", "tokenFile"))):
            self._login = ExecLogin(plugin, dict(cluster))
            user.update(self._login.certificate())
        # The loader would set it again, in its raw form, before each request.
        cluster.pop("proxy-url", None)
        self.configuration = Configuration(retries=0, connection_pool_maxsize=16)
        try:
            loader = KubeConfigLoader(kubeconfig, config_base_path=None, temp_file_path=folder)  # type: ignore[no-untyped-call]
            loader.load_and_set(self.configuration)  # type: ignore[no-untyped-call]
        except Exception as error:  # the loader raises whatever a malformed file leads it into
            raise RigError(f"Cannot use the kubeconfig: {error}") from error
        # Both are always set: given an empty one, the port-forward's library reads the variables its own way.
        self.configuration.proxy = self.proxy.url if self.proxy else f"http://{_NO_HOST}"
        self.configuration.no_proxy = _NO_HOST if self.proxy else "*"
        self.configuration.proxy_headers = self.proxy.headers if self.proxy else None
        if not self.configuration.verify_ssl:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        logging.getLogger("urllib3").setLevel(logging.ERROR)
        try:
            self._client = ApiClient(self.configuration)
        except ImportError as error:
            raise RigError("A SOCKS proxy cannot be used. Name an HTTP proxy, or set `ssh`.") from error
        self.server = str(self.configuration.host)
        self.outages = 0
        """How often the server was out of reach or stalled. A build cannot be blamed for that time."""
        self._reached = False

    def close(self) -> None:
        self._client.close()  # type: ignore[no-untyped-call]

    def get(self, kind: str, namespace: str | None, name: str) -> Json | None:
        return self.unless_missing("GET", path_of(kind, namespace, name))

    def items(self, kind: str, namespace: str | None, labels: str = "", fields: str = "") -> list[Json]:
        query = {"labelSelector": labels, "fieldSelector": fields}
        found = self.unless_missing("GET", path_of(kind, namespace), query=query)
        return list(found["items"] or ()) if found else []

    def create(self, kind: str, namespace: str | None, body: Json | str) -> Json:
        form = "application/yaml" if isinstance(body, str) else "application/json"
        return self.json("POST", path_of(kind, namespace), body, form=form)

    def replace(self, kind: str, namespace: str | None, body: Json) -> Json:
        """Refused with 409 when the object has changed since `body` was read."""
        return self.json("PUT", path_of(kind, namespace, name_of(body)), body)

    def patch(self, kind: str, namespace: str | None, name: str, body: Json | list[Json]) -> Json | None:
        form = "application/json-patch+json" if isinstance(body, list) else "application/merge-patch+json"
        return self.unless_missing("PATCH", path_of(kind, namespace, name), body, form=form)

    def delete(self, kind: str, namespace: str | None, name: str, **options: Any) -> Json | None:
        body = {"propagationPolicy": "Background", **options}
        return self.unless_missing("DELETE", path_of(kind, namespace, name), body)

    def delete_now(self, path: str) -> Json:
        """With no grace period. Returns what is left of the object."""
        options = {"propagationPolicy": "Background", "gracePeriodSeconds": 0}
        return self.unless_missing("DELETE", path, options) or {}

    def drop_finalizers(self, path: str, thing: Json) -> None:
        if thing.get("metadata", {}).get("finalizers"):
            change = {"metadata": {"finalizers": None}}
            self.unless_missing("PATCH", path, change, form="application/merge-patch+json")

    def unless_missing(self, method: str, path: str, body: Any = None, **options: Any) -> Json | None:
        with tolerating(404):
            return self.json(method, path, body, **options)
        return None

    def json(self, method: str, path: str, body: Any = None, **options: Any) -> Json:
        reply = self.request(method, path, body, **options)
        try:
            return dict(json.loads(reply))
        except (ValueError, TypeError) as error:
            raise RigError(f"{self.server} does not answer like a Kubernetes API server.") from error

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, str] | None = None,
        form: str = "application/json",
        accept: str | None = None,
    ) -> bytes:
        deadline = time.monotonic() + _PATIENCE * self.slowness
        headers = {"Content-Type": form, "Accept": accept} if accept else {"Content-Type": form}
        while True:
            stop_if_halted()
            try:
                return self._once(method, path, body, query or {}, headers)
            except ApiError as error:
                if error.status not in _PASSING or time.monotonic() > deadline:
                    raise
            except (urllib3.exceptions.HTTPError, ApiException, OSError) as error:
                self.outages += 1
                if not self._reached or time.monotonic() > deadline:
                    way = f" through the proxy {self.proxy.url}" if self.proxy else ""
                    raise RigError(
                        f"Cannot reach the API server at {self.server}{way}: {root_cause(error)}."
                    ) from error
            time.sleep(0.5)  # gives whatever broke a moment to come back

    def changes(self, path: str, query: Mapping[str, str], seconds: int) -> Iterator[tuple[str, Json]]:
        """A watch: each object that is ADDED, MODIFIED or DELETED in the next `seconds`. It is tried once."""
        watch = {**query, "watch": "true", "timeoutSeconds": str(seconds)}
        try:
            for event in map(json.loads, self.lines(path, watch, seconds)):
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["message"], event["object"]["code"])
                yield event["type"], event["object"]
        except ValueError as error:
            raise RigError(f"The watch of {path} broke: {root_cause(error)}.") from error

    def lines(self, path: str, query: Mapping[str, str], silence: int = 0) -> Iterator[str]:
        """A reply of any length, line by line, which may pause for `silence` seconds. It is tried once."""
        timeout = (_CONNECT * self.slowness, silence + _READ * self.slowness)
        try:
            url, headers = self.signed(path, query)
            with self._client.call_api("GET", url, headers, _request_timeout=timeout).response as reply:
                if reply.status >= 300:
                    raise ApiError(_refusal("GET", path, reply.status, reply.read()), reply.status)
                yield from (line.decode(errors="replace") for line in reply)
        except (urllib3.exceptions.HTTPError, ApiException, OSError) as error:
            raise RigError(f"Reading {path} broke off: {root_cause(error)}.") from error

    def signed(self, path: str, query: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """The URL and the credentials for a request."""
        _, url, headers, _, _ = self._client.param_serialize(
            "GET",
            path,
            query_params=[(key, value) for key, value in query.items() if value],
            auth_settings=["BearerToken"],
        )
        return url, headers | (self._login.headers() if self._login else {})

    def _once(
        self, method: str, path: str, body: Any, query: Mapping[str, str], headers: Mapping[str, str]
    ) -> bytes:
        writes = method in ("POST", "PUT", "PATCH")
        url, credentials = self.signed(path, {**query, "fieldManager": MANAGER if writes else ""})
        started, timeout = time.monotonic(), (_CONNECT * self.slowness, _READ * self.slowness)
        reply = self._client.call_api(method, url, {**credentials, **headers}, body, _request_timeout=timeout)
        data: bytes = reply.read()  # type: ignore[no-untyped-call]
        self._reached = True
        self.outages += time.monotonic() - started > _STALLED * self.slowness
        if reply.status >= 300:
            raise ApiError(_refusal(method, path, reply.status, data), reply.status)
        return data


def _entry(kubeconfig: Json, kind: str) -> Json:
    """The `cluster` or the `user` of a kubeconfig that has one context."""
    return next((one.get(kind) or {} for one in kubeconfig.get(f"{kind}s") or ()), {})


def _refusal(method: str, path: str, status: int, data: bytes) -> str:
    try:
        said = str(json.loads(data)["message"])
    except (ValueError, KeyError, TypeError):
        said = data.decode(errors="replace").strip()[:200]
    remedy = {
        401: " Renew the kubeconfig's credentials.",
        403: " `doctor` lists any missing permission.",
    }.get(0 if "admission webhook" in said else status, "")
    return f"The API server answered {status} to {method} {path}: {said.rstrip('.')}.{remedy}"
