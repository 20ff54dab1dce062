"""A function that a check calls: ours, or one of the user's."""

from dataclasses import dataclass

from pipeline.cluster.kube import Kube, name_of, path_of, uid_of
from pipeline.errors import RigError
from pipeline.evidence import Json

# As many new pods as prove a leak: a second one can be the release race.
LEAK = 3


@dataclass(frozen=True)
class Function:
    raw: Json
    environment: Json
    trigger: Json
    pod_namespace: str
    ours: bool = False
    names_pods: bool = False
    """Whether it runs on our runtime, whose replies say who served them."""

    @property
    def name(self) -> str:
        return name_of(self.raw)

    @property
    def namespace(self) -> str:
        return str(self.raw["metadata"]["namespace"])

    @property
    def title(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def executor(self) -> str:
        strategy = self.raw["spec"].get("InvokeStrategy", {}).get("ExecutionStrategy", {})
        return str(strategy.get("ExecutorType") or "poolmgr")

    @property
    def route(self) -> str:
        return str(self.trigger["spec"].get("prefix") or self.trigger["spec"].get("relativeurl", ""))

    @property
    def host(self) -> dict[str, str]:
        """The header that its trigger asks for, if any."""
        return {"Host": host} if (host := self.trigger["spec"].get("host")) else {}

    @property
    def paths(self) -> set[str]:
        """Of its Function and its trigger, in the API."""
        return {
            path_of("functions", self.namespace, self.name),
            path_of("httptriggers", self.namespace, name_of(self.trigger)),
        }

    @property
    def method(self) -> str:
        spec = self.trigger["spec"]
        return str((spec.get("methods") or [spec.get("method") or "GET"])[0])

    @property
    def specialized(self) -> str:
        """By label: a pod keeps its name when it is specialized, so names count warm pods too."""
        return f"functionUid={uid_of(self.raw)},managed=false"

    @property
    def pool(self) -> str:
        return f"environmentUid={uid_of(self.environment)},managed=true"

    @property
    def labels(self) -> dict[str, str]:
        """Of its series in the metrics."""
        return {"function_name": self.name, "function_namespace": self.namespace}


def find_function(kube: Kube, namespace: str, name: str, pod_namespace: str) -> Function:
    if not (raw := kube.get("functions", namespace, name)):
        known = ", ".join(sorted(map(name_of, kube.items("functions", namespace)))[:10]) or "none"
        raise RigError(f"Namespace {namespace} has no function {name}. It has: {known}.")
    reference = raw["spec"].get("environment", {})
    environment = kube.get(
        "environments", reference.get("namespace") or namespace, reference.get("name") or "-"
    )
    triggers = [
        t for t in kube.items("httptriggers", namespace) if t["spec"]["functionref"].get("name") == name
    ]
    if not triggers:
        raise RigError(f"Function {namespace}/{name} has no HTTP trigger of its own to call it through.")
    plain = [trigger for trigger in triggers if "{" not in trigger["spec"].get("relativeurl", "")]
    if not plain:
        raise RigError(f"Every route of {namespace}/{name} has a variable in it. Add a trigger without one.")
    function = Function(raw, environment or {}, plain[0], pod_namespace)
    if not environment and function.executor == "poolmgr":
        raise RigError(f"The Environment of {function.title} does not exist.")
    return function


def not_pooled(function: Function) -> str | None:
    if (executor := function.executor) != "poolmgr":
        return f"it uses the {executor} executor, not poolmgr"
    if function.environment["spec"].get("allowedFunctionsPerContainer") == "infinite":
        return "its Environment allows infinite functions per container, so no pod is ever its own"
    return None


def cannot_show_reuse(function: Function, invokes: int) -> str | None:
    spec = function.raw["spec"]
    per_pod = spec.get("requestsPerPod") or 1
    if why := not_pooled(function):
        return why
    if spec.get("onceOnly"):
        return "it has onceOnly set, which takes a new pod for each call by design"
    if invokes < per_pod + LEAK:
        return (
            f"with requestsPerPod {per_pod} a leak hides in {invokes} calls; pass --invokes {per_pod + LEAK}"
        )
    return None
