"""Pinned programs from conda-forge, without root and without conda."""

import platform
import threading
from pathlib import Path

from pipeline.errors import RigError
from pipeline.lab.tools.store import FETCH_SECONDS, fetched, python_module, tools_dir
from pipeline.process import run
from pipeline.progress import Progress

KUBERNETES_VERSION = "1.34.3"
GO_VERSION = "1.26.3"

# Program: package and version.
PINS = {
    "actionlint": ("actionlint", "1.7.12"),
    "bwrap": ("bubblewrap", "0.11.1"),
    "coredns": ("coredns", "1.8.4"),
    "etcd": ("etcd", "3.4.16"),
    "go": ("go-nocgo", GO_VERSION),
    "helm": ("kubernetes-helm", "3.19.0"),
    "host-local": ("cni-plugins", "1.3.0"),
    "ko": ("ko", "0.18.1"),
    # Brings the kubelet and the other servers with it.
    "kube-apiserver": ("kubernetes-server", KUBERNETES_VERSION),
    "kubectl": ("kubernetes-client", KUBERNETES_VERSION),
    "skopeo": ("skopeo", "1.22.0"),
    "runc": ("runc", "1.4.1"),
}
_NOT_IN_BIN = {"host-local": "lib/cni"}


def conda_tool(name: str, progress: Progress, cancel: threading.Event | None = None) -> Path:
    """The path of the program `name`, one of PINS, fetched on first use."""
    package, version = PINS[name]
    within = Path(_NOT_IN_BIN.get(name, "bin"), name)

    def fill(prefix: Path) -> None:
        with progress.step(f"Fetching {package} {version}"):
            # In a child: rattler's threads obey neither a signal nor a deadline.
            fetch = python_module("pipeline.lab.tools.conda_fetch")
            done = run(
                [*fetch, f"{package}=={version}", prefix, tools_dir() / "conda-cache"],
                seconds=FETCH_SECONDS,
                check=False,
                cancel=cancel,
            )
            if "No candidates were found" in done.stderr:
                system = f"{platform.system()} on {platform.machine()}"
                raise RigError(f"conda-forge has no {package} {version} for {system}.", done.output)
            if done.code or not (prefix / within).exists():
                raise RigError(
                    f"Cannot fetch {package} {version} from conda-forge. Check the network and the free "
                    "disk; behind a proxy, set HTTPS_PROXY and SSL_CERT_FILE.",
                    done.output,
                )

    folder = fetched(f"{package}-{version}", fill)
    if not (program := folder / within).exists():
        raise RigError(f"{program} has gone. Delete {folder}, and it is fetched again.")
    return program
