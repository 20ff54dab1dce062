"""Our own Environment and functions, from manifests/smoke.yaml."""

import base64
import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from string import Template

import yaml

from pipeline.cluster.kube import ApiError, Kube, name_of, path_of
from pipeline.cluster.lock import ClusterLock
from pipeline.cluster.sweep import SMOKE_LABEL, remove, remove_pods
from pipeline.errors import Unproven
from pipeline.evidence import Json
from pipeline.paths import resource
from pipeline.smoke.function import Function
from pipeline.waiting import TimedOut, wait_until

FIRST_CODE = "first"


@dataclass(frozen=True)
class Runtime:
    """`code` is set for a runtime that is not ours."""

    image: str
    code: bytes | None = None


class OwnEnvironment:
    def __init__(self, lock: ClusterLock, runtime: Runtime, namespace: str, pod_namespace: str) -> None:
        self._kube, self._target, self._runtime = lock.kube, lock.target, runtime
        self._namespace, self._pod_namespace = namespace, pod_namespace
        self._name = lock.new_environment(namespace, pod_namespace)
        self._functions = 0
        self.codes = {FIRST_CODE}
        self._raw = self._create("Environment", self._name)

    @contextlib.contextmanager
    def function(self, idle: int) -> Iterator[Function]:
        """After an error nothing is removed here: the lock's sweep takes it all."""
        self._functions += 1
        name = f"{self._name}-{self._functions}"
        self._wait_usable(self._create("Package", name))
        raw, trigger = self._create("Function", name, idle), self._create("HTTPTrigger", name)
        names_pods = self._runtime.code is None
        function = Function(raw, self._raw, trigger, self._pod_namespace, ours=True, names_pods=names_pods)
        yield function
        # Or this check's leak would starve the next of quota.
        remove(self._kube, "httptriggers", [trigger])
        remove_pods(self._kube, function.pod_namespace, function.specialized)

    def change_code(self, function: Function, code: str) -> None:
        """As `fission function update` does: the Package, then the Function's reference to it."""
        self.codes.add(code)
        change = {"spec": {"deployment": {"literal": _literal(code.encode())}}}
        package = self._kube.patch("packages", function.namespace, function.name, change) or {}
        version = self._wait_usable(package)["metadata"]["resourceVersion"]
        reference = {"spec": {"package": {"packageref": {"resourceversion": version}}}}
        self._kube.patch("functions", function.namespace, function.name, reference)

    def _wait_usable(self, package: Json) -> Json:
        """From v1.25.0 the status that we send is dropped, and buildermgr sets it."""
        path = path_of("packages", self._namespace, name_of(package))

        def usable() -> Json | None:
            now = self._kube.json("GET", path)
            return now if now.get("status", {}).get("buildstatus") in ("none", "succeeded") else None

        try:
            return wait_until(usable, "buildermgr to accept the smoke's Package", self._target.timeouts.pod)
        except TimedOut as error:
            raise Unproven(str(error)) from error

    def _create(self, kind: str, name: str, idle: int = 0) -> Json:
        runtime = self._runtime
        values = {
            "name": name,
            "environment": self._name,
            "namespace": self._namespace,
            "labels": {SMOKE_LABEL: self._name},
            "image": runtime.image,
            "pull_secret": self._target.runtime_pull_secret or "",
            "memory": "64Mi" if runtime.code is None else "256Mi",
            "code": _literal(runtime.code or FIRST_CODE.encode()),
            "idle": idle,
            "route": f"/{name}",
        }
        template = Template(resource("manifests/smoke.yaml").read_text(encoding="utf-8"))
        text = template.substitute({key: json.dumps(value) for key, value in values.items()})
        document = next(part for part in text.split("\n---\n") if f"\nkind: {kind}\n" in part)
        return create(self._kube, self._namespace, yaml.safe_load(document))


def create(kube: Kube, namespace: str, body: Json) -> Json:
    try:
        return kube.create(f"{body['kind'].lower()}s", namespace, body)
    except ApiError as error:
        by = "webhook" if "webhook" in str(error) else "CRD" if error.status in (400, 422) else None
        if not by:
            raise
        raise Unproven(f"The {by} refuses our {body['kind']}. {error}", symptom="refused") from error


def _literal(code: bytes) -> str:
    return base64.b64encode(code).decode()
