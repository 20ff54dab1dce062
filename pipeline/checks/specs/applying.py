"""Putting a copy of the user's specs on the side that runs, and finding the way to its functions."""

import base64
import contextlib
import io
import json
import re
import uuid
import zipfile
from collections.abc import Mapping

from pipeline.checks.scenario import packages
from pipeline.checks.scenario.terminal import CliPod
from pipeline.checks.specs import routes
from pipeline.checks.specs.copy import Key, copy_of, resolved
from pipeline.checks.specs.folder import (
    ARCHIVE,
    DATA_KINDS,
    KINDS,
    CodeFile,
    Specs,
    archive_parts,
    key_of,
    values_of,
)
from pipeline.checks.workspace import Workspace
from pipeline.cluster.kube import name_of, path_of, tolerating
from pipeline.cluster.resources import collection_path, object_path
from pipeline.errors import BuildFault, RigError
from pipeline.evidence import Json
from pipeline.fission.environment import create
from pipeline.fission.function import Function
from pipeline.fission.readiness import wait_for_pool, wait_for_route
from pipeline.source.components import CLI
from pipeline.waiting import TimedOut, wait_until

# Above this, Fission's CLI too sends an archive to the storage service.
_MOST_INLINE = 256 << 10
# They would call the function by themselves, or take a queue's messages from the original.
_SELF_STARTING = KINDS[-3:]


