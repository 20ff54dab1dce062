"""A pod in which a scenario runs this side's own CLI."""

import base64
import contextlib
import json
from collections.abc import Mapping, Sequence

from pipeline.checks.scenario.matching import StepOutput
from pipeline.checks.specs.folder import CodeFile
from pipeline.checks.workspace import Workspace
from pipeline.cluster import pods as pod_state
from pipeline.cluster.forward import Forward
from pipeline.cluster.kube import path_of
from pipeline.cluster.sweep import remove_at
from pipeline.errors import BuildFault, RigError
from pipeline.evidence import Json
from pipeline.fission.calls import plain_client, send
from pipeline.source.components import CLI

_PORT = 8000
_BINDINGS = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings"


class CliPod:
    """It is an administrator of the cluster. What it makes in its own `namespace` goes with it."""

    def __init__(
        self, workspace: Workspace, stack: contextlib.ExitStack, image: str = "", seconds: float = 0
    ) -> None:
        """Another `image` has its own program where the CLI would be, which may take `seconds`."""
        if not (source := workspace.smoke.source):
            raise RigError("The CLI is built from a checkout, and this run has none.")
        self._seconds, self._is_cli = seconds or workspace.target.timeouts.pod, not image
        self._workspace, kube, image = workspace, workspace.kube, image or source.cli_image()
        self.namespace = namespace = workspace.lock.new_namespace()
        workspace.will_create(path_of("namespaces", None, namespace))
        kube.create("serviceaccounts", namespace, {"metadata": {"name": CLI}})
        workspace.will_create(f"{_BINDINGS}/{namespace}")
        binding = {
            "metadata": {"name": namespace},
            "roleRef": {
                "apiGroup": "rbac.authorization.k8s.io",
                "kind": "ClusterRole",
                "name": "cluster-admin",
            },
            "subjects": [{"kind": "ServiceAccount", "name": CLI, "namespace": namespace}],
        }
        kube.json("POST", _BINDINGS, binding)
        workspace.will_create(path_of("pods", namespace, CLI))
        kube.create("pods", namespace, _pod(image, workspace.target.fission_namespace))

        pod_state.wait_started(
            lambda: kube.get("pods", namespace, CLI), "the CLI", workspace.target.timeouts.pod
        )
        self._forward = stack.enter_context(Forward(kube, namespace, CLI, _PORT))
        self._client = stack.enter_context(plain_client(self._seconds + 15))

    def stop(self) -> None:
        remove_at(self._workspace.kube, path_of("pods", self.namespace, CLI))

    def run(
        self,
        arguments: Sequence[str],
        files: Mapping[str, CodeFile],
        variables: Mapping[str, str] | None = None,
        ports: Mapping[int, str] | None = None,
    ) -> StepOutput:
        """Each of the `ports` on the pod's loopback leads to its address."""
        workspace, seconds = self._workspace, self._seconds
        sent = {
            path: {
                "content": base64.b64encode(file.content).decode(),
                "mode": 0o755 if file.executable else 0o644,
            }
            for path, file in files.items()
        }
        told = [f"{name}={value}" for name, value in (variables or {}).items()]
        body = json.dumps(
            {"arguments": arguments, "files": sent, "variables": told, "ports": ports, "seconds": seconds}
        )
        reply = send(self._client, "POST", self._forward.url, {}, body)
        if reply.trouble:
            raise RigError(f"The CLI could not be run: {self._forward.problem or reply.trouble}.")
        ended = json.loads(reply.body)
        workspace.ran |= {CLI} if self._is_cli else set()
        if coverage := workspace.smoke.coverage:
            coverage.add({name: base64.b64decode(data) for name, data in ended["counts"].items()})
        if ended["late"]:
            raise BuildFault(f"the CLI had not ended after {seconds:g} s.", "cli-hangs")
        return StepOutput(exit=ended["exit"], text=workspace.fission.redact(ended["output"].strip()))


def _pod(image: str, fission_namespace: str) -> Json:
    container = {
        "name": CLI,
        "image": image,
        "command": ["/smoke-terminal"],
        "env": [{"name": "FISSION_NAMESPACE", "value": fission_namespace}],
        "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
    }
    spec = {
        "serviceAccountName": CLI,
        "containers": [container],
        "volumes": [{"name": "scratch", "emptyDir": {}}],
    }
    return {"metadata": {"name": CLI}, "spec": spec}
