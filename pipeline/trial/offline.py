"""A trial that deploys nothing. Only Go's tests and Helm's rendering can cover its files."""

from collections.abc import Iterator
from dataclasses import replace

from pipeline.checks.plan import SmokePlan
from pipeline.model import Trial
from pipeline.progress import Progress
from pipeline.report.store import ResultFolder
from pipeline.trial.building import TrialBuilder
from pipeline.trial.comparing import with_changes
from pipeline.trial.covering import coverage_of, tested_files
from pipeline.trial.go_tests import require_compiles, run_go_tests
from pipeline.trial.judging import judge
from pipeline.trial.recording import StageClock, record
from pipeline.trial.runner import announced
from pipeline.trial.values import Prepared, Subject
from pipeline.verdict.decision import RunRequest
from pipeline.verdict.ledger import Ledger
from pipeline.verdict.reach import bounded
from pipeline.verdict.rule import Terms
from pipeline.verdict.run import CheckRun


def trial_without_cluster(
    builder: TrialBuilder,
    subject: Subject,
    plan: SmokePlan,
    repeat: int,
    folder: ResultFolder,
    progress: Progress,
) -> Trial:
    change, found, demands = None, None, builder.scope.demands

    def perform(request: RunRequest) -> Iterator[tuple[str, CheckRun]]:
        assert change
        only = tested_files(change, plan)
        return ((check, run_go_tests(builder, change, progress, only=only)) for check in request.checks)

    with StageClock() as clock:
        with clock.stage("apply"):
            change = builder.sources.apply(subject)
        with clock.stage("build"):
            change = builder.with_outlook(change)
            if any(path.endswith(".go") for path in change.files):
                with progress.step(f"Compiling {subject.name}"):
                    require_compiles(builder.images.compiler(builder.program(change)), change)
            if demands.gate:
                builder.require_every_program_compiles(change)
        with clock.stage("smoke"):
            terms = Terms(has_control=True, repeat=repeat)
            found = judge(plan, plan.entries, Ledger(), perform, terms, starts=False)
    prepared = Prepared(subject, change=change)
    trial = record(folder, prepared, clock.timeline, found)
    if change and change.footprint:
        coverage = replace(coverage_of(prepared, clock.timeline, found), control_starts=True)
        if demands.gate and found and not found.checks:
            coverage = replace(coverage, nothing_new=True)
        effect = next((check.effect for check in trial.checks), None)
        trial = bounded(
            replace(trial, effect=effect, not_deployed=tuple(change.footprint.owners)), coverage, demands
        )
        if demands.gate and trial.verdict in ("pass", "untestable") and not clock.timeline.error:
            trial = with_changes(trial, change, builder)
    return announced(trial, clock.timeline, progress)
