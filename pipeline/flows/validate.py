"""The main job: a control, then one trial for each candidate."""

import contextlib
import functools
import re
from dataclasses import dataclass, replace
from typing import Any

from pipeline.checks.plan import SmokePlan
from pipeline.cluster.connection import Connection
from pipeline.cluster.lock import lock_cluster
from pipeline.errors import PipelineError, Untestable, UsageError
from pipeline.flows import release
from pipeline.flows.consent import deployed_phrase
from pipeline.flows.keep_failed import keep_failed
from pipeline.flows.outcome import advice
from pipeline.flows.shards import Shard
from pipeline.image.builder import ImageBuilder
from pipeline.progress import Progress
from pipeline.report.journal import Journal
from pipeline.settings.target import Target
from pipeline.text import count
from pipeline.trial.ahead import ahead
from pipeline.trial.building import TrialBuilder
from pipeline.trial.offline import trial_without_cluster
from pipeline.trial.runner import TrialRunner
from pipeline.trial.smoking import Rig
from pipeline.trial.sources import Submission
from pipeline.trial.stages import prepare
from pipeline.trial.values import CONTROL, Change, Prepared, Scope, Subject
from pipeline.verdict.reach import Demands

_KEEP_FAILED = "deploy the first candidate that fails again, and leave it running until `restore`"


@dataclass(frozen=True)
class Validation:
    work: Submission
    target: Target
    smoke: SmokePlan
    control: bool
    roll_control: bool
    keep: bool
    tag: str | None
    lines: bool | None
    strict: bool
    repeat: int
    shard: Shard | None = None
    keep_failed: bool = False
    watch: bool = False
    partial: bool = False
    meant: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.watch:
            self._require_watchable()
        if self.keep and len(self.work.candidates) != 1:
            raise UsageError(f"--keep takes one candidate, not {len(self.work.candidates)}.")
        if self.tag is not None and not self.keep:
            raise UsageError("--tag names the image that --keep leaves deployed. Pass --keep too.")
        if self.tag is not None and not re.fullmatch(r"\w[\w.-]{0,127}", self.tag, re.ASCII):
            raise UsageError(
                f"--tag takes up to 128 letters, digits, dots, dashes and underscores, not {self.tag!r}."
            )
        if self.keep and self.lines:
            raise UsageError(
                "--lines instruments the image, and one that --keep leaves deployed must not be. Drop one."
            )
        if self.keep_failed and not self.needs_cluster:
            raise UsageError("--keep-failed has nothing to keep, as go-test deploys nothing. Drop one.")
        if self.meant and not self.compares:
            raise UsageError(
                "--accept is for a run that compares behaviour, which takes a control and --check auto."
            )
        if self.partial and self.strict:
            raise UsageError("--partial and --strict contradict each other. Drop one.")
        if self.roll_control and not self.control:
            raise UsageError("--roll-control and --no-control contradict each other. Drop one.")

    def _require_watchable(self) -> None:
        others = {"--keep": self.keep, "--keep-failed": self.keep_failed, "--shard": self.shard}
        if flag := next((flag for flag, given in others.items() if given), None):
            raise UsageError(f"--watch and {flag} do not go together. Drop one.")
        if not self.target.is_disposable:
            raise UsageError(
                f"--watch would restart the Fission of {self.target.name} at every save. "
                "Use the lab, or a disposable target."
            )
        if not self.needs_cluster:
            raise UsageError("--watch is for checks that run on a cluster. Add one beside go-test.")

    @property
    def builds_control(self) -> bool:
        """Otherwise the control is the image that is deployed, smoked as it runs."""
        return self.roll_control or self.target.is_disposable

    @property
    def compares(self) -> bool:
        return self.control and self.smoke.compares_behaviour

    @property
    def needs_cluster(self) -> bool:
        return self.keep or self.smoke.needs_cluster

    @property
    def scope(self) -> Scope:
        lines = (self.target.is_disposable and not self.keep) if self.lines is None else self.lines
        scope = Scope.of(self.target, release=bool(self.tag))
        return replace(
            scope,
            lines=lines,
            demands=Demands(self.partial, self.strict, lines, meant=self.meant),
            tests=lambda one: self.smoke.for_changes([one]).reads_source,
            runs_cli=lambda one: self.smoke.for_changes([one]).runs_cli,
        )

    @property
    def subjects(self) -> list[Subject]:
        """All that is built and rolled."""
        control = [Subject(CONTROL, self.work.commit)] if self.control and self.builds_control else []
        return control + ([Subject("worktree", self.work.commit)] if self.watch else self.work.subjects)

    def choices(self) -> dict[str, Any]:
        chosen = {
            "lines": self.scope.lines,
            "strict": self.strict,
            "partial": self.partial,
            "repeat": self.repeat,
            "compare": self.compares,
            "accept": [*self.meant],
        }
        shard = {"shard": self.shard.model_dump(mode="json")} if self.shard else {}
        return {
            **shard,
            "control": self.control,
            "roll_control": self.builds_control,
            "keep": self.keep,
            "keep_failed": self.keep_failed,
            **chosen,
        }

    def consent(self) -> tuple[str, int | str]:
        """What is done, and how often the workloads restart."""
        if self.watch:
            return f"try the worktree after each save; {self.smoke.described(self.target)}", "at each save"
        rolls = len(self.subjects)
        what = f"try {count(len(self.work.candidates), 'patch')}; {self.smoke.described(self.target)}"
        usual = (
            f"{count(rolls, 'time')}, and once more unless it passes"
            if self.keep
            else count(rolls + 1, "time")
        )
        if self.control and self.repeat > 1:
            what += f"; a check that shows a difference runs at least {self.repeat} times on each side"
        if self.compares:
            what += "; both sides get the same variations, with objects of their own"
            usual += "; twice more for each round of comparing behaviour"
        if self.keep_failed:
            what += f"; {_KEEP_FAILED}"
            usual += "; once more for a failure that is kept"
        return what, f"{usual}; twice more each time that a candidate's failure is compared with the control"

    def steps(self) -> list[str]:
        if not self.needs_cluster:
            return [f"run the Go tests of {one.name}, with it and without it" for one in self.work.subjects]
        target = self.target
        base = " + ".join([self.work.commit[:9], *(patch.name for patch in self.work.sources.base_patches)])
        repository = target.repository or "the lab's registry"
        steps = ["start the lab and install the checkout's chart, where needed"] if target.lab else []
        if target.is_disposable and not target.lab:
            steps.append(f"replace the Fission of {target.name} with the checkout's, where they differ")
        if self.control and not self.builds_control:
            steps.append(f"smoke what is deployed on {target.name}, as the control")
        for subject in self.subjects:
            what = (
                f"{base} + {subject.name}"
                if subject.name != CONTROL or subject.patch
                else f"the control, {base}"
            )
            steps.append(f"build {what}; push it to {repository}; roll it on {target.name}; smoke it")
        counting = ", and count the changed lines that run" if self.scope.lines else ""
        steps += [
            f"deploy {deployed_phrase(target)}{counting}",
            f"in each smoke, {self.smoke.described(target)}",
        ]
        if self.compares:
            steps.append(
                "give the control and each candidate that passes the same variations, and compare what they do"
            )
        if self.watch:
            steps.append("try the worktree again after each save, until Ctrl-C")
        steps.append(
            "keep the candidate if it passes, or else restore" if self.keep else "restore the images"
        )
        return [*steps, f"but {_KEEP_FAILED}"] if self.keep_failed else steps


