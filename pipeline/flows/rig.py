"""The cluster's half of a trial: roll and smoke, on a cluster that we hold."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.cluster.hold import Hold, hold
from pipeline.cluster.install import ensure_namespace
from pipeline.diagnosis.explain import explain
from pipeline.errors import RigError
from pipeline.flows.building import Builder
from pipeline.flows.draft import Draft, Subject
from pipeline.flows.installing import Installation
from pipeline.flows.reach import Reach
from pipeline.flows.trial import examine, prepare
from pipeline.image.gobuild import run_tests
from pipeline.image.maker import Maker, smoke_runtime
from pipeline.model import Trial, worst
from pipeline.process import Finished
from pipeline.progress import Progress
from pipeline.report.store import Run
from pipeline.report.wording import short
from pipeline.smoke.head_start import HeadStart, can_start_early
from pipeline.smoke.own import Runtime
from pipeline.smoke.plan import SmokePlan
from pipeline.smoke.site import Site
from pipeline.smoke.smoke import open_site, run_checks

# What go-test runs for a bare commit: the packages that decide reuse.
_REUSE_CODE = ("pkg/executor/executortype/poolmgr/gpm.go", "pkg/executor/fscache/poolcache.go")


@contextlib.contextmanager
def holding(cluster: Reach, progress: Progress, *, forget_kept: bool = False) -> Iterator[Hold]:
    """Whatever happens inside, the cluster is put back."""
    if cluster.target.lab:
        ensure_namespace(cluster.kube, cluster.target.fission_namespace)
    with hold(cluster.kube, cluster.kubeconfig, cluster.target, progress, forget_kept=forget_kept) as held:
        yield held


@dataclass
class Rig:
    held: Hold
    maker: Maker
    plan: SmokePlan
    run: Run
    progress: Progress
    builder: Builder | None = None
    """None when no source takes part."""
    touched: tuple[str, ...] = ()
    """The candidates' files, so that the control runs the same Go tests."""
    _rolled: str | None = None
    _head_start: HeadStart | None = None

    def trial_of(self, commit: str) -> Trial:
        """A bare commit. When it is the one deployed, only the smoke is repeated."""
        assert self.builder
        draft = prepare(self.builder, Subject(short(commit), commit))
        return self.finish(draft, roll=not draft.image or draft.image != self._rolled)

    def finish(self, draft: Draft, *, roll: bool = True) -> Trial:
        examine(self, draft, roll=roll)
        self._head_start = None
        if draft.verdict not in ("pass", "fail") or any(check.symptom == "crash" for check in draft.checks):
            self._rolled = None
        for stage in ("apply", "build", "image", "roll"):
            self.progress.detail(f"{draft.subject.name}: {stage}", draft.logs.get(stage, ""))
        self.progress.note(f"{draft.subject.name}: {draft.verdict}. {draft.reason}")
        return draft.record(self.run)

    def roll(self, draft: Draft) -> None:
        assert draft.image
        self._rolled = None
        if self.held.target.lab and self.builder and draft.subject.commit:
            installation = Installation(self.builder, self.held, draft.subject.commit, self.progress)
            if not installation.is_current():
                installation.install(draft.image)
        self.held.sweep()
        self._head_start = (
            HeadStart(self.held, self.runtime) if can_start_early(self.held.target, self.plan) else None
        )
        with self.progress.step(f"Rolling {draft.subject.name}"):
            self.held.roll(draft.image, self._head_start.offer if self._head_start else None)
        self._rolled = draft.image

    def smoke(self, draft: Draft) -> None:
        router, executor = (workload.version.image for workload in self.held.workloads())
        draft.image = draft.image or executor
        if router != executor:
            draft.warnings.append(f"The router runs another image than the executor: {router}.")
        with self.progress.step(f"Smoking {draft.subject.name}"), self.site(draft) as site:
            outcome = run_checks(site, whole_logs="roll" in draft.seconds)
            draft.checks = outcome.checks
            draft.logs |= outcome.logs
            draft.warnings += outcome.warnings
        if not outcome.checks:
            raise RigError("No check had anything to test.")
        draft.verdict = worst(check.verdict for check in outcome.checks)
        deciding = next(check for check in outcome.checks if check.verdict == draft.verdict)
        named = len(self.held.target.functions) > 1 and deciding.function
        draft.reason = f"{named}: {deciding.reason}" if named else deciding.reason
        if deciding.symptom == "leak":
            draft.cause = explain(outcome.evidence[0])
            draft.reason += f" {draft.cause.summary}"

    def site(self, draft: Draft | None = None) -> contextlib.AbstractContextManager[Site]:
        go_test = functools.partial(self._go_test, draft) if draft and draft.tree else None
        early = self._head_start.environment if self._head_start else None
        return open_site(self.held, self.plan, lambda: self.runtime, self.progress, go_test, early)

    @functools.cached_property
    def runtime(self) -> Runtime:
        target = self.held.target
        if target.runtime_image:
            return Runtime(
                target.runtime_image, target.runtime_code.read_bytes() if target.runtime_code else None
            )
        return Runtime(self.maker.image(smoke_runtime(), {}))

    def _go_test(self, draft: Draft) -> Finished:
        assert self.builder
        program = self.builder.bundle(draft)
        files = draft.files if draft.subject.patch else self.touched or _REUSE_CODE
        with self.progress.step(f"Testing {draft.subject.name}"), program.folder() as folder:
            return run_tests(self.maker.compiler(program), folder, files)
