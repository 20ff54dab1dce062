"""Asking before a cluster is touched."""

import contextlib
from collections.abc import Iterator

from pipeline.cli.call import Call
from pipeline.flows.reach import Reach, reach
from pipeline.lab import control
from pipeline.target import Target
from pipeline.text import count

_FIRST_START = (
    "No target is named, so this runs in the lab: a Kubernetes, Docker engine and registry sealed off on this "
    "machine.\nIts first start downloads them and needs root. `lab.down` stops it."
)


@contextlib.contextmanager
def open_cluster(call: Call, target: Target) -> Iterator[Reach]:
    if target.lab and call.terminal.interactive and not (call.switch("yes") or control.ever_started()):
        call.terminal.confirm(_FIRST_START)
    with reach(target, call.terminal) as cluster:
        yield cluster


def ask(call: Call, cluster: Reach, what: str, restarts: int | str = 0) -> None:
    """Outside the lab. `restarts` of router and executor may be a phrase, when the number is not known."""
    if cluster.target.lab:
        return
    target = cluster.target
    lines = [f"Cluster: {target.name}, at {cluster.server}", f"Plan: {what}."]
    if restarts:
        times = count(restarts, "time") if isinstance(restarts, int) else restarts
        lines.append(
            f"{target.router} and {target.executor} in namespace {target.fission_namespace} restart {times}. "
            "Each restart can fail calls in flight and deletes the pods of every poolmgr function, in all "
            "namespaces, so each one's next call is a cold start."
        )
    if call.switch("yes"):
        call.terminal.note("\n".join(lines))
    else:
        call.terminal.confirm("\n".join(lines))
