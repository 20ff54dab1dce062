"""The gate: is anything worse on a branch than where it left its base?"""

import contextlib
import functools
from dataclasses import dataclass, replace
from typing import Any

from pipeline.checks.plan import SmokePlan
from pipeline.cluster.connection import Connection
from pipeline.cluster.lock import lock_cluster
from pipeline.errors import PipelineError, Untestable, UsageError
from pipeline.image.builder import ImageBuilder
from pipeline.model import Trial
from pipeline.patch.patches import accepted_in, make_patch
from pipeline.progress import Progress
from pipeline.report.journal import Journal
from pipeline.report.wording import short
from pipeline.settings.target import Target
from pipeline.source import history
from pipeline.source.components import CHART, CLI, CRDS, title
from pipeline.text import count
from pipeline.trial.ahead import ahead
from pipeline.trial.building import TrialBuilder
from pipeline.trial.covering import expected_uncovered
from pipeline.trial.offline import trial_without_cluster
from pipeline.trial.outlook import with_outlook
from pipeline.trial.runner import TrialRunner
from pipeline.trial.smoking import Rig
from pipeline.trial.sources import Sources, Submission
from pipeline.trial.stages import prepare
from pipeline.trial.values import CONTROL, Change, Scope, Subject
from pipeline.verdict.reach import Demands, is_accepted

TRAILER = "Accept-Untried"


@dataclass(frozen=True)
class Gate:
    work: Submission
    """Its commit is the merge base, and its one candidate all that `head` adds."""
    head: str
    target: Target
    smoke: SmokePlan
    repeat: int
    scope: Scope
    change: Change | None
    """None when there is no candidate, or when a `problem` will end its trial before any build."""
    problem: str = ""

    @property
    def needs_cluster(self) -> bool:
        if not (self.change and (footprint := self.change.footprint)):
            return False
        outlook = self.change.outlook
        builds_alike = footprint.owners.keys() <= {*outlook.inert, *outlook.dockerfiles.alike}
        return CHART in footprint.parts or bool(footprint.optional or (footprint.parts and not builds_alike))

    @property
    def plan(self) -> SmokePlan:
        footprint = self.change.footprint if self.change else None
        plan = self.smoke.for_changes([footprint] if footprint else [])
        return (
            plan if self.needs_cluster else plan.only([one.name for one in plan.entries if one.reads_source])
        )

    @functools.cached_property
    def uncovered(self) -> list[str]:
        return expected_uncovered(self.change, self.work.sources, self.target) if self.change else []

    @property
    def untried(self) -> list[str]:
        return [path for path in self.uncovered if not is_accepted(path, self.scope.demands.accepted)]

    def choices(self) -> dict[str, Any]:
        return {"head": self.head, "repeat": self.repeat, "accepted": [*self.scope.demands.accepted]}

    def steps(self) -> list[str]:
        if self.problem:
            return [f"report that {short(self.head)} is stopped: {self.problem.rstrip('.')}"]
        steps = []
        if self.change and self.change.footprint and self.needs_cluster:
            parts = (self.change.footprint.parts | self.change.footprint.optional) - {CLI}
            reached = ", ".join(sorted(map(title, parts))) or "nothing else"
            cli = ", and run its CLI in a pod" if CLI in self.change.footprint.parts else ""
            steps.append(
                f"build {short(self.work.commit)}, the merge base, and install it on {self.target.name}"
            )
            steps.append(f"build {short(self.head)}, and deploy what it reaches ({reached}){cli}")
        elif self.change and any(path.endswith(".go") for path in self.change.files):
            steps.append("compile the changed packages")
        if rendered := self.change and self.change.outlook.chart.rendered:
            steps.append(f"render, with the values that they depend on: {', '.join(rendered)}")
        if self.plan.checks:
            steps.append(f"check {', '.join(self.plan.checks)}, and compare any failure with the base")
        if self.needs_cluster:
            steps.append("give both the same variations, and compare what they do")
        if (
            self.needs_cluster
            and self.change
            and self.change.footprint
            and self.change.footprint.parts & {CHART, CRDS}
        ):
            steps.append("upgrade the base to it, while calls go on")
        if self.untried:
            steps.append(f"give no pass, as nothing tries {count(len(self.untried), 'changed file')}")
        elif self.uncovered:
            steps.append(f"accept untried: {', '.join(self.uncovered)}")
        return steps or ["report that there is nothing to try"]


