"""The pod that keeps calling during an upgrade. See manifests/caller."""

import contextlib
import json
from collections.abc import Mapping

from pipeline.cluster import pods as pod_state
from pipeline.cluster.forward import Forward
from pipeline.cluster.kube import path_of, uid_of
from pipeline.cluster.lock import ClusterLock
from pipeline.cluster.sweep import remove_at
from pipeline.errors import RigError
from pipeline.evidence import Json
from pipeline.fission.calls import plain_client, send
from pipeline.lab.state import STATE
from pipeline.model import Invoke
from pipeline.waiting import TimedOut, wait_until

_NAME, _PORT, _VOLUME = "caller", 8000, "archives"


class CallLoop:
    """It has a namespace of its own, so that it outlasts an install. Times are by its node's clock."""

    def __init__(self, lock: ClusterLock, image: str, stack: contextlib.ExitStack) -> None:
        self._lock, kube, self.namespace = lock, lock.kube, lock.new_namespace()
        stack.callback(remove_at, kube, path_of("namespaces", None, self.namespace))
        kube.create("serviceaccounts", self.namespace, {"metadata": {"name": _NAME}})
        secrets = [{"name": name} for name in filter(None, [lock.target.runtime_pull_secret])]
        spec = {
            "serviceAccountName": _NAME,
            "terminationGracePeriodSeconds": 0,
            "imagePullSecrets": secrets,
            "containers": [
                {"name": _NAME, "image": image, "volumeMounts": [{"name": _VOLUME, "mountPath": "/held"}]}
            ],
            "volumes": [{"name": _VOLUME, "emptyDir": {}}],
        }
        self._pod = kube.create("pods", self.namespace, {"metadata": {"name": _NAME}, "spec": spec})
        pod_state.wait_started(
            lambda: kube.get("pods", self.namespace, _NAME), "the caller", lock.target.timeouts.pod
        )
        self._forward = stack.enter_context(Forward(kube, self.namespace, _NAME, _PORT))
        self._client = stack.enter_context(plain_client(15 * kube.slowness))

    def lend_volume(self) -> str:
        """The lab has no storage, so this pod's own folder stands in, and goes with it. Returns its storage class."""
        folder = f"{STATE}/kubelet/pods/{uid_of(self._pod)}/volumes/kubernetes.io~empty-dir/{_VOLUME}"
        spec = {
            "storageClassName": self.namespace,
            "capacity": {"storage": "1Pi"},
            "accessModes": ["ReadWriteOnce", "ReadWriteMany"],
            "hostPath": {"path": folder, "type": "Directory"},
        }
        self._lock.will_create(path_of("persistentvolumes", None, self.namespace))
        self._lock.kube.create(
            "persistentvolumes", None, {"metadata": {"name": self.namespace}, "spec": spec}
        )
        return self.namespace

    def repeat(self, requests: Mapping[str, Json]) -> float:
        """From now on these are made, and no others. Returns the time."""
        return float(self._ask("POST", json.dumps(requests))["now"])

    def now(self) -> float:
        return float(self._ask("GET")["now"])

    def calls(self, origin: float) -> dict[str, tuple[Invoke, ...]]:
        """By request, with their times counted from `origin`. Those that began before it are left out."""
        return {
            name: tuple(_invoke(one, origin) for one in calls if one["Began"] >= origin)
            for name, calls in self._ask("GET")["calls"].items()
        }

    def wait_steady(self, names: list[str], seconds: float) -> list[str]:
        """Until each of these requests has been answered several times in a row. Returns those that were."""
        origin, steady = self.now(), list[str]()

        def all_steady() -> bool:
            calls = self.calls(origin)
            steady[:] = [name for name in names if sum(one.answered for one in calls.get(name, ())[-5:]) == 5]
            return steady == names

        with contextlib.suppress(TimedOut):
            wait_until(all_steady, "steady calls", seconds, 0.5)
        return steady

    def _ask(self, method: str, body: str | None = None) -> Json:
        reply = send(self._client, method, self._forward.url, {}, body)
        if reply.trouble:
            raise RigError(
                f"The pod that keeps calling does not answer: {self._forward.problem or reply.trouble}."
            )
        return dict(json.loads(reply.body))


def _invoke(call: Json, origin: float) -> Invoke:
    status, error = call["Status"] or None, call["Error"].rpartition('": ')[2] or None
    at = round(call["Began"] - origin, 3)
    return Invoke(status, round(call["Seconds"], 3), at=at, error=error, expected=300 <= (status or 0) < 400)
