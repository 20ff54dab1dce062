"""What must hold before the first call: a route, a warm pod, and room for a leak to show."""

import contextlib
import time

from pipeline.cluster import pods as pod_state
from pipeline.cluster.kube import Kube, name_of
from pipeline.cluster.mirror import Mirror
from pipeline.cluster.quota import room_for
from pipeline.cluster.sweep import remove
from pipeline.errors import NoAnswer, RigError, Unproven
from pipeline.evidence import Json
from pipeline.fission.function import LEAK, Function
from pipeline.fission.running import RunningFission
from pipeline.progress import Progress
from pipeline.waiting import TimedOut, wait_until

_ROUTE_SECONDS = 20
# A fork may make a pool only at the first call, so one that is missing after this is left to that call.
_POOL_SECONDS = 10
# The quota's count trails deleted pods.
_SETTLE_SECONDS = 8
# Fission's own default grace period is 360 s.
_DRAIN_SECONDS = 400


def wait_for_route(fission: RunningFission, function: Function) -> None:
    """A method that no trigger can list gets 405 once the route exists, and starts no pod.

    From v1.27.0 a router that wants a token answers 401 without one, whether the route exists or not.
    """

    def routed() -> bool:
        reply = fission.call_router("PROBE", function.route, function.host)
        if not reply.status:
            raise RigError(f"Cannot reach the router: {reply.error}.")
        return reply.status != 404

    seconds = _ROUTE_SECONDS * fission.slowness
    try:
        wait_until(routed, "the route", seconds, 0.05)
    except TimedOut:
        reason = f"The router has no route {function.route} after {seconds} s"
        if function.ours and fission.serves(function.namespace):
            raise NoAnswer(f"{reason}.", "no-route") from None
        raise RigError(f"{reason}. Does this Fission serve namespace {function.namespace}?") from None


def wait_for_pool(kube: Kube, function: Function, seconds: float, progress: Progress) -> None:
    pool = _Pool(kube, function)
    if pool.blocked_by_leavers():
        with progress.step("Waiting for terminating pods to free the quota"), contextlib.suppress(TimedOut):
            wait_until(lambda: not pool.blocked_by_leavers(), "them", _DRAIN_SECONDS, 1)
    try:
        wait_until(pool.usable, f"a warm pod for {function.title}", seconds, 0.02)
    except TimedOut as error:
        if reason := pool.unschedulable():
            raise RigError(
                f"No node had room for a warm pod in {seconds:g} s: {reason} "
                "If nodes are added on demand, raise timeouts.pod."
            ) from error
        raise (Unproven if function.ours else RigError)(f"{error} {pool.unready()}".strip()) from error


class _Pool:
    def __init__(self, kube: Kube, function: Function) -> None:
        self._kube, self._function, self._namespace = kube, function, function.pod_namespace
        self._mirror, self._started = Mirror(kube), time.monotonic()
        self._trouble_since: float | None = None

    def usable(self) -> bool:
        warm = self._warm()
        if not warm and not self._mirror.items("deployments", self._namespace, self._function.pool):
            return time.monotonic() - self._started > _POOL_SECONDS * self._kube.slowness
        for pod in warm:
            if reason := pod_state.cannot_start(pod):
                raise RigError(f"Warm pod {name_of(pod)} cannot start: {reason}")
            if reason := _crashing(pod):
                raise (Unproven if self._function.ours else RigError)(
                    f"Warm pod {name_of(pod)} cannot start: {reason}"
                )
        trouble = self._no_room(warm) if warm else self._refused()
        self._trouble_since = (self._trouble_since or time.monotonic()) if trouble else None
        if self._trouble_since and time.monotonic() - self._trouble_since > _SETTLE_SECONDS:
            if warm or "quota" in str(trouble):
                raise RigError(f"No room for {LEAK} more pods in {self._namespace}: {trouble}")
            remedy = " --environment-spec adapts the smoke's pods." if self._function.ours else ""
            raise RigError(
                f"Namespace {self._namespace} refuses the pool's pods: {str(trouble).rstrip('.')}.{remedy}"
            )
        return not trouble and not any(map(pod_state.unschedulable, warm)) and any(map(pod_state.ready, warm))

    def unschedulable(self) -> str | None:
        """Final only at the deadline, as an autoscaler may be adding a node."""
        return next(filter(None, map(pod_state.unschedulable, self._warm())), None)

    def unready(self) -> str:
        names = {
            one["name"] for pod in self._warm() for one in pod_state.statuses(pod) if not one.get("ready")
        }
        return f"Not ready: {', '.join(sorted(names))}." if names else ""

    def blocked_by_leavers(self) -> bool:
        """A restart of the executor deletes every pod, and each holds its quota for the whole grace period."""
        if self._function.ours or not self._mirror.items("resourcequotas", self._namespace):
            return False
        of_environment = self._mirror.items("pods", self._namespace, self._function.pool.partition(",")[0])
        leaving = [pod for pod in of_environment if pod_state.terminating(pod)]
        if not leaving or not self._no_room(self._warm(), leaving[0]):
            return False
        # A warm pod serves nobody, so it need not be waited for.
        remove(
            self._kube, "pods", [pod for pod in leaving if pod["metadata"]["labels"].get("managed") == "true"]
        )
        return True

    def _warm(self) -> list[Json]:
        pods = self._mirror.items("pods", self._namespace, self._function.pool)
        return [pod for pod in pods if not pod_state.terminating(pod)]

    def _no_room(self, warm: list[Json], like: Json | None = None) -> str | None:
        room = room_for(like or warm[0], self._mirror.items("resourcequotas", self._namespace))
        if not room or room[0] + len(warm) >= LEAK:
            return None
        return f"{room[1]}. Raise it, or delete pods that leaked earlier."

    def _refused(self) -> str | None:
        for replicas in self._mirror.items("replicasets", self._namespace, self._function.pool):
            for condition in replicas.get("status", {}).get("conditions", ()):
                if condition["type"] == "ReplicaFailure":
                    return str(condition.get("message"))
        return None


def _crashing(pod: Json) -> str | None:
    looping = (status["name"] for status in pod_state.statuses(pod) if pod_state.exits(status) >= 2)
    name = None if pod_state.ready(pod) else next(looping, None)
    return name and f"its {name} container keeps exiting."
