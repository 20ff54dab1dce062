"""The workloads under test: their pods, ports, logs and metrics, and whether they stay up."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import httpx

from pipeline.cluster import logs
from pipeline.cluster import pods as pod_state
from pipeline.cluster.forward import Forward
from pipeline.cluster.kube import Kube, name_of, uid_of
from pipeline.cluster.rollout import runs
from pipeline.cluster.signing import signature
from pipeline.cluster.workloads import CORE, NotInstalled, Workload, changed_by_other, find, pods_of, reread
from pipeline.errors import RigError, Unproven
from pipeline.evidence import Json
from pipeline.fission import metrics
from pipeline.fission.calls import Response, plain_client, send
from pipeline.fission.credentials import RouterLogin
from pipeline.masking import Secrets
from pipeline.settings.layers import nearest
from pipeline.settings.secrets import header_secrets
from pipeline.settings.target import Target
from pipeline.waiting import TimedOut, wait_until

# How late the kubelet can be in reporting that a container has ended.
_STATUS_LAG = 3
_LEAST_DRAIN = 30
# A place in the log of each pod, by the pod's uid.
LogMarks = Mapping[str, str]


@dataclass(frozen=True)
class Exit:
    """A workload's container has ended."""

    reason: str
    own_fault: bool
    """A clean exit is how Fission answers a signal, but also how it gives up."""


