"""Finds or fetches the programs that the lab runs."""

import os
import platform
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from pipeline.lab.tools.conda import conda_tool
from pipeline.lab.tools.debian import ensure_installed, unpacked
from pipeline.progress import Progress

# A user's PATH often lacks the sbin folders.
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

_FROM_CONDA = ("kube-apiserver", "coredns", "kubectl", "helm")
# Program: package. Ubuntu 22.04's are too old, so these come from conda-forge, but its etcd is for x86-64 alone.
_FROM_CONDA_ON_X86 = {"etcd": "etcd-server", "host-local": "containernetworking-plugins", "runc": "runc"}
# containerd unpacks layers with pigz if it is on PATH, and Go's slower gzip if not.
_ALWAYS_UNPACKED = ("busybox-static", "pigz")
# Program: package. Installing one of these would start a service, or remove the user's docker-ce.
_UNPACKED_IF_ABSENT = {
    "containerd": "containerd",
    "docker-registry": "docker-registry",
    "dockerd": "docker.io",
}
_INSTALLED_IF_ABSENT = {"ip": "iproute2", "iptables": "iptables", "openssl": "openssl"}
_LIBRARIES = {"docker.io": "libdevmapper1.02.1", "runc": "libseccomp2"}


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

    pinned, services = list(_FROM_CONDA), absent(_UNPACKED_IF_ABSENT)
    if platform.machine() == "x86_64":
        pinned += _FROM_CONDA_ON_X86
    else:
        services += _FROM_CONDA_ON_X86.values()
    plain = absent(_INSTALLED_IF_ABSENT) + [_LIBRARIES[name] for name in services if name in _LIBRARIES]
    cancel = threading.Event()
    with ThreadPoolExecutor(len(pinned) + 1) as pool:
        try:
            conda = [pool.submit(conda_tool, name, progress, cancel) for name in pinned]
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
    ours.append(root / "usr/lib/cni")
    return Programs(os.pathsep.join([*map(str, ours), machine]), root)
