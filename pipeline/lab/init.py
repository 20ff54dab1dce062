"""PID 1 of the lab's namespaces: starts the services, and ends the lab when one of them ends.

When it ends, however that happens, the kernel ends every process and mount of the lab with it.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

from pipeline.errors import explained
from pipeline.lab import api, patience, services
from pipeline.lab.state import CONTAINERD_SOCKET, LOGS, STATE
from pipeline.process import run

# Folders at fixed places, where the services must neither see nor change the machine's own files.
PRIVATE_FOLDERS = ("/run", "/var/log", "/var/lib/cni", "/var/lib/kubelet", "/etc/docker")
_SECURITY = Path("/sys/kernel/security")

# The kubelet would set these for the whole machine. It is shown copies that already have its values.
_KUBELET_SETTINGS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}


def main(node: str) -> str:
    """Returns why the lab has ended. Its last line is what the user is told."""
    try:
        return _supervise(node)
    except Exception as error:
        return " ".join(f"The lab could not start its services. {explained(error)}".split())


def _supervise(node: str) -> str:
    # End of input means that our starter died before it recorded us, and nobody could stop us.
    if not sys.stdin.readline():
        return "The lab's start was abandoned."
    _seal()
    commands = services.commands(node)
    started: dict[str, subprocess.Popen[bytes]] = {}

    def start(*names: str) -> None:
        for name in names:
            argv = ["nice", *commands[name]] if name in services.NICED else commands[name]
            # The registry is the owner's, who also puts images into its folder.
            user = STATE.stat().st_uid if name == "registry" else None
            with (LOGS / f"{name}.log").open("ab") as log:
                started[name] = subprocess.Popen(
                    argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, user=user
                )

    def ended() -> str | None:
        return next((name for name, child in started.items() if child.poll() is not None), None)

    start("etcd", "containerd", "registry")
    run(services.MAKE_ACCOUNT_KEY, seconds=30)
    start("apiserver")
    patience.wait_for(lambda: ended() or CONTAINERD_SOCKET.exists(), "the lab's containerd", every=0.02)
    start("dockerd")
    patience.wait_for(lambda: ended() or api.has(node, "/readyz"), "the lab's API server", every=0.1)
    start("kubelet", "controllers", "scheduler", "proxy", "coredns")
    names = {child.pid: name for name, child in started.items()}
    name = ended()
    while not name:
        # Also reaps the orphans that containers leave to PID 1.
        name = names.get(os.wait()[0])
    return last_words(name, (LOGS / f"{name}.log").read_text(errors="replace"))


def last_words(service: str, log: str) -> str:
    """The end of its log, and then one line that says which service ended and why."""
    lines = log.strip().splitlines()
    # A Go program that panics gives the reason first, and a stack after it.
    reasons = [line for line in lines if line.startswith(("panic: ", "fatal error: "))] or lines
    why = f", saying: {reasons[-1].strip()[-300:].rstrip('.')}" if reasons else " without a word"
    return "\n".join([*lines[-10:], f"The lab's {service} ended{why}."])


def _seal() -> None:
    socket.sethostname("lab")
    _mount("--make-rshared", "/")
    for folder in PRIVATE_FOLDERS:
        _mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    # Seeing AppArmor there, dockerd would load a profile for the whole machine, and leave it.
    if _SECURITY.is_dir():
        _mount("-t", "tmpfs", "-o", "ro", "tmpfs", str(_SECURITY))
    _cover(Path("/etc/hosts"), "127.0.0.1 localhost lab")
    for name, value in _KUBELET_SETTINGS.items():
        _cover(Path("/proc/sys", name), str(value))
    # These belong to the network namespace.
    for name in ("ipv4/ip_forward", "bridge/bridge-nf-call-iptables"):
        Path("/proc/sys/net", name).write_text("1")


def _cover(path: Path, line: str) -> None:
    if path.exists():
        copy = Path("/run", f"lab-{path.name}")
        copy.write_text(f"{line}\n")
        _mount("--bind", str(copy), str(path))


def _mount(*words: str) -> None:
    run(["mount", "--no-mtab", *words], seconds=30)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