def validate(
    job: Validation, cluster: Connection, builder: TrialBuilder, journal: Journal, progress: Progress
) -> None:
    with (
        ahead(
            functools.partial(prepare, builder), job.subjects, lead=job.control and job.builds_control
        ) as built,
        lock_cluster(cluster, progress) as lock,
    ):
        changes = _changes(job, builder)
        footprints = [change.footprint for change in changes if change.footprint]
        touched = tuple(file for change in changes for file in change.files)
        rig = Rig(lock, builder.images, job.smoke, progress, builder, job.builds_control, touched)
        if job.target.is_disposable and job.smoke.needs_own_function(job.target):
            # Now, or it would wait behind a candidate's compile. The first trial reports its failure.
            with contextlib.suppress(PipelineError):
                _ = rig.runtime
        runner = TrialRunner(rig, journal.run, repeat=job.repeat)
        if job.control and job.builds_control:
            journal.update(control=runner.control(next(built), footprints, roll=True))
        elif job.control:
            deployed = _deployed(job.work.commit, builder, lock.workloads()["executor"].version.image)
            # With the commit's source, so that it runs the steps that the candidates run.
            source = None
            with contextlib.suppress(Untestable):
                source = job.work.sources.apply(Subject(CONTROL, job.work.commit))
            journal.update(control=runner.control(Prepared(deployed, change=source), footprints, roll=False))
        for prepared in built:
            journal.add_trial(trial := runner.candidate(prepared))
            if job.keep and trial.verdict == "pass":
                runner.redeploy(prepared)
                release.keep(lock, builder, prepared, job.tag, journal)
            elif job.keep:
                journal.note(f"{trial.name} did not pass, so it was not kept.")
            runner.done_with(prepared)
        journal.note(*advice(journal.result, control_rolled=job.builds_control))
        if job.keep_failed:
            keep_failed(rig, runner, builder, job.work.subjects, journal)


def _deployed(commit: str, builder: TrialBuilder, image: str) -> Subject:
    with contextlib.suppress(PipelineError):
        if image == builder.images.known_image(builder.base(commit), builder.sources.labels(commit, None)):
            return Subject(CONTROL, commit)
    warning = (
        f"The deployed image is not known to come from {commit[:7]}, so it may differ from the candidates "
        "in more than the patch. --roll-control builds the control from that commit."
    )
    return Subject(CONTROL, None, warnings=(warning,))


def _changes(job: Validation, builder: TrialBuilder) -> list[Change]:
    """The candidates that apply, where the control's checks depend on them."""
    changes = []
    for subject in job.work.subjects if job.control and (job.smoke.reads_source or job.smoke.auto) else ():
        with contextlib.suppress(PipelineError):
            changes.append(builder.apply(subject))
    return changes


def validate_by_tests(job: Validation, images: ImageBuilder, journal: Journal, progress: Progress) -> None:
    """With go-test as the only check, nothing is deployed. The check itself compares with the control."""
    demands = replace(job.scope.demands, counts_lines=False)
    builder = TrialBuilder(job.work.sources, images, job.target, Scope(demands=demands))
    for subject in job.work.subjects:
        trial = trial_without_cluster(builder, subject, job.smoke, job.repeat, journal.run, progress)
        journal.add_trial(trial if job.control else replace(trial, effect=None))
