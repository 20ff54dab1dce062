"""Does an upgrade from one commit to another keep everything working, and what does it lose on the way?"""

from dataclasses import dataclass, replace
from typing import Any

from pipeline.checks.plan import SmokePlan
from pipeline.cluster.connection import Connection
from pipeline.cluster.lock import lock_cluster
from pipeline.errors import UsageError
from pipeline.image.builder import ImageBuilder
from pipeline.progress import Progress
from pipeline.report.journal import Journal
from pipeline.settings.target import Target
from pipeline.trial.building import TrialBuilder
from pipeline.trial.recording import StageClock, record
from pipeline.trial.runner import announced
from pipeline.trial.smoking import Rig
from pipeline.trial.sources import Submission
from pipeline.trial.stages import prepare
from pipeline.trial.upgrading import Upgrader
from pipeline.trial.values import Scope, Subject
from pipeline.verdict.wording import Conclusion


@dataclass(frozen=True)
class UpgradeJob:
    old: Submission
    new: Submission
    """Each of its candidates is upgraded to in turn."""
    target: Target
    smoke: SmokePlan
    repeat: int

    def __post_init__(self) -> None:
        if not self.target.is_disposable:
            raise UsageError(
                f"An upgrade is rehearsed on a Fission of its own, which {self.target.name} does not allow. "
                "Use the lab, or a disposable target."
            )

    @property
    def subjects(self) -> list[Subject]:
        return [one if one.patch else replace(one, name=self.new.rev) for one in self.new.subjects]

    def choices(self) -> dict[str, Any]:
        return {"from": self.old.rev, "from_commit": self.old.commit, "repeat": self.repeat}

    def steps(self) -> list[str]:
        specs = f", and a copy of the specs in {self.smoke.specs.name}," if self.smoke.specs else ""
        return [
            f"build {self.old.rev} ({self.old.commit[:9]}), and install it on {self.target.name}",
            f"put functions and triggers{specs} in place, and keep calling them",
            *(
                f"build {one.name}, replace the CRDs, upgrade the chart, and roll back"
                for one in self.subjects
            ),
            f"if much is lost, upgrade {self.old.rev} to itself, and compare",
            f"install {self.old.rev} with the usual values",
        ]


def upgrade(
    job: UpgradeJob, cluster: Connection, images: ImageBuilder, journal: Journal, progress: Progress
) -> None:
    builder = TrialBuilder(job.new.sources, images, cluster.target, Scope.of(job.target))
    old = prepare(builder, Subject(job.old.rev, job.old.commit))
    if error := old.timeline.error:
        raise type(error)(f"{job.old.rev} cannot be built. {error}", error.detail)
    with lock_cluster(cluster, progress) as lock:
        upgrader = Upgrader(Rig(lock, images, job.smoke, progress, builder), old, job.repeat, rolls_back=True)
        for subject in job.subjects:
            new, found = prepare(builder, subject), None
            with StageClock(new.timeline) as clock:
                if not new.timeline.error:
                    with clock.stage("smoke"):
                        found = _as_answer(upgrader.judge(new), job.old.rev)
            trial = record(journal.run, new, clock.timeline, found)
            trial = replace(trial, upgrade=found.runs[0].saw.upgrade if found else None, not_deployed=())
            journal.add_trial(announced(trial, clock.timeline, progress))


def _as_answer(found: Conclusion, old: str) -> Conclusion:
    """What worked and no longer does is a failure, also where any upgrade of the old version breaks it."""
    (row,) = found.checks
    if row.counts:
        return replace(found, effect=None)
    reason = f"{row.reason} That also happens when {old} is upgraded to itself."
    checks = (replace(row, counts=True, reason=reason),)
    return replace(found, verdict="fail", effect=None, reason=reason, checks=checks, warnings=())
