"""The Kubernetes objects of one scenario: any kind, under names of their own, and removed in reverse."""

import copy
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from pipeline.checks.scenario.format import Objects
from pipeline.checks.specs.folder import image_holders
from pipeline.checks.workspace import Workspace
from pipeline.cluster.kube import name_of, tolerating, uid_of
from pipeline.cluster.sweep import SMOKE_LABEL
from pipeline.errors import RigError
from pipeline.evidence import Json
from pipeline.fission.function import Function

# Where a kind is looked for when a step gives no apiVersion.
_USUAL = ("v1", "apps/v1", "fission.io/v1", "autoscaling/v2", "batch/v1", "networking.k8s.io/v1")
_MERGE = "application/merge-patch+json"


class ScenarioObjects:
    def __init__(
        self, workspace: Workspace, names: Mapping[str, str], functions: Mapping[str, Function]
    ) -> None:
        self._workspace, self._kube, self._names, self._functions = (
            workspace,
            workspace.kube,
            names,
            functions,
        )
        self._homes: dict[str, str] = {}
        self._kinds: dict[tuple[str, str | None], tuple[str, str]] = {}

    def create(self, body: Json, name: str) -> tuple[str, Json]:
        """Returns its path, and the object as it is stored."""
        namespace = self._homes[name] = body["metadata"].get("namespace") or self._workspace.namespace
        folder = self._folder(body["kind"], body["apiVersion"], namespace)
        labels = {**body["metadata"].get("labels", {}), SMOKE_LABEL: self._workspace.environment().name}
        if body["kind"] == "Environment" and isinstance(body.get("spec"), dict):
            body = {**body, "spec": self._workspace.environment().fitted(name, body["spec"])}
        body = copy.deepcopy(body)
        for holder in image_holders(body):
            holder["image"] = self._workspace.image(holder["image"])
        self._workspace.will_create(path := f"{folder}/{name}")
        made = self._kube.json(
            "POST", folder, {**body, "metadata": {**body["metadata"], "name": name, "labels": labels}}
        )
        self._workspace.standing.add(path)
        return path, made

    def change(self, paths: Iterable[str], merge: Json | None) -> None:
        """With no `merge`, deletes them."""
        for path in paths:
            if merge is None:
                self._workspace.standing.discard(path)
                self._kube.json("DELETE", path, {"gracePeriodSeconds": 0})
                continue
            self._kube.json("PATCH", path, merge, form=_MERGE)
            # Where the status is a subresource, as a Package's is from v1.25.0, the patch above drops it.
            if "status" in merge:
                with tolerating(404):
                    self._kube.json("PATCH", f"{path}/status", {"status": merge["status"]}, form=_MERGE)

    def find(self, wanted: Objects) -> dict[str, Json]:
        """By path. What is on its way out is left out."""
        workspace, selector = self._workspace, {}
        alias = wanted.function or wanted.name or ""
        own = (
            self._functions[alias].namespace
            if alias in self._functions
            else self._homes.get(self._names.get(alias, ""))
        )
        namespace = wanted.namespace or own or workspace.namespace
        if wanted.name:
            selector["fieldSelector"] = f"metadata.name={self._names.get(wanted.name, wanted.name)}"
        elif wanted.labels:
            namespace = wanted.namespace or workspace.fission.pod_namespace(namespace)
            selector["labelSelector"] = ",".join(f"{key}={value}" for key, value in wanted.labels.items())
        else:
            namespace = workspace.fission.pod_namespace(namespace)
            function = wanted.function and f"functionUid={uid_of(self._functions[wanted.function].raw)}"
            selector["labelSelector"] = function or workspace.environment().pool
        folder = self._folder(wanted.kind, wanted.api_version, namespace)
        found = self._kube.json("GET", folder, query=selector)["items"] or ()
        return {
            f"{folder}/{name_of(one)}": one for one in found if "deletionTimestamp" not in one["metadata"]
        }

    def _folder(self, kind: str, api_version: str | None, namespace: str) -> str:
        if (kind, api_version) not in self._kinds:
            self._kinds[kind, api_version] = self._discover(kind, api_version)
        root, plural = self._kinds[kind, api_version]
        return f"{root}/namespaces/{quote(namespace, safe='')}/{plural}"

    def _discover(self, kind: str, api_version: str | None) -> tuple[str, str]:
        for version in [api_version] if api_version else _USUAL:
            root = f"/apis/{quote(version)}" if "/" in version else f"/api/{quote(version)}"
            resources = []
            with tolerating(404):
                resources = self._kube.json("GET", root)["resources"]
            for one in (one for one in resources if one["kind"] == kind and "/" not in one["name"]):
                if not one["namespaced"]:
                    raise RigError(f"A {kind} is in no namespace, and a scenario stays inside its own.")
                return root, one["name"]
        raise RigError(
            f"The cluster has no kind {kind}{f' in {api_version}' if api_version else '; give its apiVersion'}."
        )
