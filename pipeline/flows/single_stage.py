"""The tasks that stop short of a smoke. Their `pass` means that the stage worked."""

import functools
from dataclasses import replace

from pipeline.cluster.connection import Connection
from pipeline.cluster.install import ensure_namespace, has_fission
from pipeline.cluster.lock import ClusterLock, lock_cluster
from pipeline.cluster.workloads import CORE, Version, has_ready_pod
from pipeline.errors import Untestable, UsageError
from pipeline.progress import Progress
from pipeline.report.journal import Journal
from pipeline.source.components import BUNDLE, title
from pipeline.text import count
from pipeline.trial.ahead import ahead
from pipeline.trial.building import TrialBuilder
from pipeline.trial.deploying import Deployer
from pipeline.trial.recording import StageClock, record
from pipeline.trial.sources import Submission
from pipeline.trial.stages import prepare
from pipeline.trial.values import Artifacts, Change, Prepared, Subject
from pipeline.verdict.wording import Conclusion


def apply(work: Submission, journal: Journal, progress: Progress) -> None:
    for subject in work.subjects:
        change = None
        with StageClock() as clock, clock.stage("apply"):
            change = work.sources.apply(subject)
        _add(
            Prepared(subject, clock.timeline, change and _with_caveat(change)),
            _applies(change),
            journal,
            progress,
        )


def _applies(change: Change | None) -> str:
    if not change or not change.footprint:
        return ""
    reached = ", ".join(sorted(map(title, change.footprint.parts))) or "nothing that is deployed"
    return f"Applies, and changes {count(len(change.files), 'file')}. It reaches {reached}."


def _with_caveat(change: Change) -> Change:
    """`apply` knows no target, so it says what a live cluster would leave out."""
    owners = set[str]().union(*change.footprint.owners.values()) if change.footprint else set()
    beyond = sorted(name for name in map(title, owners - {BUNDLE}) if name not in CORE)
    caveat = f"By default, a live cluster gets only router and executor, and not its change to {', '.join(beyond)}."
    return replace(change, warnings=(*change.warnings, caveat)) if beyond else change


def build(work: Submission, builder: TrialBuilder, journal: Journal, progress: Progress) -> None:
    with ahead(functools.partial(prepare, builder), work.subjects) as built:
        for prepared in built:
            _add(prepared, "Built and pushed.", journal, progress)


def roll(image: str, lock: ClusterLock, journal: Journal, progress: Progress) -> None:
    prepared = Prepared(Subject("image", None), artifacts=Artifacts({BUNDLE: image}))
    with StageClock() as clock, clock.stage("roll"), progress.step("Rolling"):
        components = lock.workloads() if lock.target.roll == "all" else CORE
        lock.roll(dict.fromkeys(components, Version(image)), components)
        lock.keep()
    who = "Every workload runs" if lock.target.roll == "all" else "Router and executor run"
    _add(replace(prepared, timeline=clock.timeline), f"{who} it, until `restore`.", journal, progress)


def require_installable(cluster: Connection) -> None:
    if not cluster.target.is_disposable and has_fission(cluster.kube):
        raise UsageError(f"{cluster.target.name} has Fission already, and `install` never replaces one.")


def install(commit: str, builder: TrialBuilder, cluster: Connection, progress: Progress) -> None:
    ensure_namespace(cluster.kube, cluster.target.fission_namespace)
    with lock_cluster(cluster, progress) as lock:
        Deployer(lock, builder, progress).install(commit)
        if down := [role for role, one in lock.workloads().items() if not has_ready_pod(lock.kube, one)]:
            raise Untestable(f"Fission is installed, but its {' and '.join(down)} does not start.")


def _add(prepared: Prepared, success: str, journal: Journal, progress: Progress) -> None:
    timeline = prepared.timeline
    progress.detail(
        f"{prepared.subject.name}: {timeline.stage}", timeline.error.detail if timeline.error else ""
    )
    journal.add_trial(record(journal.run, prepared, timeline, Conclusion("pass", success)))
