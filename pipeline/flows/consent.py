"""What the user is told and asked before a cluster is touched."""

import contextlib

from pipeline.cluster.connection import Connection
from pipeline.cluster.storage import loses_archives
from pipeline.cluster.workloads import find_all
from pipeline.errors import UsageError
from pipeline.progress import Progress
from pipeline.settings.target import Target
from pipeline.text import count

FIRST_START = (
    "No target is named, so this runs in the lab: a Kubernetes, Docker engine and registry sealed off on this "
    "machine.\nIts first start downloads them and needs root. `lab.down` stops it."
)


def deployed_phrase(target: Target) -> str:
    if target.is_disposable:
        return "all that a candidate changes: workloads, fetcher, builder, chart and CRDs"
    return (
        "each image to every workload, with its fetcher"
        if target.roll == "all"
        else "each image to router and executor"
    )


def plan(cluster: Connection, what: str, restarts: int | str, *, installs: bool) -> str:
    """`restarts` may be a phrase, when the number is not known."""
    target = cluster.target
    lines = [f"Cluster: {target.name}, at {cluster.server}", f"Plan: {what}."]
    if installs and target.is_disposable:
        lines.append(
            "This target is disposable. Its Fission is uninstalled and installed anew whenever a chart or a CRD "
            "differs, and the one that it has now is not put back. Your own Fission objects and their archives are "
            "saved, and brought back."
        )
    if restarts:
        times = count(restarts, "time") if isinstance(restarts, int) else restarts
        names = [target.router, target.executor]
        if target.roll == "all" and not target.is_disposable:
            names = [
                workload.name
                for workload in find_all(cluster.kube, target).values()
                if not loses_archives(workload)
            ]
        lines.append(
            f"{', '.join(names[:-1])} and {names[-1]} in namespace {target.fission_namespace} restart {times}. "
            "Each restart can fail calls in flight and deletes the pods of every poolmgr function, in all "
            "namespaces, so each one's next call is a cold start. A build that crashes can be an outage "
            "until the restore."
        )
        if target.roll == "all" and installs:
            lines.append("Every function pod that starts meanwhile gets the candidate's fetcher.")
    return "\n".join(lines)


def may_wait(progress: Progress, wait_idle: bool, yes: bool, seconds: int) -> bool:
    if not wait_idle and not yes and progress.interactive:
        with contextlib.suppress(UsageError):
            progress.confirm(
                f"Which pods are released may decide the cause. That is a wait of up to {seconds} s."
            )
            return True
    return wait_idle
