"""From a passing candidate to a release: keep it deployed, name it, and say how to make it permanent."""

import shlex

from pipeline.cluster.lock import ClusterLock
from pipeline.cluster.workloads import Workload
from pipeline.errors import RigError, UsageError
from pipeline.paths import program_name
from pipeline.report.journal import Journal
from pipeline.report.store import ResultFolder
from pipeline.settings.target import Target
from pipeline.source.components import CHART, CHART_FOLDER, CRDS
from pipeline.trial.building import TrialBuilder
from pipeline.trial.sources import Sources
from pipeline.trial.values import Change, Prepared

NEXT_UPGRADE = (
    "The next Helm upgrade puts the chart's image back. If those commands change the image's name, kubectl "
    "owns that field, and Helm 4's server-side apply then needs --force-conflicts."
)
_HOLDS_A_SECRET = (
    "Commit it by hand: it holds one of the run's secrets, which is masked in its saved patches.\n"
)


def require_unused(builder: TrialBuilder, tag: str) -> None:
    name = f"{_release_repository(builder)}:{tag}"
    if builder.images.engine.digest_of(name):
        raise UsageError(f"{name} exists, and a release is never overwritten. Choose another --tag.")


def keep(
    lock: ClusterLock, builder: TrialBuilder, prepared: Prepared, tag: str | None, journal: Journal
) -> None:
    """Leaves the candidate running. If its image cannot be tagged, nothing is kept."""
    change, artifacts = prepared.change, prepared.artifacts
    assert change and artifacts
    image, digest = artifacts.image, artifacts.image.rpartition("@")[2]
    named = ""
    if tag:
        repository, images = _release_repository(builder), builder.images
        if images.engine.digest_of(f"{repository}:{tag}"):
            raise RigError(f"Someone pushed {repository}:{tag} during the run. Choose another --tag.")
        digest = images.engine.copy(f"{images.repository}@{digest}", repository, tag)
        pulled = lock.target.release_repository or image.rpartition("@")[0]
        image, named = f"{pulled}:{tag}@{digest}", f"\nIts release name is:\n  {repository}:{tag}@{digest}"
    commands = git_commands(builder.sources, change, journal.run)
    lock.keep()
    journal.note(
        f"{change.name} stays deployed as:\n  {artifacts.image}{named}",
        way_back(lock.target),
        "To make it permanent, with any base patches, at the top of your checkout:\n"
        + ("".join(f"$ {command}\n" for command in commands) or _HOLDS_A_SECRET)
        + _to_deploy(lock, builder, change, image),
    )


def git_commands(sources: Sources, change: Change, run: ResultFolder) -> list[str]:
    """The commands that commit the tree that was tried. The patches that they name are saved with the run.

    There are none if a secret would be masked in those.
    """
    checkout = sources.checkout
    trees = (change.tree, sources.base(change.commit).tree)
    if any(
        run.secrets.mask_bytes(diff := checkout.patch_between(change.commit, one)) != diff for one in trees
    ):
        return []

    def apply(name: str, tree: str) -> list[list[str]]:
        if not (diff := checkout.patch_between(change.commit, tree)):
            return []
        saved = run.folder / run.keep(change.name, name, diff)
        return [["git", "apply", "--3way", "--index", str(saved.absolute())]]

    commands = apply("release.patch", change.tree)
    if change.patch and change.patch.name == "worktree" and checkout.uncommitted():
        # Its edits are in the checkout already, and git would refuse to make them again.
        # The new files are named, as the other untracked ones were not tried and may be private.
        new = [
            path
            for path in change.files
            if checkout.entry(change.tree, path) and not checkout.entry(change.commit, path)
        ]
        commands = [["git", "add", "--update"]]
        commands += [["git", "update-index", "--add", "--", *new]] if new else []
        commands += apply("base.patch", sources.base(change.commit).tree)
    return [shlex.join(words) for words in (*commands, ["git", "commit", "-m", f"Apply {change.name}"])]


def _to_deploy(lock: ClusterLock, builder: TrialBuilder, change: Change, image: str) -> str:
    """Helm gives one image to every workload and applies the chart, so it is offered only if all that was tried."""
    workloads, scope = lock.workloads(), builder.scope
    ran = {part for one in workloads.values() for part in change.layout.parts_run_with(one.arguments)}
    untried = not scope.install and change.footprint and change.footprint.parts & {CHART, CRDS}
    # On a disposable target, a workload that was not rolled ran the same code from the control's image.
    if (scope.every_workload or scope.install or ran == change.layout.bundle_parts) and not untried:
        return f"$ {shlex.join(helm_upgrade(workloads['executor'], image))}"
    lines = [f"$ {shlex.join(set_image(one, image))}" for one in workloads.values()]
    more = (
        "its change to the chart or the CRDs, which a disposable target tries"
        if untried
        else "this image to workloads that did not run it; --roll all tries them"
    )
    return "\n".join(
        [*lines, NEXT_UPGRADE, f"No Helm upgrade is given here, since it would also deploy {more}."]
    )


def set_image(workload: Workload, image: str) -> list[str]:
    name, container = f"{workload.kind}/{workload.name}", workload.container["name"]
    return ["kubectl", "-n", workload.namespace, "set", "image", name, f"{container}={image}"]


def helm_upgrade(executor: Workload, image: str) -> list[str]:
    """The chart puts one `repository` before every image, so the others are pinned to where they are.

    Its hooks would look for images of their own under our tag, and there are none.
    """
    bundle, fetcher = _split(image), _split(executor.env("FETCHER_IMAGE"))
    values = dict(zip(("repository", "image", "imageTag"), bundle, strict=True))
    if fetcher[1]:
        values |= zip(("fetcher.repository", "fetcher.image", "fetcher.imageTag"), fetcher, strict=True)
        if fetcher[0] != bundle[0]:
            values["preUpgradeChecks.repository"] = fetcher[0]
    release = executor.raw["metadata"].get("annotations", {}).get("meta.helm.sh/release-name", "fission")
    settings = ",".join(f"{key}={value}" for key, value in values.items())
    return [
        "helm",
        "upgrade",
        release,
        CHART_FOLDER,
        "-n",
        executor.namespace,
        "--reuse-values",
        "--no-hooks",
        "--set-string",
        settings,
    ]


def _split(image: str) -> tuple[str, str, str]:
    """Splits an image into the chart's values, which it joins as `repository/image:imageTag`."""
    host, _, rest = image.partition("/")
    name, _, tag = rest.partition(":")
    return host, name, tag


def _release_repository(builder: TrialBuilder) -> str:
    return builder.target.release_repository or builder.images.repository


def way_back(target: Target) -> str:
    return f"The way back:\n$ {program_name()} restore{_selector(target)}"


def _selector(target: Target) -> str:
    if target.ssh or target.name != target.context:
        return f" --target {shlex.quote(target.name)}"
    words = [
        "--context",
        target.name,
        *(["--kubeconfig", str(target.kubeconfig)] if target.kubeconfig else []),
    ]
    if target.fission_namespace != Target.fission_namespace:
        words += ["--fission-namespace", target.fission_namespace]
    return f" {shlex.join(words)}"
