"""Fission's workloads: finding them, and changing what they run."""

from dataclasses import dataclass

from pipeline.cluster.kube import MANAGER, ApiError, Kube, name_of
from pipeline.cluster.mirror import Mirror
from pipeline.cluster.pods import ready
from pipeline.errors import RigError
from pipeline.evidence import Json
from pipeline.settings.target import Target

# Changing it restarts the pods when the image stays the same.
RESTART = f"{MANAGER}/restart"
# Every trial restarts these, and every check goes through them.
CORE = ("router", "executor")
_FETCHER = "FETCHER_IMAGE"


class NotInstalled(RigError):
    """The cluster has no such workload."""


@dataclass(frozen=True)
class Version:
    """The only things that we ever change in a pod template."""

    image: str
    restart: str | None = None
    fetcher: str | None = None
    """The image that it gives to the fetchers of the pods that it makes, if it makes any."""


@dataclass(frozen=True)
class Workload:
    """A Deployment or DaemonSet as it was when read."""

    role: str
    kind: str
    raw: Json

    @property
    def name(self) -> str:
        return name_of(self.raw)

    @property
    def namespace(self) -> str:
        return str(self.raw["metadata"]["namespace"])

    @property
    def template(self) -> Json:
        return dict(self.raw["spec"]["template"])

    @property
    def container(self) -> Json:
        """Fission's own container, not a sidecar."""
        containers: list[Json] = self.template["spec"]["containers"]
        for candidates in (
            [c for c in containers if c["name"] in (self.role, self.name)],
            [c for c in containers if "fission-bundle" in " ".join([*c.get("command", ()), c["image"]])],
            containers,
        ):
            if len(candidates) == 1:
                return candidates[0]
        raise RigError(f"Cannot tell which container of {self.name} is Fission's: none is named {self.role}.")

    @property
    def version(self) -> Version:
        restart = (self.template["metadata"].get("annotations") or {}).get(RESTART)
        return Version(self.container["image"], restart, self.env(_FETCHER) or None)

    @property
    def arguments(self) -> list[str]:
        return [str(word) for key in ("command", "args") for word in self.container.get(key) or ()]

    @property
    def runs_bundle(self) -> bool:
        """Judged by its command, or else its image. False for a Deployment that the executor made."""
        programs = (" ".join(c.get("command") or [c["image"]]) for c in self.template["spec"]["containers"])
        labels = self.raw["metadata"].get("labels") or {}
        return "executorType" not in labels and any("fission-bundle" in program for program in programs)

    @property
    def replicas(self) -> int:
        if self.kind == "daemonsets":
            return int(self.raw.get("status", {}).get("desiredNumberScheduled", 0))
        return int(self.raw["spec"].get("replicas", 1))

    @property
    def selector(self) -> str:
        selector = self.raw["spec"]["selector"]
        terms = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
        for rule in selector.get("matchExpressions", ()):
            key, operator = rule["key"], rule["operator"].lower()
            exists = {"exists": key, "doesnotexist": f"!{key}"}.get(operator)
            terms.append(exists or f"{key} {operator} ({','.join(rule['values'])})")
        return ",".join(terms)

    def env(self, name: str) -> str:
        return next((e.get("value", "") for e in self.container.get("env") or () if e["name"] == name), "")

    @property
    def served_namespaces(self) -> list[str]:
        """Those that it is told of at its start."""
        return [name for name in str(self.env("FISSION_RESOURCE_NAMESPACES")).split(",") if name]

    def smoke_namespace(self, target: Target) -> str:
        """Where this executor is smoked, unless the target makes up a namespace."""
        moves = target.follows_chart_namespace and target.namespace not in self.served_namespaces
        return (moves and self.env("FISSION_DEFAULT_NAMESPACE")) or target.namespace

    def pod_namespace(self, namespace: str) -> str:
        """Where this executor runs the functions of `namespace`."""
        return (namespace == "default" and self.env("FISSION_FUNCTION_NAMESPACE")) or namespace

    def builder_namespace(self, namespace: str) -> str:
        """Where the builders of `namespace` run. The chart tells every workload."""
        return (namespace == "default" and self.env("FISSION_BUILDER_NAMESPACE")) or namespace

    def port(self, name: str, default: int) -> int:
        ports = self.container.get("ports", ())
        return next((int(p["containerPort"]) for p in ports if p.get("name") == name), default)

    def last_writer(self) -> str:
        """Who set the image, as the API server recorded it."""
        key = f'k:{{"name":"{self.container["name"]}"}}'
        for entry in reversed(self.raw["metadata"].get("managedFields", ())):
            fields = entry.get("fieldsV1", {})
            for step in ("f:spec", "f:template", "f:spec", "f:containers", key):
                fields = fields.get(step, {})
            if "f:image" in fields and entry.get("manager") != MANAGER:
                return str(entry.get("manager"))
        return "someone else"


