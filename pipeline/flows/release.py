"""From a passing candidate to a release: keep it deployed, name it, and say how to make it permanent."""

import shlex

from pipeline.cluster.install import CHART
from pipeline.cluster.lock import ClusterLock
from pipeline.cluster.workloads import Workload
from pipeline.errors import RigError, UsageError
from pipeline.paths import program_name
from pipeline.report.journal import Journal
from pipeline.target import Target
from pipeline.trial.building import Builder
from pipeline.trial.values import Prepared


def require_unused(builder: Builder, tag: str) -> None:
    name = f"{_release_repository(builder)}:{tag}"
    if builder.images.engine.digest_of(name):
        raise UsageError(f"{name} exists, and a release is never overwritten. Choose another --tag.")


def keep(lock: ClusterLock, builder: Builder, prepared: Prepared, tag: str | None, journal: Journal) -> None:
    """If the release cannot be named, nothing is kept."""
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
    checkout = builder.sources.checkout
    diff = checkout.patch_between(change.commit, change.tree)
    saved = journal.run.folder / journal.run.keep(change.name, "release.patch", diff)
    lock.keep()
    journal.note(
        f"{change.name} stays deployed as:\n  {artifacts.image}{named}",
        f"The way back:\n$ {program_name()} restore{_selector(lock.target)}",
        "To make it permanent, in your checkout (release.patch holds any base patches too):\n"
        f"$ {shlex.join(['git', 'apply', '--3way', '--index', str(saved.absolute())])}\n"
        f"$ {shlex.join(['git', 'commit', '-m', f'Apply {change.name}'])}\n"
        f"$ {shlex.join(helm_upgrade(lock.workloads()['executor'], image))}",
    )


def helm_upgrade(executor: Workload, image: str) -> list[str]:
    """The chart puts one `repository` before every image, so the others are pinned to where they are."""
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
        CHART,
        "-n",
        executor.namespace,
        "--reuse-values",
        "--set-string",
        settings,
    ]


def _split(image: str) -> tuple[str, str, str]:
    """As the chart joins them: `repository/image:imageTag`."""
    host, _, rest = image.partition("/")
    name, _, tag = rest.partition(":")
    return host, name, tag


def _release_repository(builder: Builder) -> str:
    return builder.target.release_repository or builder.images.repository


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
