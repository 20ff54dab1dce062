"""PID 1 of the lab's namespaces: starts the services, and ends the lab when one of them ends.

When it ends, however that happens, the kernel ends every process and mount of the lab with it.
"""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from pipeline.errors import explained
from pipeline.lab import api, cgroups, patience, programs, services
from pipeline.lab.confinement import ROOT_ID, confine, inside
from pipeline.lab.state import AUDIT_LOG, CERTIFICATE, CONTAINERD_SOCKET, DOCKER_SOCKET, LOGS, STATE
from pipeline.process import run


def main(node: str) -> str:
    """Returns why the lab has ended. Its last line is what the user is told."""
    try:
        return _supervise(node)
    except Exception as error:
        return " ".join(f"The lab could not start its services. {explained(error)}".split())


def _supervise(node: str) -> str:
    in_node = _seal()
    # End of input means that our starter died before it recorded us, and nobody could stop us.
    if not sys.stdin.readline():
        return "The lab's start was abandoned."
    commands, owner = services.commands(node), STATE.stat().st_uid
    started: dict[str, subprocess.Popen[bytes]] = {}

    def start(*names: str) -> None:
        for name in names:
            argv = ["nice", *commands[name]] if name in services.NICED else commands[name]
            prefix = [] if name in services.OUTSIDE_NODE else in_node
            user = owner if name == "registry" else None
            file = LOGS / f"{name}.log"
            with file.open("ab") as log, (AUDIT_LOG if name == "apiserver" else file).open("ab") as out:
                for one in (log, out):
                    os.chown(one.name, owner, 0)
                started[name] = subprocess.Popen(
                    [*prefix, *argv],
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=log,
                    user=user,
                    env={**os.environ, **services.VARIABLES},
                )

    def ended() -> str | None:
        return next((name for name, child in started.items() if child.poll() is not None), None)

    def bring_out(path: Path, what: str) -> None:
        """A hard link, made before any pod runs: unlike a path into the node, no pod can point it elsewhere."""
        patience.wait_for(lambda: ended() or inside(path).exists(), what, every=0.02)
        if not ended():
            path.hardlink_to(inside(path))

    start("etcd", "containerd", "registry")
    run([*in_node, *services.MAKE_ACCOUNT_KEY], seconds=30)
    start("apiserver")
    bring_out(CONTAINERD_SOCKET, "the lab's containerd")
    start("dockerd")
    bring_out(CERTIFICATE, "the lab's API server")
    bring_out(DOCKER_SOCKET, "the lab's Docker engine")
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


def _seal() -> list[str]:
    """Returns the prefix that runs a command in the node."""
    socket.sethostname("lab")
    cgroups.delegate(ROOT_ID)
    in_node = confine(programs.needed_in_node())
    inside(STATE / "cni").symlink_to(Path(str(shutil.which("host-local"))).parent)
    # kube-proxy would leave its lock in the machine's.
    run(["mount", "--no-mtab", "-t", "tmpfs", "tmpfs", "/run"], seconds=30)
    run([*in_node, "mount", "--no-mtab", "--make-rshared", "/"], seconds=30)
    # These belong to the network namespace.
    for name in ("ipv4/ip_forward", "bridge/bridge-nf-call-iptables"):
        Path("/proc/sys/net", name).write_text("1")
    return in_node


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
