"""What the user is told and asked before a cluster is touched."""

import contextlib

from pipeline.cluster.connection import Connection
from pipeline.errors import UsageError
from pipeline.progress import Progress
from pipeline.text import count

FIRST_START = (
    "No target is named, so this runs in the lab: a Kubernetes, Docker engine and registry sealed off on this "
    "machine.\nIts first start downloads them and needs root. `lab.down` stops it."
)


def plan(cluster: Connection, what: str, restarts: int | str) -> str:
    """`restarts` may be a phrase, when the number is not known."""
    target = cluster.target
    lines = [f"Cluster: {target.name}, at {cluster.server}", f"Plan: {what}."]
    if restarts:
        times = count(restarts, "time") if isinstance(restarts, int) else restarts
        lines.append(
            f"{target.router} and {target.executor} in namespace {target.fission_namespace} restart {times}. "
            "Each restart can fail calls in flight and deletes the pods of every poolmgr function, in all "
            "namespaces, so each one's next call is a cold start."
        )
    return "\n".join(lines)


def may_wait(progress: Progress, wait_idle: bool, yes: bool, seconds: int) -> bool:
    if not wait_idle and not yes and progress.interactive:
        with contextlib.suppress(UsageError):
            progress.confirm(
                f"Which pods are released may decide the cause. That is a wait of up to {seconds} s."
            )
            return True
    return wait_idle
