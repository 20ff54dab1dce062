"""Waiting until every pod runs the new version and the old pods are gone."""

import re
import time
from collections.abc import Sequence

from pipeline.cluster import pods as pod_state
from pipeline.cluster.kube import Kube, name_of
from pipeline.cluster.logs import last_exit, read_log
from pipeline.cluster.mirror import Mirror
from pipeline.cluster.workloads import RESTART, Version, Workload, changed_by_other, pods_of, reread
from pipeline.errors import NotReady, RigError, Unproven, Untestable
from pipeline.evidence import Json
from pipeline.waiting import TimedOut, wait_until

# An old pod that is leaving often frees the room that the new one lacks.
_NO_ROOM_GRACE = 10
# One exit can be bad luck. The kubelet restarts the first at once, so a second costs little to wait for.
_CRASH_LOOP = 2
# A container with no probe is ready as soon as it starts. One that panics at start has done so by now.
_UNPROBED_SECONDS = 2


def require_rollable(workload: Workload) -> None:
    spec = workload.raw["spec"]
    if spec.get("paused") or spec.get("updateStrategy", {}).get("type") == "OnDelete":
        raise RigError(f"{workload.name} is paused or updates only on delete, so it cannot be rolled.")
    if not workload.replicas:
        raise RigError(f"{workload.name} is scaled to zero. Scale it up first.")


def retire_old(kube: Kube, workload: Workload, version: Version) -> None:
    """Stops the old pods now, and not once the new are ready. Only for a cluster that serves nobody."""
    for replicas in kube.items("replicasets", workload.namespace, workload.selector):
        if not runs(replicas["spec"]["template"], workload, version):
            kube.delete("replicasets", workload.namespace, name_of(replicas))


def wait_rolled(
    kube: Kube,
    wanted: Sequence[tuple[Workload, Version]],
    seconds: float,
    *,
    trusted: bool = False,
) -> None:
    """Raises Untestable when the image itself does not start, and RigError for all else.

    A `trusted` version has run before, so it is not watched for a crash after its start.
    """
    watches = [
        _Watch(kube, workload, version, 0 if trusted else _UNPROBED_SECONDS) for workload, version in wanted
    ]
    try:
        wait_until(lambda: all([watch.done() for watch in watches]), "the rollout", seconds, 0.02)  # noqa: C419
    except TimedOut:
        next(watch for watch in watches if not watch.finished).give_up(seconds)


def runs(pod: Json, workload: Workload, version: Version) -> bool:
    container: Json = next(
        (c for c in pod["spec"]["containers"] if c["name"] == workload.container["name"]), {}
    )
    image = str(container.get("image", ""))
    # An admission webhook may send an image through a mirror; the last part stays.
    same = image.rpartition("/")[2] == version.image.rpartition("/")[2]
    fetchers = (e.get("value") for e in container.get("env", ()) if e["name"] == "FETCHER_IMAGE")
    same &= not version.fetcher or next(fetchers, None) == version.fetcher
    return same and pod["metadata"].get("annotations", {}).get(RESTART) == version.restart


class _Watch:
    def __init__(
        self,
        kube: Kube,
        workload: Workload,
        version: Version,
        settle: float,
    ) -> None:
        self._settle, self._mirror = settle, Mirror(kube)
        self._kube, self._workload, self._version = kube, workload, version
        self._container = workload.container["name"]
        self._outages = kube.outages
        self._new: list[Json] = []
        self._old: list[Json] = []
        self._no_room_since: float | None = None
        self._ready_since: dict[tuple[str, int], float] = {}
        self.finished = False

    def done(self) -> bool:
        now = self._workload = reread(self._mirror, self._workload)
        if now.version != self._version:
            raise changed_by_other(now)
        pods = pods_of(self._mirror, now)
        self._new = [p for p in pods if runs(p, now, self._version) and not pod_state.terminating(p)]
        self._old = [p for p in pods if p not in self._new]
        for pod in self._new:
            self._raise_if_broken(pod)
        self._raise_if_no_room()
        status = now.raw.get("status", {})
        # A standby under leader election never turns Ready.
        needed = 1 if now.env("LEADER_ELECTION_ENABLED") == "true" else now.replicas
        self.finished = (
            status.get("observedGeneration", 0) >= now.raw["metadata"]["generation"]
            and not self._old
            and len(self._new) == now.replicas
            and sum(map(self._is_up, self._new)) >= needed
        )
        return self.finished

    def _is_up(self, pod: Json) -> bool:
        if not pod_state.ready(pod):
            return False
        life = name_of(pod), pod_state.exits(pod_state.status_of(pod, self._container))
        since = self._ready_since.setdefault(life, time.monotonic())
        return "readinessProbe" in self._workload.container or time.monotonic() - since >= self._settle

    def _raise_if_broken(self, pod: Json) -> None:
        if reason := pod_state.cannot_start(pod):
            # A chart can name a Secret that it does not make. An image that cannot be pulled is the rig's.
            of_the_chart = reason.startswith("CreateContainerConfigError")
            raise (Unproven if of_the_chart else RigError)(f"Pod {name_of(pod)} cannot start: {reason}")
        for status in pod_state.statuses(pod):
            if pod_state.exits(status) >= _CRASH_LOOP and not status.get("ready"):
                own_fault, how, log = last_exit(self._kube, pod, status["name"])
                blamed = own_fault and status["name"] == self._container and self._undisturbed
                message = f"The {status['name']} container does not start: it {how}."
                # The control's doing well would not show that the node had memory to spare.
                kind = Untestable if blamed else RigError if "lack of memory" in how else Unproven
                raise kind(message, log)

    def _raise_if_no_room(self) -> None:
        conditions = self._workload.raw.get("status", {}).get("conditions", ())
        reason = next((c.get("message") for c in conditions if c["type"] == "ReplicaFailure"), None)
        self._no_room_since = (self._no_room_since or time.monotonic()) if reason else None
        if self._no_room_since and time.monotonic() - self._no_room_since > _NO_ROOM_GRACE:
            if re.search(r"serviceaccount \S+ not found", str(reason)):
                raise Unproven(f"No {self._workload.name} pod can be made: {reason}")
            raise RigError(f"The cluster has no room for a new {self._workload.name} pod: {reason}")

    @property
    def _undisturbed(self) -> bool:
        return self._kube.outages == self._outages

    def give_up(self, seconds: float) -> None:
        name = self._workload.name
        # Not sooner, as an autoscaler may be adding a node.
        if reason := next(filter(None, map(pod_state.unschedulable, self._new)), None):
            raise RigError(
                f"After {seconds:g} s the cluster has no room for a new {name} pod: {reason} "
                "If nodes are added on demand, raise timeouts.roll."
            )
        for pod in self._new:
            status = pod_state.status_of(pod, self._container)
            if "running" in status.get("state", {}) and not status.get("ready"):
                log = read_log(self._kube, pod, self._container, tailLines="40")
                # A pod that began late has not had its chance.
                had_time = not self._old or len(self._new) == 1
                blamed = had_time and self._undisturbed and not pod_state.surroundings_failed(log)
                message = f"The {name} runs, but is still not ready after {seconds:g} s."
                raise (NotReady if blamed else Unproven)(message, log)
        waiting = ", ".join(f"{name_of(p)} is {p['status'].get('phase')}" for p in self._new) or "no new pod"
        raise RigError(
            f"{name} did not roll in {seconds:g} s: {waiting}; {len(self._old)} old left. Raise timeouts.roll "
            "if this cluster is just slow."
        )
