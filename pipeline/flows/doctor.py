"""What would stop a run, found without changing anything."""

import contextlib
import itertools
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from pipeline import process
from pipeline.checks.plan import SmokePlan
from pipeline.cluster import permissions
from pipeline.cluster.connection import Connection, connect
from pipeline.cluster.kube import ApiError
from pipeline.cluster.lock import leftovers
from pipeline.cluster.rollout import require_rollable
from pipeline.cluster.workloads import NotInstalled, Workload, find_all, has_ready_pod
from pipeline.errors import PipelineError, RigError
from pipeline.fission.function import cannot_show_reuse, find_function
from pipeline.flows.buildable import require_dockerfiles
from pipeline.image.engine import Engine
from pipeline.lab import control, patience
from pipeline.lab.tools.go import require_go
from pipeline.paths import resource
from pipeline.progress import Progress
from pipeline.settings.load import Settings
from pipeline.settings.target import Target
from pipeline.settings.token import read_token
from pipeline.source.checkout import open_checkout
from pipeline.text import count
from pipeline.trial.sources import Sources

DoctorStatus = Literal["ok", "note", "problem", "skipped"]

_REGISTRY_SECONDS = 30
# Labels and annotations that these controllers put on what they own.
_GITOPS = {"argocd.argoproj.io/": "Argo CD", "toolkit.fluxcd.io/": "Flux"}


@dataclass(frozen=True)
class DoctorItem:
    name: str
    status: DoctorStatus
    detail: str


@dataclass
class _Checklist:
    items: list[DoctorItem] = field(default_factory=list)

    def add(self, name: str, status: DoctorStatus, detail: str) -> None:
        self.items.append(DoctorItem(name, status, detail))

    @contextlib.contextmanager
    def checking(self, name: str, remedy: str = "") -> Iterator[Callable[[str], None]]:
        """Yields a function that marks the item ok. An error inside the block becomes this item's problem."""
        try:
            yield lambda detail: self.add(name, "ok", detail)
        except PipelineError as error:
            self.add(name, "problem", " ".join(f"{error} {remedy}".split()))


def examine(settings: Settings, rev: str, progress: Progress) -> list[DoctorItem]:
    checklist, target = _Checklist(), settings.target
    checklist.add(
        "settings", "ok", f"Target {target.name}" + (f"; {settings.file} is valid." if settings.file else ".")
    )
    _source(checklist, settings.src, rev, target, progress)
    _own_files(checklist, target)
    if target.lab and not _lab_runs(checklist):
        return checklist.items
    with contextlib.ExitStack() as stack:
        cluster, answers = None, False
        with checklist.checking("cluster") as ok:
            cluster = stack.enter_context(connect(target, progress))
            ok(f"Kubernetes {cluster.version['gitVersion']} at {cluster.server}.")
            answers = True
        if cluster and answers:
            _inside(checklist, cluster)
        else:
            checklist.add("permissions", "skipped", "The cluster is out of reach.")
        if cluster or not (target.ssh_docker or target.lab):
            _images(checklist, cluster.target if cluster else target)
        else:
            checklist.add("docker", "skipped", "It is reached the same way as the cluster.")
    return checklist.items


def _source(checklist: _Checklist, src: str, rev: str, target: Target, progress: Progress) -> None:
    if not shutil.which("git"):
        checklist.add("git", "problem", "It is not on PATH. Install it.")
        return
    with checklist.checking("git") as ok:
        ok(process.run(["git", "--version"], seconds=30).output + ".")
    with checklist.checking("checkout") as ok, open_checkout(src, progress) as checkout:
        commit = checkout.resolve(rev)
        checkout.require_fission(commit)
        ok(f"{checkout.name} at {commit[:9]}.")
        with checklist.checking("go") as go_ok:
            go_ok(require_go((checkout.read(commit, "go.mod") or b"").decode(errors="replace"), progress))
        with checklist.checking("dockerfile"):
            for note in require_dockerfiles(
                Sources(checkout, ()), checkout.tree(commit), target, fetcher=target.rolls_whole
            ):
                checklist.add("dockerfile", "note", note)


def _own_files(checklist: _Checklist, target: Target) -> None:
    with checklist.checking("token") as ok:
        if read_token(target.calls):
            ok("It can be read. Only a call shows whether it is accepted.")
    for name, command in (("prepare", target.prepare), ("cleanup", target.cleanup)):
        if command and not shutil.which(command[0]):
            checklist.add(name, "problem", f"{command[0]} cannot be run. Check its path and its mode.")


def _lab_runs(checklist: _Checklist) -> bool:
    with checklist.checking("lab") as ok:
        if control.running():
            ok("It is running.")
            return True
        if reason := control.lacking():
            raise RigError(
                f"{reason.splitlines()[0]} `lab.status` shows how to use another cluster, with --context."
            )
        patience.seconds()
        ok("It can run here, and the first run starts it.")
    checklist.add("cluster", "skipped", "The lab holds it, with Docker and the registry. lab.up starts them.")
    return False