def find(kube: Kube, namespace: str, role: str, name: str) -> Workload:
    for kind in ("deployments", "daemonsets"):
        if raw := kube.get(kind, namespace, name):
            return Workload(role, kind, raw)
    raise NotInstalled(
        f"Namespace {namespace} has no Deployment or DaemonSet named {name}. "
        "Set --fission-namespace, or run `install` on a development cluster."
    )


def find_all(kube: Kube, target: Target) -> dict[str, Workload]:
    """The workloads that a trial may roll on this target, by component."""
    namespace, names = target.fission_namespace, {"router": target.router, "executor": target.executor}
    core = {role: find(kube, namespace, role, name) for role, name in names.items()}
    kinds = ("deployments", "daemonsets") if target.rolls_whole else ()
    others = (Workload(name_of(raw), kind, raw) for kind in kinds for raw in kube.items(kind, namespace))
    return core | {
        w.role: w for w in others if w.name not in (*CORE, *names.values()) and w.replicas and w.runs_bundle
    }


def reread(kube: Kube | Mirror, workload: Workload) -> Workload:
    if not (raw := kube.get(workload.kind, workload.namespace, workload.name)):
        raise RigError(f"Someone else deleted {workload.name}.")
    return Workload(workload.role, workload.kind, raw)


def pods_of(kube: Kube | Mirror, workload: Workload) -> list[Json]:
    """Includes terminating pods, which may still serve, but not finished or evicted ones."""
    pods = kube.items("pods", workload.namespace, workload.selector)
    return [pod for pod in pods if pod["status"].get("phase") not in ("Succeeded", "Failed")]


def has_ready_pod(kube: Kube, workload: Workload) -> bool:
    """Asks the pods themselves, because the count in a workload's status lags."""
    return any(map(ready, pods_of(kube, workload)))


def set_version(kube: Kube, workload: Workload, version: Version) -> None:
    """Atomic: it changes nothing if someone else has set another image since `workload` was read."""
    at = f"/spec/template/spec/containers/{workload.template['spec']['containers'].index(workload.container)}"
    steps: list[Json] = [
        {"op": "test", "path": f"{at}/image", "value": workload.version.image},
        {"op": "replace", "path": f"{at}/image", "value": version.image},
    ]
    if version.fetcher != workload.version.fetcher:
        value = f"{at}/env/{[entry['name'] for entry in workload.container['env']].index(_FETCHER)}/value"
        steps.append({"op": "test", "path": value, "value": workload.version.fetcher})
        steps.append({"op": "replace", "path": value, "value": version.fetcher})
    if version.restart != workload.version.restart:
        notes = "/spec/template/metadata/annotations"
        if not workload.template["metadata"].get("annotations"):
            steps.append({"op": "add", "path": notes, "value": {}})
        change = {"op": "add", "value": version.restart} if version.restart else {"op": "remove"}
        steps.append({**change, "path": f"{notes}/{RESTART.replace('/', '~1')}"})
    try:
        kube.patch(workload.kind, workload.namespace, workload.name, steps)
    except ApiError as error:
        if error.status != 422:
            raise
        now = reread(kube, workload)
        if now.version == workload.version:
            raise
        # Equal when a lost reply made us send the patch twice.
        if now.version != version:
            raise changed_by_other(now) from error


def changed_by_other(now: Workload) -> RigError:
    return RigError(
        f"{now.last_writer()} set {now.name}'s image to {now.version.image} during the run. "
        "If a controller owns the workload, suspend it first."
    )
