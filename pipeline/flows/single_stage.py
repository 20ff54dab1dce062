"""The tasks that stop short of a smoke. Their `pass` means that the stage worked."""

import functools
from dataclasses import replace

from pipeline.cluster.connection import Connection
from pipeline.cluster.install import ensure_namespace, has_fission
from pipeline.cluster.lock import ClusterLock, lock_cluster
from pipeline.cluster.workloads import has_ready_pod
from pipeline.errors import Untestable, UsageError
from pipeline.progress import Progress
from pipeline.report.journal import Journal
from pipeline.smoke.smoke import Outcome
from pipeline.text import count
from pipeline.trial.building import Builder, ahead
from pipeline.trial.deploying import Deployer
from pipeline.trial.recording import StageClock, record
from pipeline.trial.sources import Submission
from pipeline.trial.stages import prepare
from pipeline.trial.values import Artifacts, Prepared, Subject


def apply(work: Submission, journal: Journal, progress: Progress) -> None:
    for subject in work.subjects:
        change = None
        with StageClock() as clock, clock.stage("apply"):
            change = work.sources.apply(subject)
        reason = f"Applies, and changes {count(len(change.files), 'file')}." if change else ""
        _add(Prepared(subject, clock.timeline, change), reason, journal, progress)


def build(work: Submission, builder: Builder, journal: Journal, progress: Progress) -> None:
    with ahead(functools.partial(prepare, builder), work.subjects) as built:
        for prepared in built:
            _add(prepared, "Built and pushed.", journal, progress)


def roll(image: str, lock: ClusterLock, journal: Journal, progress: Progress) -> None:
    prepared = Prepared(Subject("image", None), artifacts=Artifacts(image))
    with StageClock() as clock, clock.stage("roll"):
        Deployer(lock, None, progress).roll(prepared)
        lock.keep()
    _add(
        replace(prepared, timeline=clock.timeline),
        "Router and executor run it, until `restore`.",
        journal,
        progress,
    )


def require_installable(cluster: Connection) -> None:
    if not cluster.target.is_disposable and has_fission(cluster.kube):
        raise UsageError(f"{cluster.target.name} has Fission already, and `install` never replaces one.")


def install(commit: str, builder: Builder, cluster: Connection, progress: Progress) -> None:
    ensure_namespace(cluster.kube, cluster.target.fission_namespace)
    with lock_cluster(cluster, progress) as lock:
        Deployer(lock, builder, progress).install(commit)
        if not all(has_ready_pod(lock.kube, workload) for workload in lock.workloads().values()):
            raise Untestable("Fission is installed, but its router or executor does not start.")


def _add(prepared: Prepared, success: str, journal: Journal, progress: Progress) -> None:
    timeline = prepared.timeline
    progress.detail(
        f"{prepared.subject.name}: {timeline.stage}", timeline.error.detail if timeline.error else ""
    )
    journal.add_trial(record(journal.run, prepared, timeline, Outcome("pass", success)))
