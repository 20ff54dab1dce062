"""Finds or fetches the programs that the lab runs."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from pipeline.lab.services import commands
from pipeline.lab.tools.conda import conda_tool
from pipeline.lab.tools.debian import ensure_installed, unpacked
from pipeline.lab.tools.store import package_of
from pipeline.process import run
from pipeline.progress import Progress

# A user's PATH often lacks the sbin folders.
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# Ubuntu 22.04's own etcd, CNI plugins and runc are too old.
_FROM_CONDA = ("kube-apiserver", "coredns", "kubectl", "helm", "etcd", "host-local", "runc")
# containerd unpacks layers with pigz if it is on PATH, and Go's slower gzip if not.
_ALWAYS_UNPACKED = ("busybox-static", "pigz")
# Program: package. Installing one of these would start a service, or remove the user's docker-ce.
_UNPACKED_IF_ABSENT = {
    "containerd": "containerd",
    "docker-registry": "docker-registry",
    "dockerd": "docker.io",
}
_INSTALLED_IF_ABSENT = {"ip": "iproute2", "iptables": "iptables", "openssl": "openssl"}
_LIBRARIES = {"docker.io": "libdevmapper1.02.1"}
# What the services run in their turn.
_HELPERS = (
    *("containerd-shim-runc-v2", "runc", "host-local", "unpigz", "docker-init", "docker-proxy"),
    *("iptables", "iptables-save", "iptables-restore", "openssl", "nice", "mount", "umount"),
)


@dataclass(frozen=True)
class Programs:
    """`path` finds them all; `debian` is the root of the unpacked packages."""

    path: str
    debian: Path


def gather(progress: Progress) -> Programs:
    """Fetches the programs in parallel, as that takes most of the first start on a fresh machine."""
    folders = [folder for folder in os.get_exec_path() if Path(folder).is_absolute()]
    machine = os.pathsep.join([*folders, SYSTEM_PATH])

    def absent(packages: dict[str, str]) -> list[str]:
        return [package for program, package in packages.items() if not shutil.which(program, path=machine)]

    services = absent(_UNPACKED_IF_ABSENT)
    plain = absent(_INSTALLED_IF_ABSENT) + [_LIBRARIES[name] for name in services if name in _LIBRARIES]
    cancel = threading.Event()
    with ThreadPoolExecutor(len(_FROM_CONDA) + 1) as pool:
        try:
            conda = [pool.submit(conda_tool, name, progress, cancel) for name in _FROM_CONDA]
            debian = pool.submit(unpacked, [*_ALWAYS_UNPACKED, *services], progress, cancel)
            ensure_installed(plain, progress)
            for fetch in as_completed([*conda, debian]):
                fetch.result()
        finally:
            cancel.set()
    root = debian.result()
    ours = [
        *(fetch.result().parent for fetch in conda),
        *(root / "usr" / folder for folder in ("sbin", "bin")),
    ]
    # The node runs them as a user of its own, whom a strict umask would shut out.
    run(["chmod", "-R", "go+rX", *filter(None, map(package_of, ours))], seconds=60, check=False)
    return Programs(os.pathsep.join([*map(str, ours), machine]), root)


def needed_in_node() -> list[Path]:
    """Each package of ours that holds a program of the node's, and any other such program alone."""
    names = [*(words[0] for words in commands("").values()), *_HELPERS]
    found = [Path(path) for name in names if (path := shutil.which(name))]
    return [package_of(each) or each for path in found for each in (path, path.resolve())]
