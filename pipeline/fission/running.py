"""The workloads under test, watched for the length of one smoke."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import httpx

from pipeline.cluster import logs
from pipeline.cluster import pods as pod_state
from pipeline.cluster.forward import Forward
from pipeline.cluster.kube import Kube, name_of, uid_of
from pipeline.cluster.rollout import runs
from pipeline.cluster.workloads import Workload, changed_by_other, pods_of, reread
from pipeline.errors import BuildFault, RigError, Unproven
from pipeline.evidence import Json
from pipeline.fission import metrics
from pipeline.fission.calls import plain_client
from pipeline.waiting import TimedOut, wait_until

# How late the kubelet can be in reporting that a container has ended.
_STATUS_LAG = 3
_LEAST_DRAIN = 30


@dataclass(frozen=True)
class _Member:
    workload: Workload
    pod: Json
    metrics: Forward

    @property
    def container(self) -> str:
        return str(self.workload.container["name"])


class Fission:
    def __init__(
        self,
        kube: Kube,
        workloads: Mapping[str, Workload],
        secrets: Iterable[str],
        stack: contextlib.ExitStack,
        *,
        fresh: bool = False,
    ) -> None:
        """`fresh`: we have just started them, so a panic before the smoke counts too."""
        self._kube, self.workloads, self.fresh = kube, workloads, fresh
        self.slowness = kube.slowness
        self.executor, router = workloads["executor"], workloads["router"]
        self._secrets = [secret for secret in secrets if secret]
        self._members = [
            _Member(workload, pod, stack.enter_context(self._forward(pod, workload.port("metrics", 8080))))
            for workload in workloads.values()
            for pod in self._serving(workload)
        ]
        self.router_forward = stack.enter_context(
            self._forward(self._of("router")[0].pod, router.port("http", 8888))
        )
        """The way to one router pod."""
        self._http = stack.enter_context(plain_client(15 * self.slowness))

    def serves(self, namespace: str) -> bool:
        """Whether the executor was told of it at start. A fork may take on others later."""
        return namespace in self.executor.env("FISSION_RESOURCE_NAMESPACES").split(",")

    @property
    def reaper_interval(self) -> int:
        """Seconds between the executor's looks for idle pods."""
        told = map(self.executor.env, ("POOLMGR_OBJECT_REAPER_INTERVAL", "OBJECT_REAPER_INTERVAL"))
        return next((int(value) for value in told if value.isdecimal()), 5)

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

    def metrics(self, role: str) -> metrics.Metrics:
        pages = []
        for member in self._of(role):
            try:
                pages.append(self._http.get(f"{member.metrics.url}/metrics").raise_for_status().text)
            except httpx.HTTPError as error:
                raise RigError(
                    f"Cannot read the {role}'s metrics: {member.metrics.problem or error}."
                ) from error
        return metrics.parse(pages)

    def mark(self) -> dict[str, str]:
        """A place in every log, for `logs` to start from."""
        return {uid_of(m.pod): logs.mark(self._kube, m.pod, m.container) for m in self._members}

    def logs(self, role: str, since: dict[str, str]) -> tuple[str, ...]:
        """One for each pod."""
        return tuple(
            self.redact(
                logs.log_since(self._kube, self._now(m) or m.pod, m.container, since.get(uid_of(m.pod), ""))
            )
            for m in self._of(role)
        )

    def with_logged_error(self, reason: str, since: dict[str, str]) -> str:
        """Adds the first error after a `mark`, unless the reason quotes a failed specialization already."""
        with contextlib.suppress(RigError):
            for role in self.workloads if "specialize" not in reason else ():
                if said := logs.first_error("".join(self.logs(role, since))):
                    return f"{reason} Meanwhile the {role} logged: {self.redact(said)[:200]}."
        return reason

    def lines_without_panic(self, since: dict[str, str]) -> list[str]:
        """Of each log that has had no panic since a `mark`."""
        with contextlib.suppress(RigError):
            texts = [log for role in self.workloads for log in self.logs(role, since)]
            return [line for text in texts if "panic" not in text for line in text.split("\n")]
        return []

    def redact(self, text: str) -> str:
        """A router in debug mode logs each request whole, and a reply can echo it."""
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text

    def require_undisturbed(self, *, suspicious: bool) -> None:
        """Raises BuildFault if one of them crashed, and RigError if someone else interfered."""
        for before in self.workloads.values():
            if (now := reread(self._kube, before)).version.image != before.version.image:
                raise changed_by_other(now)
            if now.template != before.template:
                raise RigError(f"Someone else changed or restarted {now.name} during the smoke.")
        with contextlib.suppress(TimedOut):
            wait_until(
                self._raise_for_exits, "an exit", _STATUS_LAG * self.slowness if suspicious else 0, 0.2
            )

    def _raise_for_exits(self) -> None:
        for member in self._members:
            role, pod = member.workload.role, self._now(member)
            if not pod or pod_state.terminating(pod) or pod["status"].get("phase") == "Failed":
                raise RigError(
                    f"Someone else deleted or evicted {role} pod {name_of(member.pod)} during the smoke."
                )
            before, now = (pod_state.status_of(p, member.container) for p in (member.pod, pod))
            during = pod_state.exits(now) > pod_state.exits(before)
            if during or (self.fresh and pod_state.exits(now)):
                own_fault, how, _ = logs.last_exit(self._kube, pod, member.container)
                reason = self.redact(f"{'During' if during else 'Before'} the smoke the {role} {how}.")
                if own_fault and (during or "(panic: " in how):
                    raise BuildFault(reason, "crash")
                if during:
                    # A clean exit is how Fission answers a signal, but also how it gives up.
                    raise Unproven(reason, symptom="crash")

    def _serving(self, workload: Workload) -> list[Json]:
        pods = pods_of(self._kube, workload)
        if any(not runs(pod, workload, workload.version) for pod in pods):
            raise RigError(f"{workload.name} is in the middle of a rollout. Try again when that has ended.")
        if not (ready := [pod for pod in pods if pod_state.ready(pod)]):
            raise Unproven(f"{workload.name} has no ready pod.")
        return ready

    def _forward(self, pod: Json, port: int) -> Forward:
        return Forward(self._kube, pod["metadata"]["namespace"], name_of(pod), port)

    def _of(self, role: str) -> list[_Member]:
        return [member for member in self._members if member.workload.role == role]

    def _now(self, member: _Member) -> Json | None:
        pod = self._kube.get("pods", member.workload.namespace, name_of(member.pod))
        return pod if pod and uid_of(pod) == uid_of(member.pod) else None
