"""Starts a new lab. Runs as root."""

import dataclasses
import os
import secrets
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from string import Template

from pipeline.errors import RigError
from pipeline.lab import api, cgroups, images, kernel, network, patience, state, stopping
from pipeline.lab.processes import Process, children_of
from pipeline.lab.state import CONTAINERD_SOCKET, DOCKER_SOCKET, ETC, KUBECONFIG, LOGS, STATE, LabRecord
from pipeline.lab.tools.store import python_module

_TEMPLATES = Path(__file__).parent / "templates"


def start(owner: int, debian: Path) -> None:
    """`owner` is the one user who may use it. Expects the lab's programs on PATH."""
    began = time.monotonic()
    kernel.load()
    addresses = network.free_addresses(network.routes())
    node = addresses.node
    _lay_out(owner, node)
    cgroups.create(stopping.CONTROLLERS)
    with (LOGS / "init.log").open("ab") as log:
        # Not `with`: it outlives us.
        keeper = subprocess.Popen(
            [*stopping.UNSHARE, *python_module(stopping.INIT_MODULE), node],
            cwd="/",
            env={"PATH": os.environ["PATH"], patience.VARIABLE: str(patience.seconds())},
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    def wait_for(probe: Callable[[], object], what: str) -> None:
        patience.wait_for(lambda: keeper.poll() is not None or probe(), what, every=0.05)
        if keeper.returncode is not None:
            raise why_stopped()

    wait_for(lambda: children_of(keeper.pid), "the lab's namespaces")
    init = Process.of(children_of(keeper.pid)[0])
    record = LabRecord(init, secrets.token_hex(8), node, os.environ["PATH"])
    state.save(record)
    wait_for(lambda: network.apart(init.pid, keeper.pid), "the node's namespaces")
    network.connect(init.pid, addresses)
    assert keeper.stdin
    with keeper.stdin:
        keeper.stdin.write(b"go\n")

    wait_for(images.engine_answers, "the lab's Docker engine")
    for socket in (DOCKER_SOCKET, CONTAINERD_SOCKET):
        os.chown(socket, owner, -1)
    # Debian moved it with its merge of /usr.
    images.seed(next(path for path in (debian / "usr/bin/busybox", debian / "bin/busybox") if path.exists()))
    wait_for(lambda: api.node_ready(node), "the lab's node")
    # No pod can start without these two.
    default = "/api/v1/namespaces/default"
    wait_for(lambda: api.has(node, f"{default}/serviceaccounts/default"), "the default service account")
    wait_for(lambda: api.has(node, f"{default}/configmaps/kube-root-ca.crt"), "the cluster's certificate")
    state.save(dataclasses.replace(record, ready=True, seconds=round(time.monotonic() - began, 1)))


def why_stopped() -> RigError:
    before, _, last = (LOGS / "init.log").read_text(errors="replace").strip().rpartition("\n")
    why = last.rstrip(".") or "The lab stopped while starting"
    return RigError(f"{why} (its logs are in {LOGS}).", before)


def _lay_out(owner: int, node: str) -> None:
    STATE.mkdir(exist_ok=True)
    # This mode is what keeps other users from the token and the sockets.
    STATE.chmod(0o700)
    shutil.rmtree(LOGS, ignore_errors=True)
    for folder in (ETC, ETC / "cni", LOGS, STATE / "pki", STATE / "bin", STATE / "registry"):
        folder.mkdir()
    values = {
        "cgroup": cgroups.NAME,
        "context": state.CONTEXT,
        "node": node,
        "pause_image": state.PAUSE_IMAGE,
        "pods": network.PODS,
        "state": STATE,
        "token": secrets.token_hex(24),
    }
    for template in filter(Path.is_file, _TEMPLATES.rglob("*")):
        path = KUBECONFIG if template.name == KUBECONFIG.name else ETC / template.relative_to(_TEMPLATES)
        path.write_text(Template(template.read_text()).substitute(values))
    KUBECONFIG.chmod(0o600)
    for name in ("kubectl", "helm"):
        (STATE / "bin" / name).symlink_to(str(shutil.which(name)))
    for path in (KUBECONFIG, STATE, STATE / "registry"):
        os.chown(path, owner, 0)
