"""The smoke stage: gives the checks their runtime and the trial's source."""

import contextlib
import functools
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.checks.plan import SmokePlan
from pipeline.checks.runner import Outcome, Rollout, open_context, run_checks
from pipeline.checks.workspace import CheckContext, Found, TrialSource
from pipeline.cluster.lock import ClusterLock
from pipeline.cluster.sweep import SMOKE_LABEL
from pipeline.cluster.workloads import pods_of
from pipeline.errors import RigError
from pipeline.fission.coverage import CoverageReader
from pipeline.fission.environment import Runtime
from pipeline.image.builder import ImageBuilder, smoke_runtime
from pipeline.model import CheckResult, Lines
from pipeline.progress import Progress
from pipeline.source.components import BUILDER, BUNDLE, FETCHER
from pipeline.source.lines import sort_out
from pipeline.trial.building import TrialBuilder
from pipeline.trial.go_tests import go_tests
from pipeline.trial.values import Build, Change, Prepared

# What go-test runs for a bare commit: the packages that decide reuse.
_REUSE_CODE = ("pkg/executor/executortype/poolmgr/gpm.go", "pkg/executor/fscache/poolcache.go")


@dataclass(frozen=True)
class Smoker:
    lock: ClusterLock
    images: ImageBuilder
    plan: SmokePlan
    progress: Progress
    builder: TrialBuilder | None = None
    """None when no source takes part."""
    touched: tuple[str, ...] = ()
    """The candidates' files, so that the control runs the same Go tests."""

    def smoke(
        self, prepared: Prepared, rollout: Rollout | None, control: Mapping[str, CheckResult] | None = None
    ) -> Outcome:
        build, artifacts = prepared.build, prepared.artifacts
        with (
            self.progress.step(f"Smoking {prepared.subject.name}"),
            self.context(prepared, rollout) as opened,
        ):
            context = replace(opened, control=control)
            if not (build and artifacts and rollout and build.edits is not None):
                return run_checks(context, whole_logs=bool(rollout))
            counted = {
                name: artifacts.images[name] for name, program in build.programs.items() if program.cover
            }
            with tempfile.TemporaryDirectory(prefix="fission-coverage-") as folder:
                reader = CoverageReader(self.lock.kube, counted, Path(folder))
                context = _counted(context, reader)
                outcome = run_checks(context, whole_logs=True)
                try:
                    return replace(outcome, lines=self._lines(build, reader, context, rollout))
                except RigError as error:
                    return replace(
                        outcome, warnings=(*outcome.warnings, f"Which lines ran is unknown: {error}")
                    )

    def context(
        self, prepared: Prepared | None = None, rollout: Rollout | None = None
    ) -> contextlib.AbstractContextManager[CheckContext]:
        source = None
        if prepared and (change := prepared.change) and (builder := self.builder):
            source = TrialSource(
                lambda path: bool(builder.sources.checkout.entry(change.tree, path)),
                functools.partial(self._go_test, builder, change),
                functools.partial(self._builder_image, builder, change, prepared.build),
            )
        return open_context(self.lock, self.plan, lambda: self.runtime, self.progress, source, rollout)

    def _lines(self, build: Build, reader: CoverageReader, context: CheckContext, rollout: Rollout) -> Lines:
        """Raises RigError where a line may have run in a process whose counts are gone."""
        kube, layout, edits = self.lock.kube, build.change.layout, build.edits or ()
        reader.read(pod for workload in context.fission.workloads.values() for pod in pods_of(kube, workload))
        if FETCHER in reader.pods_read:
            reader.read(
                kube.items(
                    "pods", context.fission.pod_namespace(context.namespace), f"{SMOKE_LABEL},executorType"
                )
            )
        reader.read(kube.items("pods", *rollout.builder) if rollout.builder else ())
        reader.read(context.builder_pods())
        lost = dict(reader.lost)
        for program, pods in reader.pods_read.items():
            # The executor deletes a pod that it could not specialize, and its counts with it.
            if not any(program != FETCHER or "functionUid" in pod["metadata"]["labels"] for pod in pods):
                lost.setdefault(program, f"no {program} that had served was left to ask")
        blocks = reader.blocks(self.images.compiler(build.programs[BUNDLE]), layout.module)
        hit, missed = sort_out(edits, blocks)
        in_doubt = {line.path for line in missed} | (
            {edit.line.path for edit in edits} - {block.path for block in blocks}
        )
        for program, why in lost.items():
            if any(layout.holds(program, path) for path in in_doubt):
                raise RigError(f"{why}.")
        return Lines(len(hit) + len(missed), len(hit), tuple(missed), tuple(hit))

    @functools.cached_property
    def runtime(self) -> Runtime:
        target = self.lock.target
        image = target.runtime_image or self.images.image(smoke_runtime(), {})
        code = target.runtime_code.read_bytes() if target.runtime_code else None
        return Runtime(image, code, self.plan.environment_spec)

    def _go_test(self, builder: TrialBuilder, change: Change) -> list[Found]:
        files = change.files if change.patch else self.touched or _REUSE_CODE
        with self.progress.step(f"Testing {change.name}"):
            return go_tests(builder.sources, self.images.compiler(builder.program(change)), change, files)

    def _builder_image(self, builder: TrialBuilder, change: Change, build: Build | None) -> str:
        image = builder.image_of(build, BUILDER) if build else builder.base_image(change.commit, BUILDER)
        digest = image.rpartition("@")[2]
        dockerfile = f"FROM {self.images.repository}@{digest}\nCOPY smoke-runtime /build\n"
        return self.images.image(
            replace(smoke_runtime(), title="the smoke's builder", dockerfile=dockerfile), {}
        )


def _counted(context: CheckContext, reader: CoverageReader) -> CheckContext:
    assert context.source
    image = context.source.builder_image
    source = replace(context.source, builder_image=lambda: reader.derived(BUILDER, image()))
    return replace(context, source=source, before_removal=reader.read)
