"""The roll stage. On a disposable target it first installs the commit's own chart, CRDs and fetcher."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from pipeline.cluster.install import CHART, CRDS, Installer, installed_stamp
from pipeline.cluster.lock import ClusterLock
from pipeline.cluster.workloads import NotInstalled
from pipeline.errors import Untestable
from pipeline.image.cache import key_of
from pipeline.paths import resource
from pipeline.progress import Progress
from pipeline.smoke.head_start import HeadStart
from pipeline.smoke.own import OwnEnvironment, Runtime
from pipeline.tools.conda import conda_tool
from pipeline.trial.building import Builder
from pipeline.trial.values import Prepared


@dataclass(frozen=True)
class Rollout:
    """From roll. `environment` is the smoke's, when its pool was warmed meanwhile."""

    environment: OwnEnvironment | None


@dataclass(frozen=True)
class Deployer:
    lock: ClusterLock
    builder: Builder | None
    """None when no source takes part."""
    progress: Progress
    warm_with: Callable[[], Runtime] | None = None
    """The runtime of a pool to warm during the roll."""

    def roll(self, prepared: Prepared) -> Rollout:
        lock, change, artifacts = self.lock, prepared.change, prepared.artifacts
        assert artifacts
        if lock.target.is_disposable and change and not self._is_installed(change.commit):
            self.install(change.commit, artifacts.image)
        lock.sweep()
        early = HeadStart(lock, self.warm_with()) if self.warm_with else None
        with self.progress.step(f"Rolling {prepared.subject.name}"):
            lock.roll(
                dict.fromkeys(sorted(artifacts.components), artifacts.image), early.offer if early else None
            )
        return Rollout(early.environment if early else None)

    def install(self, commit: str, spare_image: str | None = None) -> None:
        """`spare_image` stands in when the commit compiles only with a candidate."""
        builder, lock = self.builder, self.lock
        assert builder
        try:
            bundle = builder.images.image(builder.base(commit), builder.sources.labels(commit, None))
        except Untestable:
            if not (bundle := spare_image or ""):
                raise
        fetcher = builder.images.image(builder.base(commit, "fetcher"), {})
        installer = Installer(lock.kube, lock.kubeconfig, lock.target, conda_tool("helm", self.progress))
        with self.progress.step(f"Installing the chart of {commit[:7]}"):
            if lock.target.is_disposable:
                # Helm cannot upgrade CRDs, or take a chart back in time; from nothing it is the same each time.
                lock.forget_workloads()
                installer.uninstall()
            with builder.sources.checkout.worktree(builder.sources.base(commit).tree) as folder:
                installer.install(folder, bundle, fetcher, self._stamp(commit))

    def _stamp(self, commit: str) -> str:
        """Not the bundle: each trial rolls its own."""
        builder = self.builder
        assert builder
        checkout, tree = builder.sources.checkout, builder.sources.base(commit).tree
        if not (chart := checkout.entry(tree, CHART)):
            raise Untestable(f"{commit[:7]} has no chart at {CHART} to install.")
        values = [
            file.read_bytes().hex() for file in (resource("manifests/values.yaml"), *builder.target.values)
        ]
        fetcher = builder.images.binary(builder.base(commit, "fetcher"))
        return key_of(chart, checkout.entry(tree, CRDS), fetcher, values)[:32]

    def _is_installed(self, commit: str) -> bool:
        if installed_stamp(self.lock.kube, self.lock.target.fission_namespace) == self._stamp(commit):
            with contextlib.suppress(NotInstalled):
                return bool(self.lock.workloads())
        return False