class RunningFission:
    def __init__(
        self,
        kube: Kube,
        target: Target,
        workloads: Mapping[str, Workload],
        token: str | None,
        secrets: Secrets,
        stack: contextlib.ExitStack,
    ) -> None:
        """It watches the `workloads`, and can reach any other by its name."""
        self._kube, self._target, self._stack, self.workloads = kube, target, stack, workloads
        self.slowness, self.executor = kube.slowness, workloads["executor"]
        # Checks read what is masked, so only what our calls carry is: a guess from the values could change a verdict.
        self._secrets = Secrets(part_of=secrets)
        self._secrets.add(token, *header_secrets(target))
        self._forwards: dict[tuple[str, int], Forward] = {}
        self._pods: dict[str, list[Json]] = {}
        self._has_exited = False
        self._http = stack.enter_context(plain_client(target.timeouts.call))
        self._quick = stack.enter_context(plain_client(15 * self.slowness))
        self._login = RouterLogin(kube, workloads["router"], self._post, self._secrets, token)

    def find_pods(self) -> None:
        """After an exit, it waits for the kubelet to start the container again."""
        for role, workload in self.workloads.items():
            if role not in self._pods:
                self._pods[role] = self._serving(
                    workload, self._target.timeouts.pod if self._has_exited else 0
                )

    def serves(self, namespace: str) -> bool:
        """Whether the executor was told of it at start. A fork may take on others later."""
        return namespace in self.executor.served_namespaces

    @property
    def reaper_interval(self) -> int:
        """Seconds between the executor's looks for idle pods."""
        told = map(self.executor.env, ("POOLMGR_OBJECT_REAPER_INTERVAL", "OBJECT_REAPER_INTERVAL"))
        return next((int(value) for value in told if value.isdecimal()), 5)

    @property
    def admits_triggers(self) -> bool:
        """Before v1.23.0 a router that asks for a login turns away the timer and the watcher, which have none."""
        names = {one["name"] for one in self.workloads["router"].container.get("env") or ()}
        return "AUTH_PASSWORD" not in names or "FISSION_INTERNAL_AUTH_SECRET" in names

    def drain_seconds(self, function: Json) -> int:
        """From v1.26.0 the reaper leaves an idle pod for this long, so that calls in flight can end."""
        drains = self.executor.env("ENABLE_FUNCTION_SERVICES") == "true"
        return max(_LEAST_DRAIN, function["spec"].get("functionTimeout", 0)) if drains else 0

    def bypasses_executor(self, function: Json) -> bool:
        """From v1.26.0 the router can find a function's warm pods by itself."""
        enforcement = function["metadata"].get("annotations", {}).get("fission.io/concurrency-enforcement")
        return (
            self.workloads["router"].env("ROUTER_ENDPOINTSLICE_CACHE_MODE") == "on"
            and enforcement != "strict"
        )

    def pod_namespace(self, namespace: str) -> str:
        return self.executor.pod_namespace(namespace)

    @property
    def router_forward(self) -> Forward:
        """The way to one router pod."""
        router, pods = self._component("router")
        return self._forward(pods[0], router.port("http", 8888))

    def login_headers(self) -> httpx.Headers:
        return httpx.Headers(self._login.headers())

    def call_router(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        body: bytes | str | None = None,
        seconds: float | None = None,
    ) -> Response:
        """The login is added, unless `headers` have an Authorization of their own. After `seconds` it hangs up."""
        (signed := self.login_headers()).update(headers)
        with plain_client(seconds) if seconds else contextlib.nullcontext(self._http) as client:
            return self._send(client, self.router_forward, method, path, signed, body)

    def call(
        self, component: str, port: int, method: str, path: str, headers: Mapping[str, str], body: bytes
    ) -> Response:
        workload, pods = self._component(component)
        signed = {**headers, **signature(self._kube, workload, method, path, body)}
        return self._send(self._http, self._forward(pods[0], port), method, path, signed, body)

    def call_pod(self, pod: Json, service: str, port: int, method: str, path: str, body: bytes) -> Response:
        """`service` is the fetcher or the builder."""
        signed = signature(self._kube, self.executor, method, path, body, service)
        return self._send(self._http, self._forward(pod, port), method, path, signed, body)

    def metrics(self, component: str, names: Iterable[str] = metrics.USUAL) -> metrics.Metrics:
        workload, pods = self._component(component)
        ways = (self._forward(pod, workload.port("metrics", 8080)) for pod in pods)
        pages = [self._send(self._quick, way, "GET", "/metrics", {}, None) for way in ways]
        if trouble := next((page.trouble for page in pages if page.trouble), None):
            raise RigError(f"Cannot read the {component}'s metrics: {trouble}.")
        return metrics.parse((page.text for page in pages), tuple(names))

    def mark(self) -> LogMarks:
        """The end of each watched log, for `logs` to start from."""
        return {
            uid_of(pod): logs.mark(self._kube, pod, self.workloads[role].container["name"])
            for role, pods in self._pods.items()
            for pod in pods
        }

    def logs(
        self, component: str, since: LogMarks, keep: Callable[[str], object] = logs.PANIC.search
    ) -> tuple[str, ...]:
        """One for each pod. Of a log that is over the limit, the further lines to `keep` are added."""
        workload, pods = self._component(component)
        name = workload.container["name"]
        return tuple(
            self.redact(
                logs.log_since(self._kube, self._now(pod) or pod, name, since.get(uid_of(pod), ""), keep)
            )
            for pod in pods
        )

    def redact(self, text: str) -> str:
        """A router in debug mode logs each request whole, and a reply can echo it."""
        return self._secrets.mask(text)

    def exits(self, *, expected: bool, since_start: bool = False) -> dict[str, Exit]:
        """The workloads that have exited since their pods were found. Raises RigError if someone else interfered.

        Where an exit is `expected`, the kubelet gets a moment to report it.
        """
        for before in self.workloads.values():
            if (now := reread(self._kube, before)).version.image != before.version.image:
                raise changed_by_other(now)
            if now.template != before.template:
                raise RigError(f"Someone else changed or restarted {now.name} during the smoke.")

        def exited() -> dict[str, Exit]:
            ends = (
                (role, self._exit(role, pod, since_start))
                for role, pods in self._pods.items()
                for pod in pods
            )
            return {role: end for role, end in ends if end}

        with contextlib.suppress(TimedOut):
            return wait_until(exited, "an exit", _STATUS_LAG * self.slowness if expected else 0, 0.2)
        return {}

    def forget_pods(self) -> None:
        """After an exit, so that `find_pods` looks again."""
        self._pods.clear()
        self._has_exited = True

    def restarted(self, role: str, workload: Workload) -> None:
        """By us, so that its new pods are watched in place of the old."""
        self.workloads = {**self.workloads, role: workload}
        self._pods[role] = self._serving(workload, self._target.timeouts.pod)

    def replaced(self, workloads: Mapping[str, Workload]) -> None:
        """By an upgrade, which may also have changed the router's password."""
        self.workloads, self.executor = workloads, workloads["executor"]
        self._pods.clear()
        self._login = replace(self._login, router=workloads["router"], _renew_at=0)

    def _exit(self, role: str, before: Json, since_start: bool) -> Exit | None:
        pod, container = self._now(before), self.workloads[role].container["name"]
        if not pod or pod_state.terminating(pod) or pod["status"].get("phase") == "Failed":
            raise RigError(f"Someone else deleted or evicted {role} pod {name_of(before)} during the smoke.")
        earlier, exits = (pod_state.exits(pod_state.status_of(one, container)) for one in (before, pod))
        if exits <= (0 if since_start else earlier):
            return None
        own_fault, how, _ = logs.last_exit(self._kube, pod, container)
        if exits > earlier:
            return Exit(self.redact(f"During the smoke the {role} {how}."), own_fault)
        # One exit at the start is usual while what it needs comes up, but a panic is not.
        return (
            Exit(self.redact(f"Before the smoke the {role} {how}."), True)
            if own_fault and "(panic: " in how
            else None
        )

    def _component(self, name: str) -> tuple[Workload, list[Json]]:
        if workload := self.workloads.get(name):
            return workload, self._pods.get(name) or self._serving(workload, 0)
        namespace = self._target.fission_namespace
        try:
            workload = find(self._kube, namespace, name, name)
        except NotInstalled:
            known = sorted({*CORE, *map(name_of, self._kube.items("deployments", namespace))})
            raise RigError(f"This Fission has no component {name}; {nearest(name, known)}") from None
        return workload, self._serving(workload, 0)

    def _serving(self, workload: Workload, seconds: float) -> list[Json]:
        def ready() -> list[Json]:
            pods = pods_of(self._kube, workload)
            if any(not runs(pod, workload, workload.version) for pod in pods):
                raise RigError(
                    f"{workload.name} is in the middle of a rollout. Try again when that has ended."
                )
            # A pod's condition can trail its container's exit.
            states = (pod_state.status_of(pod, workload.container["name"]).get("state", {}) for pod in pods)
            return [
                pod
                for pod, state in zip(pods, states, strict=True)
                if pod_state.ready(pod) and "terminated" not in state
            ]

        try:
            return wait_until(ready, "a ready pod", seconds, 0.2)
        except TimedOut:
            raise Unproven(f"{workload.name} has no ready pod.") from None

    def _post(self, path: str, body: str) -> Response:
        return self._send(self._quick, self.router_forward, "POST", path, {}, body)

    def _send(
        self,
        client: httpx.Client,
        way: Forward,
        method: str,
        path: str,
        headers: Mapping[str, str],
        body: bytes | str | None,
    ) -> Response:
        way.problem = ""
        response = send(client, method, way.url + path, headers, body)
        return Response(error=way.problem) if way.problem and not response.status else response

    def _forward(self, pod: Json, port: int) -> Forward:
        if (key := (uid_of(pod), port)) not in self._forwards:
            forward = Forward(self._kube, pod["metadata"]["namespace"], name_of(pod), port)
            self._forwards[key] = self._stack.enter_context(forward)
        return self._forwards[key]

    def _now(self, pod: Json) -> Json | None:
        now = self._kube.get("pods", pod["metadata"]["namespace"], name_of(pod))
        return now if now and uid_of(now) == uid_of(pod) else None
