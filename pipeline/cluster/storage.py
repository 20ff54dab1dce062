"""The archives in Fission's storage service, reached through a port-forward whatever host a URL names."""

import contextlib
import functools
import ssl
from collections.abc import Iterator
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx

from pipeline.cluster.forward import Forward
from pipeline.cluster.kube import Kube, name_of
from pipeline.cluster.pods import ready, terminating
from pipeline.cluster.rollout import runs
from pipeline.cluster.signing import signature
from pipeline.cluster.workloads import NotInstalled, Workload, find, pods_of
from pipeline.errors import RigError, root_cause
from pipeline.evidence import Json
from pipeline.waiting import TimedOut, wait_until

STORAGE = "storagesvc"
_PATH = "/v1/archive"
_READY_SECONDS = 15
_SILENT_SECONDS = 30


def loses_archives(workload: Workload) -> bool:
    """Whether it is a storage service whose archives go with its pod."""
    if workload.name != STORAGE or any(word.endswith("s3") for word in workload.arguments):
        return False
    mounts = workload.container.get("volumeMounts") or ()
    names = {one["name"] for one in mounts if one["mountPath"].rstrip("/") == "/fission"}
    volumes = workload.template["spec"].get("volumes") or ()
    return all(one.keys() & {"emptyDir", "ephemeral"} for one in volumes if one["name"] in names)


def archive_id(url: str) -> str | None:
    """None for a URL that is not a storage service's."""
    with contextlib.suppress(ValueError):
        if (parts := urlsplit(url)).path == _PATH:
            return next(iter(parse_qs(parts.query).get("id", ())), None)
    return None


class StorageService:
    """It connects at the first call, and after a call that got no answer it tries no other."""

    def __init__(self, kube: Kube, namespace: str, stack: contextlib.ExitStack) -> None:
        self._kube, self._namespace, self._stack = kube, namespace, stack
        self._silent = ""

    def download(self, url: str, most: int) -> bytes | None:
        """None when there is no such archive. It stops reading once it has more than `most` bytes."""
        data = bytearray()
        try:
            with self._call(httpx.Request("GET", _PATH, params={"id": archive_id(url)})) as reply:
                if reply.status_code == httpx.codes.NOT_FOUND:
                    return None
                for chunk in reply.raise_for_status().iter_bytes():
                    data += chunk
                    if len(data) > most:
                        break
        except NotInstalled:
            return None
        return bytes(data)

    def has(self, url: str, data: bytes) -> bool:
        """An error is a no, as another kind of storage may not even accept the id."""
        with contextlib.suppress(RigError):
            return self.download(url, len(data)) == data
        return False

    def upload(self, url: str, data: bytes) -> str:
        """Returns `url` with the new id in it."""
        files = {"uploadfile": ("archive", data)}
        with self._call(
            httpx.Request("POST", _PATH, files=files, headers={"X-File-Size": str(len(data))})
        ) as reply:
            reply.raise_for_status().read()
        try:
            return urlsplit(url)._replace(query=urlencode({"id": reply.json()["id"]})).geturl()
        except (ValueError, KeyError, TypeError) as error:
            raise RigError(f"{STORAGE} gave no id for an archive.") from error

    @contextlib.contextmanager
    def _call(self, form: httpx.Request) -> Iterator[httpx.Response]:
        if self._silent:
            raise RigError(self._silent)
        path, body = form.url.raw_path.decode(), form.read()
        try:
            workload, forward, client = self._connection
            headers = {**form.headers, **signature(self._kube, workload, form.method, path, body)}
            with client.stream(form.method, forward.url + path, headers=headers, content=body) as reply:
                yield reply
        except httpx.HTTPStatusError as error:
            raise RigError(f"{STORAGE} answered {error.response.status_code}.") from error
        except (httpx.HTTPError, TimedOut) as error:
            self._silent = f"{STORAGE} does not answer: {root_cause(error)}."
            raise RigError(self._silent) from error

    @functools.cached_property
    def _connection(self) -> tuple[Workload, Forward, httpx.Client]:
        kube, workload = self._kube, find(self._kube, self._namespace, STORAGE, STORAGE)

        def serving() -> Json | None:
            pods = (pod for pod in pods_of(kube, workload) if runs(pod, workload, workload.version))
            return next((pod for pod in pods if ready(pod) and not terminating(pod)), None)

        pod = wait_until(serving, "a ready pod", _READY_SECONDS * kube.slowness)
        forward = Forward(kube, self._namespace, name_of(pod), workload.port("http", 8000))
        # It is plain HTTP, so the trust store is left empty.
        client = httpx.Client(
            timeout=_SILENT_SECONDS * kube.slowness,
            trust_env=False,
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )
        return workload, self._stack.enter_context(forward), self._stack.enter_context(client)
