"""Plays the Deployment controller and the kubelet on a bare cluster. No container runs."""

import contextlib
import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor

from pipeline.waiting import wait_until

ORIGINAL = f"registry.invalid/fission-bundle@sha256:{'0' * 64}"

_DEPLOYMENTS = "/apis/apps/v1/namespaces/fission/deployments"
_PODS = "/api/v1/namespaces/fission/pods"
_OTHERS = ("/api/v1/namespaces/fission/configmaps", "/apis/coordination.k8s.io/v1/namespaces/fission/leases")
_MERGE = {"Content-Type": "application/merge-patch+json"}


def _status(phase, state, *, ready=False, **more):
    return {
        "phase": phase,
        "conditions": [{"type": "Ready", "status": str(ready)}],
        "containerStatuses": [{"ready": ready, "restartCount": 0, "state": state, **more}],
    }


# What becomes of a pod, as its status.
READY = _status("Running", {"running": {}}, ready=True)
NEVER_READY = _status("Running", {"running": {}})
STARTING = _status("Pending", {"waiting": {"reason": "ContainerCreating"}})
NOT_PULLED = _status("Pending", {"waiting": {"reason": "ErrImagePull", "message": "not found"}})
UNSCHEDULABLE = {
    "phase": "Pending",
    "conditions": [
        {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "Insufficient cpu"}
    ],
    "containerStatuses": [],
}


def crash_loop(code, reason="Error"):
    ended = {"terminated": {"exitCode": code, "reason": reason}}
    return _status("Running", {"waiting": {"reason": "CrashLoopBackOff"}}, restartCount=1, lastState=ended)


def _deployment(name):
    env = {"FETCHER_IMAGE": "registry.invalid/fetcher:1", "FISSION_RESOURCE_NAMESPACES": "default"}
    container = {"name": name, "image": ORIGINAL, "env": [{"name": k, "value": v} for k, v in env.items()]}
    container["readinessProbe"] = {"httpGet": {"path": "/healthz", "port": 8888}}
    labels = {"svc": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    return {
        "metadata": {"name": name, "labels": labels},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    }


class StandInPods:
    """A new pod gets the status `original` if it runs that image, and `candidate` if any other."""

    def __init__(self, api):
        self.original = self.candidate = READY
        self._api, self._played = api, {}

    def look(self):
        for deployment in self._send("GET", _DEPLOYMENTS)["items"]:
            metadata, template = deployment["metadata"], deployment["spec"]["template"]
            image = template["spec"]["containers"][0]["image"]
            status = self.original if image == ORIGINAL else self.candidate
            if self._played.get(metadata["name"]) != (metadata["generation"], status):
                self._roll(metadata["name"], template, image, status)
                seen = {"status": {"observedGeneration": metadata["generation"]}}
                self._send("PATCH", f"{_DEPLOYMENTS}/{metadata['name']}/status", json=seen, headers=_MERGE)
                self._played[metadata["name"]] = (metadata["generation"], status)

    def wait_for_candidate(self):
        def images():
            return [pod["spec"]["containers"][0]["image"] for pod in self._send("GET", _PODS)["items"]]

        wait_until(lambda: sum(image != ORIGINAL for image in images()) == 2, "the candidate's pods", 180)

    def _roll(self, workload, template, image, status):
        """As in a rolling update, the old pod stays until the new one is ready."""
        name = f"{workload}-{hashlib.sha256(json.dumps(template).encode()).hexdigest()[:10]}"
        pods = self._send("GET", _PODS, params={"labelSelector": f"svc={workload}"})["items"]
        names = {pod["metadata"]["name"] for pod in pods}
        if name not in names:
            self._send("POST", _PODS, json={**template, "metadata": {**template["metadata"], "name": name}})
        containers = [{**one, "name": workload, "image": image} for one in status["containerStatuses"]]
        change = {"status": {**status, "containerStatuses": containers}}
        self._send("PATCH", f"{_PODS}/{name}/status", json=change, headers=_MERGE)
        for old in names - {name} if status == READY else ():
            self._send("DELETE", f"{_PODS}/{old}")

    def _send(self, method, path, **options):
        reply = self._api.request(method, path, **options)
        assert reply.is_success, reply.text
        return reply.json()


@contextlib.contextmanager
def stand_in_pods(api):
    """A new router and executor, with nothing left of the test before."""
    for path in (_DEPLOYMENTS, _PODS, *_OTHERS):
        api.delete(path).raise_for_status()
    for name in ("router", "executor"):
        api.post(_DEPLOYMENTS, json=_deployment(name)).raise_for_status()
    pods, over = StandInPods(api), threading.Event()
    pods.look()

    def play():
        while not over.wait(0.05):
            pods.look()

    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(play)
        try:
            yield pods
        finally:
            over.set()
            playing.result()