def plan_gate(
    sources: Sources,
    base: str,
    head: str,
    target: Target,
    smoke: SmokePlan,
    repeat: int,
    meant: tuple[str, ...] = (),
) -> Gate:
    checkout = sources.checkout
    if not target.is_disposable:
        raise UsageError(
            f"A gate deploys all of a branch, which {target.name} does not allow. Use the lab, or a disposable target."
        )
    tip = checkout.resolve(head)
    if not (fork := history.merge_base(checkout, checkout.resolve(base), tip)):
        advice = "Run `git fetch --unshallow` there" if checkout.store.shallow else "Check --base and --head"
        raise UsageError(f"{base} and {head} share no history in {checkout.name}. {advice}.")
    checkout.require_fission(fork)
    if head == "HEAD" and checkout.uncommitted():
        sources.progress.warn(f"{checkout.name} has uncommitted work, which is left out.")
    text, name = checkout.patch_between(fork, tip), short(tip) if tip.startswith(head) else head
    accepts = (*meant, *accepted_in(checkout.messages(fork, tip)))
    work = Submission(
        sources, base, fork, (replace(make_patch(name, text), base=fork, accepts=accepts),) if text else ()
    )
    smoke = replace(smoke, only_compares=True)
    scope = replace(
        Scope.of(target),
        lines=True,
        tests=lambda one: smoke.for_changes([one]).reads_source,
        runs_cli=lambda one: smoke.for_changes([one]).runs_cli,
        demands=Demands(gate=True, accepted=history.trailers(checkout, fork, tip, TRAILER)),
    )
    try:
        tree, renderer = sources.base(fork).tree, sources.renderer(target)
        renderer.require_sound_values(tree)
        change = with_outlook(sources.apply(work.subjects[0]), tree, renderer, scope) if text else None
    except Untestable as error:
        return Gate(work, tip, target, smoke, repeat, scope, None, str(error))
    return Gate(work, tip, target, smoke, repeat, scope, change)


def gate(job: Gate, cluster: Connection, images: ImageBuilder, journal: Journal, progress: Progress) -> None:
    assert job.change and job.change.footprint
    builder, (subject,) = TrialBuilder(job.work.sources, images, cluster.target, job.scope), job.work.subjects
    subjects = [Subject(CONTROL, job.work.commit), subject]
    with (
        ahead(functools.partial(prepare, builder), subjects, lead=True) as built,
        lock_cluster(cluster, progress) as lock,
    ):
        rig = Rig(lock, images, job.smoke, progress, builder, touched=job.change.files)
        # Now, or it would wait behind the branch's compile. The first trial reports its failure.
        with contextlib.suppress(PipelineError):
            _ = rig.runtime
        runner = TrialRunner(rig, journal.run, repeat=job.repeat)
        journal.update(control=(control := runner.control(next(built), [job.change.footprint], roll=True)))
        prepared = next(built)
        if control.verdict == "untestable":
            journal.note(
                "The base does not build or start, so the branch was judged by its own checks alone."
            )
            trial = runner.whole(prepare(builder, Subject(subject.name, job.head)), job.change)
        else:
            trial = runner.candidate(prepared)
        _conclude(trial, journal)


def gate_without_cluster(job: Gate, images: ImageBuilder, journal: Journal, progress: Progress) -> None:
    if not job.work.candidates:
        reason = f"It adds nothing to {job.work.rev}, so there is nothing to try."
        journal.add_trial(Trial(short(job.head), job.work.commit, "pass", "apply", reason))
        return
    builder = TrialBuilder(job.work.sources, images, job.target, job.scope)
    (subject,) = job.work.subjects
    _conclude(trial_without_cluster(builder, subject, job.plan, job.repeat, journal.run, progress), journal)


def _conclude(trial: Trial, journal: Journal) -> None:
    journal.add_trial(trial)
    if trial.verdict == "untestable" and (
        files := [one for one in trial.uncovered if one not in trial.accepted]
    ):
        lines = "".join(f"\n  {TRAILER}: {path}" for path in files[:10])
        tests = (
            "Go code is tried by tests of its package. " if any(one.endswith(".go") for one in files) else ""
        )
        journal.note(f"{tests}If you have checked these files yourself, say so in a commit's message:{lines}")