def _inside(checklist: _Checklist, cluster: Connection) -> None:
    target = cluster.target
    pod_namespace = target.namespace
    with checklist.checking("fission") as ok:
        try:
            workloads = _workloads(cluster)
        except NotInstalled:
            if not target.is_disposable:
                raise
            ok("The first run installs it from the checkout.")
        else:
            executor = workloads["executor"]
            target = replace(target, namespace=executor.smoke_namespace(target))
            pod_namespace = executor.pod_namespace(target.namespace)
            for workload in workloads.values():
                _workload(checklist, cluster, workload)
            _namespace(checklist, target, executor)
            with checklist.checking("earlier runs"):
                if left := leftovers(cluster.kube, target.fission_namespace):
                    checklist.add("earlier runs", "note", left)
    for name in target.functions:
        with checklist.checking("function") as ok:
            function = find_function(cluster.kube, target.namespace, name, pod_namespace)
            if why := cannot_show_reuse(function, SmokePlan.invokes):
                raise RigError(f"{function.title} cannot show reuse: {why}.")
            ok(f"{function.title}, at {function.method} {function.route}.")
    with checklist.checking("permissions"):
        _permissions(checklist, cluster, pod_namespace)


def _workloads(cluster: Connection) -> dict[str, Workload]:
    """Without the right to list them, router and executor alone: the permissions say what is missing."""
    try:
        return find_all(cluster.kube, cluster.target)
    except ApiError:
        return find_all(cluster.kube, replace(cluster.target, roll=Target.roll, disposable=False))


def _workload(checklist: _Checklist, cluster: Connection, workload: Workload) -> None:
    with checklist.checking(workload.role) as ok:
        require_rollable(workload)
        if not has_ready_pod(cluster.kube, workload):
            raise RigError(f"{workload.name} has no ready pod. Read its events and its log.")
        ok(f"{workload.name} runs {workload.version.image} in {count(workload.replicas, 'pod')}.")
    metadata = workload.raw["metadata"]
    marks = " ".join([*metadata.get("labels", ()), *metadata.get("annotations", ())])
    for owner in (owner for mark, owner in _GITOPS.items() if mark in marks):
        checklist.add(
            workload.role, "note", f"{owner} owns it, and may undo a roll. Suspend that for the run."
        )


def _namespace(checklist: _Checklist, target: Target, executor: Workload) -> None:
    served = executor.served_namespaces
    if served and target.namespace not in served and not target.makes_up_namespace:
        detail = f"{target.namespace} is not among those that the executor starts with ({', '.join(served)})"
        checklist.add(
            "namespace", "note", f"{detail}, so only a Fission that adds namespaces later serves it."
        )


def _permissions(checklist: _Checklist, cluster: Connection, pod_namespace: str) -> None:
    needed = list(permissions.needed(cluster.target, pod_namespace))
    lacking = permissions.lacking(cluster.kube, needed)
    if not lacking:
        checklist.add("permissions", "ok", f"All {len(needed)} are granted.")
    for role, missing in itertools.groupby(lacking, lambda permission: permission.role):
        if role == permissions.OWN_FUNCTION and cluster.target.functions:
            checklist.add("permissions", "note", f"Without the role {role}, only the reuse check can run.")
        elif role in permissions.OPTIONAL:
            checklist.add("permissions", "note", f"Without the role {role}, {permissions.OPTIONAL[role]}.")
        else:
            where = "" if role == permissions.CLUSTER_ADMIN else f" of {resource('manifests/rbac.yaml')}"
            remedy = f"Bind the role {role}{where}."
            checklist.add("permissions", "problem", f"You may not: {'; '.join(map(str, missing))}. {remedy}")


def _images(checklist: _Checklist, target: Target) -> None:
    engine = None
    with checklist.checking("docker", "Start it, or name another with --docker-host.") as ok:
        engine = Engine(target.docker_host, _REGISTRY_SECONDS)
        ok(f"Docker {engine.version} at {target.ssh if target.ssh_docker else engine.host}.")
    if not target.repository:
        checklist.add(
            "registry", "problem", "There is no repository to push to. Set one, or pass --repository."
        )
    elif not engine:
        checklist.add("registry", "skipped", "It is reached through Docker.")
    if engine:
        with contextlib.closing(engine):
            for repository in dict.fromkeys(filter(None, (target.repository, target.release_repository))):
                with checklist.checking("registry", "Check the name, and log in with `docker login`.") as ok:
                    engine.digest_of(f"{repository}:doctor")
                    ok(f"{repository} answers. Only a push shows whether you may write there.")
