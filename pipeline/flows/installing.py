"""Which Fission a cluster gets: the chart, CRDs and fetcher of a commit with its base patches."""

from dataclasses import dataclass

from pipeline.cluster.hold import Hold
from pipeline.cluster.install import CHART, CRDS, Installer, installed_stamp
from pipeline.cluster.workloads import NotInstalled
from pipeline.errors import Untestable
from pipeline.flows.building import Builder
from pipeline.image.cache import key_of
from pipeline.paths import resource
from pipeline.progress import Progress
from pipeline.tools.conda import conda_tool


@dataclass(frozen=True)
class Installation:
    builder: Builder
    held: Hold
    commit: str
    progress: Progress

    def stamp(self) -> str:
        """Not the bundle: each trial rolls its own."""
        checkout, tree = self.builder.sources.checkout, self.builder.sources.base(self.commit).tree
        if not (chart := checkout.entry(tree, CHART)):
            raise Untestable(f"{self.commit[:7]} has no chart at {CHART} to install.")
        values = [
            file.read_bytes().hex() for file in (resource("manifests/values.yaml"), *self.held.target.values)
        ]
        fetcher = self.builder.maker.binary(self.builder.base(self.commit, "fetcher"))
        return key_of(chart, checkout.entry(tree, CRDS), fetcher, values)[:32]

    def is_current(self) -> bool:
        if installed_stamp(self.held.kube, self.held.target.fission_namespace) != self.stamp():
            return False
        try:
            self.held.workloads()
        except NotInstalled:
            return False
        return True

    def install(self, spare_image: str | None = None) -> None:
        """`spare_image` stands in when the commit compiles only with a candidate."""
        builder, held = self.builder, self.held
        labels = builder.sources.labels(self.commit, None)
        try:
            bundle = builder.maker.image(builder.base(self.commit), labels)
        except Untestable:
            if not (bundle := spare_image or ""):
                raise
        fetcher = builder.maker.image(builder.base(self.commit, "fetcher"), {})
        installer = Installer(held.kube, held.kubeconfig, held.target, conda_tool("helm", self.progress))
        with self.progress.step(f"Installing the chart of {self.commit[:7]}"):
            if held.target.lab:
                # Helm cannot upgrade CRDs, or take a chart back in time; from nothing it is the same each time.
                if any(entry.baseline != entry.original for entry in held.ledger.rolled):
                    self.progress.warn(
                        "This chart replaces the lab's Fission, and so the image that was kept."
                    )
                held.ledger.rolled.clear()
                held.record()
                installer.uninstall()
            with builder.sources.checkout.worktree(builder.sources.base(self.commit).tree) as folder:
                installer.install(folder, bundle, fetcher, self.stamp())
