"""The smoke stage: gives the checks their runtime and the trial's source."""

import contextlib
import functools
from dataclasses import dataclass

from pipeline.cluster.lock import ClusterLock
from pipeline.image.builder import ImageBuilder, smoke_runtime
from pipeline.image.gobuild import run_tests
from pipeline.process import Finished
from pipeline.progress import Progress
from pipeline.smoke.context import CheckContext
from pipeline.smoke.own import Runtime
from pipeline.smoke.plan import SmokePlan
from pipeline.smoke.smoke import Outcome, open_context, run_checks
from pipeline.trial.deploying import Rollout
from pipeline.trial.values import Build, Prepared

# What go-test runs for a bare commit: the packages that decide reuse.
_REUSE_CODE = ("pkg/executor/executortype/poolmgr/gpm.go", "pkg/executor/fscache/poolcache.go")


@dataclass(frozen=True)
class Smoker:
    lock: ClusterLock
    images: ImageBuilder
    plan: SmokePlan
    progress: Progress
    touched: tuple[str, ...] = ()
    """The candidates' files, so that the control runs the same Go tests."""

    def smoke(self, prepared: Prepared, rollout: Rollout | None) -> Outcome:
        with (
            self.progress.step(f"Smoking {prepared.subject.name}"),
            self.context(prepared.build, rollout) as context,
        ):
            return run_checks(context, whole_logs=bool(rollout))

    def context(
        self, build: Build | None = None, rollout: Rollout | None = None
    ) -> contextlib.AbstractContextManager[CheckContext]:
        go_test = functools.partial(self._go_test, build) if build else None
        early = rollout.environment if rollout else None
        return open_context(self.lock, self.plan, lambda: self.runtime, self.progress, go_test, early)

    @functools.cached_property
    def runtime(self) -> Runtime:
        target = self.lock.target
        if target.runtime_image:
            return Runtime(
                target.runtime_image, target.runtime_code.read_bytes() if target.runtime_code else None
            )
        return Runtime(self.images.image(smoke_runtime(), {}))

    def _go_test(self, build: Build) -> Finished:
        files = build.change.files if build.change.patch else self.touched or _REUSE_CODE
        with self.progress.step(f"Testing {build.change.name}"), build.program.folder() as folder:
            return run_tests(self.images.compiler(build.program), folder, files)
