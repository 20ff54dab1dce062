"""Installing a checkout's Fission from its own CRDs and chart."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline import process
from pipeline.cluster.kube import MANAGER, ApiError, Kube, name_of
from pipeline.cluster.kubeconfig import as_file
from pipeline.cluster.rollout import wait_rolled
from pipeline.cluster.sweep import remove
from pipeline.cluster.workloads import Workload
from pipeline.errors import RigError, Untestable
from pipeline.evidence import Json
from pipeline.paths import resource
from pipeline.target import Target
from pipeline.waiting import wait_until

CHART = "charts/fission-all"
CRDS = "crds/v1"
_RELEASE = "fission"
_STAMP = f"{MANAGER}/installed"
# After the user's values, so that nothing turns them back on.
_NO_ANALYTICS = "analytics=false,analyticsNonHelmInstall=false,gaTrackingID="


@dataclass(frozen=True)
class Installer:
    kube: Kube
    kubeconfig: Json
    target: Target
    helm: Path

    def install(self, folder: Path, bundle: str, fetcher: str, stamp: str) -> None:
        """`stamp` stands for all that went in; `installed_stamp` gives it back."""
        self._create_crds(folder / CRDS)
        images = {"repository": "", **_image_values("", bundle), **_image_values("fetcher.", fetcher)}
        files = (resource("manifests/values.yaml"), *self.target.values)
        self._helm(
            "install",
            _RELEASE,
            folder / CHART,
            *(f"--values={file.absolute()}" for file in files),
            *(f"--set-string={key}={value}" for key, value in images.items()),
            f"--set={_NO_ANALYTICS}",
            "--disable-openapi-validation",
        )
        self._wait_started()
        self._stamp(stamp)

    def uninstall(self) -> None:
        """Only ever in the lab: it takes every function of the cluster with it."""
        self._stamp(None)
        self._helm("uninstall", _RELEASE, "--ignore-not-found", "--no-hooks")
        namespace = self.target.fission_namespace

        def gone() -> bool:
            left = self.kube.items("pods", namespace)
            remove(self.kube, "pods", left)
            for kind in ("functions", "environments", "packages", "httptriggers"):
                remove(self.kube, kind, self.kube.items(kind, None))
            for kind in ("deployments", "pods"):
                left += (things := self.kube.items(kind, None, "executorType"))
                remove(self.kube, kind, things)
            crds = _fission_crds(self.kube)
            for name in crds:
                self.kube.delete("customresourcedefinitions", None, name)
            return not left and not crds

        wait_until(gone, "the old Fission to go", self.target.timeouts.roll, 0.2)

    def _create_crds(self, folder: Path) -> None:
        documents = [
            document
            for file in sorted(folder.glob("*.y*ml"))
            for document in re.split(r"(?m)^---\s*$", file.read_text(encoding="utf-8"))
            if "CustomResourceDefinition" in document
        ]
        if not documents:
            raise RigError(f"The checkout has no CRDs in {CRDS}.")
        names = [name_of(self.kube.create("customresourcedefinitions", None, text)) for text in documents]

        def served() -> bool:
            with contextlib.suppress(ApiError):
                offered = self.kube.json("GET", "/apis/fission.io/v1")["resources"]
                return {name.partition(".")[0] for name in names} <= {one["name"] for one in offered}
            return False

        wait_until(served, "Fission's CRDs to be served", self.target.timeouts.roll)

    def _wait_started(self) -> None:
        found = self.kube.items("deployments", self.target.fission_namespace)
        for workload in (Workload(name_of(raw), "deployments", raw) for raw in found):
            # A router or executor that crashes is for the control to report, and for a candidate to fix.
            rolled_later = workload.name in (self.target.router, self.target.executor)
            if workload.replicas:
                with contextlib.suppress(*([Untestable] if rolled_later else [])):
                    wait_rolled(self.kube, [(workload, workload.version)], self.target.timeouts.roll)

    def _stamp(self, stamp: str | None) -> None:
        change = {"metadata": {"annotations": {_STAMP: stamp}}}
        self.kube.patch("namespaces", None, self.target.fission_namespace, change)

    def _helm(self, *arguments: str | Path) -> None:
        with as_file(self.kubeconfig) as path:
            argv: Sequence[str | Path] = [
                self.helm,
                *arguments,
                f"--namespace={self.target.fission_namespace}",
                f"--kubeconfig={path}",
                f"--kube-context={self.kubeconfig['current-context']}",
            ]
            # Helm's variables would outrank the kubeconfig, and could point it at another cluster.
            unset = dict.fromkeys(("HELM_KUBEAPISERVER", "HELM_KUBETOKEN", "HELM_DRIVER"), "")
            process.run(argv, seconds=self.target.timeouts.roll, env=unset)


def create_namespace(kube: Kube, **metadata: object) -> None:
    kube.create("namespaces", None, {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})


def ensure_namespace(kube: Kube, name: str) -> None:
    if not kube.get("namespaces", None, name):
        try:
            create_namespace(kube, name=name)
        except ApiError as error:
            if error.status != 409:
                raise


def installed_stamp(kube: Kube, namespace: str) -> str | None:
    found = kube.get("namespaces", None, namespace) or {"metadata": {}}
    stamp: str | None = found["metadata"].get("annotations", {}).get(_STAMP)
    return stamp


def has_fission(kube: Kube) -> bool:
    return bool(_fission_crds(kube))


def _fission_crds(kube: Kube) -> list[str]:
    """By discovery: the definitions themselves run to megabytes."""
    try:
        offered = kube.json("GET", "/apis/fission.io/v1")["resources"]
    except ApiError as error:
        if error.status != 404:
            raise
        return []
    return [f"{one['name']}.fission.io" for one in offered if "/" not in one["name"]]


def _image_values(prefix: str, image: str) -> dict[str, str]:
    """The chart joins name and tag with a colon, which also rebuilds `name@sha256:hex`."""
    name, _, digest = image.rpartition(":")
    return {f"{prefix}image": name, f"{prefix}imageTag": digest}