class AppliedSpecs:
    def __init__(self, workspace: Workspace, stack: contextlib.ExitStack, specs: Specs) -> None:
        self._workspace, self._kube, self._stack, self._specs = workspace, workspace.kube, stack, specs
        self._live = not workspace.target.is_disposable
        wanted = [one for one in specs.objects if not (self._live and one["kind"] in _SELF_STARTING)]
        self._names = {key_of(one): self._new_name(one) for one in wanted}
        label = workspace.environment().name
        self._copies = {
            key_of(one): copy_of(one, self._names, workspace.namespace, label, workspace.image)
            for one in wanted
        }
        self._prefix = f"/{label}" if self._live or self._routes_are_taken() else ""
        self.secrets = specs.secrets
        self._ready: dict[Key, Function] = {}
        self.warnings: list[str] = []
        if left := sorted({one["kind"] for one in specs.objects if key_of(one) not in self._names}):
            self.warnings.append(f"specs: on a live cluster, each {' and '.join(left)} is left out.")

    @property
    def aliases(self) -> dict[str, str]:
        """The new name of each object, by a name that is the same on both sides."""
        found = dict[str, str]()
        for (kind, home, name), new in self._names.items():
            alias = re.sub("[^a-z0-9]", "-", f"{kind}-{name}".lower())
            found |= {} if kind in DATA_KINDS else {f"{alias}-{home}" if alias in found else alias: new}
        return found

    def apply(self) -> None:
        workspace, made = self._workspace, list[Json]()
        for one in self._copies.values():
            if one["kind"] in DATA_KINDS:
                self._provide(one)
                continue
            workspace.will_create(self._path(one))
            if one["kind"] == "HTTPTrigger":
                self._set_apart(one["spec"])
            made.append(one)
        self._learn_secrets(made)
        source = workspace.smoke.source
        by_cli = self._specs.for_cli and not self._live and source and source.has(f"cmd/{CLI}")
        for one in () if by_cli else made:
            for part in archive_parts(one) if one["kind"] == "Package" else ():
                part.update(self._packed(self._specs.archives[part.pop("url").removeprefix(ARCHIVE)]))
            create(self._kube, workspace.namespace, one)
        if by_cli:
            self._apply_by_cli(made)

    def way_to(self, route: str) -> tuple[str, dict[str, str]]:
        """The path and the headers that reach this route, once its function can be called."""
        fitting = [one for one in self._specs.of_kind("HTTPTrigger") if routes.serves(one, route)]
        if not (trigger := max(fitting, key=lambda one: len(routes.route_of(one)), default=None)):
            return self._prefix + route, {}
        return self._prefix + route, self._served(trigger).host

    def function(self, name: str) -> Function | None:
        """None if the specs have none of this name."""
        if not resolved(self._names, "Function", "", name):
            return None
        for trigger in self._specs.of_kind("HTTPTrigger"):
            if trigger["spec"]["functionref"].get("name") == name:
                return self._served(trigger)
        raise RigError(f"The function {name} of the specs has no HTTP trigger of its own to call it through.")

    def _provide(self, one: Json) -> None:
        """It keeps its name, so it must never be recorded as ours if it is someone else's."""
        if not self._kube.unless_missing("GET", path := self._path(one)):
            self._workspace.will_create(path)
            with tolerating(409):
                self._kube.json("POST", path.rpartition("/")[0], one)
                return
            self._workspace.lock.did_not_create(path)
        self.warnings.append(f"specs: {one['kind']} {name_of(one)} is there already, and was used as it is.")

    def _learn_secrets(self, objects: list[Json]) -> None:
        """A function may give away what it reads, also of a Secret that was there before."""
        named = (
            one for thing in objects for one in thing["spec"].get("secrets") or () if isinstance(one, dict)
        )
        for name in {str(one.get("name")) for one in named}:
            self.secrets += values_of(self._kube.get("secrets", self._workspace.namespace, name) or {})
        self._workspace.smoke.progress.secrets.add(*self.secrets)

    def _new_name(self, thing: Json) -> str:
        if thing["kind"] in DATA_KINDS:
            return name_of(thing)
        if thing["kind"] == "Environment":
            return self._workspace.reserve_environment(
                builder=bool((thing["spec"].get("builder") or {}).get("image"))
            )
        return f"{self._workspace.new_stem()}-{name_of(thing)[:20].replace('.', '-').rstrip('-')}"

    def _routes_are_taken(self) -> bool:
        ours = {routes.route_of(one) for one in self._specs.of_kind("HTTPTrigger")}
        return any(routes.route_of(one) in ours for one in self._kube.items("httptriggers", None))

    def _set_apart(self, trigger: Json) -> None:
        trigger |= {key: self._prefix + trigger[key] for key in ("relativeurl", "prefix") if trigger.get(key)}
        if self._live:
            trigger["createingress"] = False

    def _path(self, made: Json) -> str:
        folder = collection_path(made["apiVersion"], f"{made['kind'].lower()}s", self._workspace.namespace)
        return object_path(folder, made)

    def _packed(self, files: Mapping[str, CodeFile]) -> Json:
        """As the CLI does it: one file goes as it is."""
        (first, only), *more = files.items()
        data = only.content
        if more or "/" in first:
            with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
                for path, file in files.items():
                    entry = zipfile.ZipInfo(path)
                    entry.external_attr = (0o100755 if file.executable else 0o100644) << 16
                    archive.writestr(entry, file.content)
            data = buffer.getvalue()
        if len(data) < _MOST_INLINE:
            return {"type": "literal", "literal": base64.b64encode(data).decode()}
        return self._stack.enter_context(packages.stored(self._workspace, data))

    def _apply_by_cli(self, objects: list[Json]) -> None:
        documents = [{"apiVersion": "fission.io/v1", "kind": "DeploymentConfig", "name": "smoke"}]
        documents[0]["uid"] = str(uuid.uuid4())
        files = dict[str, CodeFile]()
        for number, (name, archive) in enumerate(self._specs.archives.items()):
            objects = [{"kind": "ArchiveUploadSpec", "name": name, "include": [f"code/{number}/*"]}, *objects]
            files |= {f"code/{number}/{path}": file for path, file in archive.items()}
        # JSON is YAML too.
        files |= {
            f"specs/{number:03}.yaml": CodeFile(json.dumps(one).encode())
            for number, one in enumerate([*documents, *objects])
        }
        ended = CliPod(self._workspace, self._stack).run(["spec", "apply", "--specdir", "specs"], files)
        if ended.exit:
            raise BuildFault(
                f"`fission spec apply` failed: {' '.join(ended.text.split())[-300:]}", "not-applied"
            )

    def _served(self, trigger: Json) -> Function:
        if (key := key_of(trigger)) not in self._ready:
            self._ready[key] = self._wait_for(self._copies[key])
        return self._ready[key]

    def _wait_for(self, trigger: Json) -> Function:
        workspace, reference = self._workspace, trigger["spec"]["functionref"]
        namespace, name = (
            workspace.namespace,
            reference.get("name") or min(reference.get("functionweights") or ["-"]),
        )
        if not (raw := self._kube.get("functions", namespace, name)):
            raise BuildFault("Its function is not there.", "missing")
        environment = self._kube.get(
            "environments", namespace, raw["spec"].get("environment", {}).get("name") or "-"
        )
        example = {
            **trigger,
            "spec": {**trigger["spec"], "prefix": None, "relativeurl": routes.example_path(trigger)},
        }
        function = Function(
            raw, environment or {}, example, workspace.fission.pod_namespace(namespace), ours=True
        )
        if function.executor != "container":
            if not environment:
                raise BuildFault("Its function's Environment is not there.", "missing")
            self._wait_built(raw["spec"].get("package", {}).get("packageref", {}).get("name") or "-")
        if routes.serves(trigger, function.route):
            wait_for_route(workspace.fission, function)
        if function.executor == "poolmgr":
            wait_for_pool(self._kube, function, workspace.target.timeouts.pod, workspace.smoke.progress)
        return function

    def _wait_built(self, package: str) -> None:
        path, seconds = (
            path_of("packages", self._workspace.namespace, package),
            self._workspace.target.timeouts.roll,
        )

        def built() -> bool:
            if not (found := self._kube.unless_missing("GET", path)):
                raise BuildFault("Its function's Package is not there.", "missing")
            status = found.get("status", {})
            if status.get("buildstatus") == "failed":
                said = " ".join(str(status.get("buildlog", "")).split())[-200:]
                raise BuildFault(f"Its Package did not build: {said}", "not-built")
            return status.get("buildstatus") in ("none", "succeeded")

        try:
            wait_until(built, "its Package to be built", seconds, 0.5)
        except TimedOut as error:
            raise BuildFault(str(error), "not-built") from error
