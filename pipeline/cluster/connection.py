"""From a target's settings to a way into its cluster."""

import contextlib
import functools
import platform
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from pipeline.cluster.kube import Kube
from pipeline.cluster.kubeconfig import read_kubeconfig, secret_folder
from pipeline.cluster.ssh import open_ssh
from pipeline.errors import PipelineError, RigError
from pipeline.evidence import Json
from pipeline.lab import control, patience
from pipeline.progress import Progress
from pipeline.settings.target import Target


@dataclass(frozen=True)
class Connection:
    """`target` has the lab's or the tunnel's addresses filled in. `server` is the API's, fit to show."""

    target: Target
    kubeconfig: Json = field(repr=False)
    server: str
    stack: contextlib.ExitStack
    slowness: int = 1

    @functools.cached_property
    def kube(self) -> Kube:
        folder = self.stack.enter_context(secret_folder())
        return self.stack.enter_context(
            contextlib.closing(Kube(self.kubeconfig, folder, direct=self.target.lab, slowness=self.slowness))
        )

    @functools.cached_property
    def version(self) -> Json:
        return self.kube.json("GET", "/version")

    @functools.cached_property
    def arch(self) -> str:
        """The architecture of the node that runs the executor."""
        if self.target.lab:
            return {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
        # Without the right to read nodes, the API server's own is the best guess.
        arch = str(self.version["platform"]).rpartition("/")[2]
        with contextlib.suppress(RigError):
            pods = self.kube.items("pods", self.target.fission_namespace, "svc=executor")
            for name in filter(None, (pod["spec"].get("nodeName") for pod in pods)):
                node = self.kube.get("nodes", None, name)
                arch = node["status"]["nodeInfo"]["architecture"] if node else arch
        return arch


def obstacle(target: Target) -> str | None:
    """Why `connect` would fail, as far as that shows without starting or contacting anything."""
    try:
        if target.lab and not control.running():
            patience.seconds()
            return control.lacking()
        if not (target.lab or target.ssh):
            read_kubeconfig(target.kubeconfig, target.context)
    except PipelineError as error:
        return str(error)
    return None


@contextlib.contextmanager
def connect(target: Target, progress: Progress) -> Iterator[Connection]:
    """Starts the lab, or opens the tunnel, when the target needs that."""
    with contextlib.ExitStack() as stack:
        server, slowness = None, 1
        if target.lab:
            lab = control.up(progress)
            kubeconfig, slowness = read_kubeconfig(lab.kubeconfig, lab.context), lab.slowness
            target = replace(
                target,
                repository=target.repository or f"{lab.registry}/fission-bundle",
                base_image=target.base_image or lab.base_image,
                docker_host=target.docker_host or lab.docker_host,
                timeouts=target.timeouts.stretched(slowness),
            )
        elif target.ssh:
            access = stack.enter_context(open_ssh(target, progress))
            kubeconfig, server = access.kubeconfig, f"{access.server} through {target.ssh}"
            target = replace(target, docker_host=access.docker_host or target.docker_host)
        else:
            kubeconfig = read_kubeconfig(target.kubeconfig, target.context)
        servers = (entry["cluster"].get("server", "") for entry in kubeconfig["clusters"])
        yield Connection(target, kubeconfig, server or next(servers, "no server"), stack, slowness)
