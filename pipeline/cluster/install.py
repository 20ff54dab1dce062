"""Installing a checkout's Fission from its own CRDs and chart."""

import contextlib
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from pipeline import process
from pipeline.cluster.crds import create_crds, documents_in, remove_crds, wait_served
from pipeline.cluster.helm_release import helm_revisions, remove_objects
from pipeline.cluster.kube import MANAGER, Kube, name_of, tolerating
from pipeline.cluster.kubeconfig import as_file
from pipeline.cluster.proxy import no_proxy_env
from pipeline.cluster.resources import resources_of
from pipeline.cluster.rollout import wait_rolled
from pipeline.cluster.sweep import remove
from pipeline.cluster.workloads import Workload
from pipeline.errors import RigError, Unproven, Untestable
from pipeline.evidence import Json
from pipeline.paths import cache_dir
from pipeline.settings.target import Target
from pipeline.source.components import CHART_FOLDER, CRDS_FOLDER
from pipeline.waiting import wait_until

_RELEASE = "fission"
_STAMP = f"{MANAGER}/installed"
# After the user's values, so that nothing turns them back on.
_NO_ANALYTICS = "analytics=false,analyticsNonHelmInstall=false,gaTrackingID="


# Certificates and keys, which are new at each render.
_RANDOM = re.compile(r"[A-Za-z0-9+/=]{32,}")


@dataclass(frozen=True)
class Kit:
    """All that an install takes. `folder` has the chart and the CRDs where a checkout has them.

    `stamp` is a hash of what went in. `installed_stamp` reads it back from the cluster.
    """

    folder: Path
    values: tuple[Path, ...]
    bundle: str
    fetcher: str
    stamp: str = ""

    def save(self) -> None:
        """Copies it into the cache, so that `restore` can install it with no checkout."""
        home = cache_dir("charts") / self.stamp
        shutil.rmtree(home, ignore_errors=True)
        # Private from the start, as values may hold secrets.
        draft = Path(tempfile.mkdtemp(dir=home.parent))
        for part in (CHART_FOLDER, CRDS_FOLDER):
            shutil.copytree(self.folder / part, draft / part)
        for number, file in enumerate(self.values):
            shutil.copyfile(file, draft / f"values-{number:03}.yaml")
        draft.rename(home)

    @classmethod
    def saved(cls, stamp: str, bundle: str, fetcher: str) -> "Kit | None":
        home = cache_dir("charts") / Path(stamp).name
        found = stamp and home.is_dir()
        return cls(home, tuple(sorted(home.glob("values-*.yaml"))), bundle, fetcher, stamp) if found else None


@dataclass(frozen=True)
class Installer:
    kube: Kube
    kubeconfig: Json
    target: Target
    helm: Path

    def render(self, kit: Kit) -> dict[str, str]:
        """What each file of the chart gives, by its path in the checkout, with its random parts left out."""
        rendered = defaultdict[str, str](str)
        for path, document in self._template(kit):
            rendered[f"{CHART_FOLDER}/{path}"] += f"---\n{_RANDOM.sub('random', document)}\n"
        return dict(rendered)

    def install(self, kit: Kit, *, must_start: bool) -> None:
        """Without `must_start`, a workload may crash: the control reports that, and a candidate may fix it."""
        try:
            self._create_crds(kit)
        except RigError as error:
            raise Unproven(f"The CRDs do not install: {error}", error.detail) from error
        try:
            self._helm("install", *_chart_arguments(kit), "--skip-crds", "--disable-openapi-validation")
        except RigError as error:
            raise Unproven(f"The chart does not install: {error}", error.detail) from error
        kinds = ("deployments", "daemonsets")
        found = [
            Workload(name_of(raw), kind, raw)
            for kind in kinds
            for raw in self.kube.items(kind, self.target.fission_namespace)
        ]
        wanted = [(one, one.version) for one in found if one.replicas]
        if must_start:
            wait_rolled(self.kube, wanted, self.target.timeouts.roll, trusted=False)
        else:
            for one in wanted:
                with contextlib.suppress(Untestable):
                    wait_rolled(self.kube, [one], self.target.timeouts.roll, trusted=True)
        self._stamp(kit.stamp or None)

    def uninstall(self) -> None:
        """Only ever on a disposable target: it takes every function of the cluster with it."""
        self._stamp(None)
        kube, namespace = self.kube, self.target.fission_namespace
        recorded = helm_revisions(kube, namespace)
        releases = {_RELEASE, *(one.release for one in recorded if one.has_deployment(self.target.executor))}
        revisions = [one for one in recorded if one.release in releases]

        def gone() -> bool:
            found = [remove_objects(kube, revision) for revision in revisions]
            left = kube.items("pods", namespace)
            remove(kube, "pods", left)
            for kind in ("functions", "environments", "packages", "httptriggers"):
                remove(kube, kind, kube.items(kind, None))
            for kind in ("deployments", "pods"):
                left += (things := kube.items(kind, None, "executorType"))
                remove(kube, kind, things)
            found.append(remove_crds(kube))
            return not left and not any(found)

        wait_until(gone, "the old Fission to go", self.target.timeouts.roll, 0.2)
        remove(kube, "secrets", [revision.secret for revision in revisions])

    def _template(self, kit: Kit) -> list[tuple[str, str]]:
        """Each rendered text, after the path of its file in the chart."""
        version = self.kube.json("GET", "/version")["gitVersion"]
        text = self._helm("template", *_chart_arguments(kit), "--include-crds", f"--kube-version={version}")
        return re.findall(r"(?ms)^# Source: [^/\n]+/([^\n]+)\n(.*?)(?=^---\n# Source: |\Z)", text)

    def _create_crds(self, kit: Kit) -> None:
        """The chart's own too: Helm would keep no record of those, so they could never be removed."""
        documents = [
            document
            for file in sorted((kit.folder / CRDS_FOLDER).glob("*.y*ml"))
            for document in documents_in(file.read_text(encoding="utf-8"))
            if "CustomResourceDefinition" in document
        ]
        if not documents:
            raise RigError(f"The checkout has no CRDs in {CRDS_FOLDER}.")
        created = create_crds(self.kube, documents)
        # As Helm does, leave one that exists as it is.
        created += create_crds(self.kube, self._crds_of_chart(kit), may_exist=True)
        wait_served(self.kube, created, self.target.timeouts.roll)

    def _crds_of_chart(self, kit: Kit) -> list[str]:
        """What is in the `crds` folder of the chart, and of each subchart that is enabled."""
        if not any((kit.folder / CHART_FOLDER / name).is_dir() for name in ("crds", "charts")):
            return []
        texts = (text for path, text in self._template(kit) if re.match(r"(charts/[^/]+/)*crds/", path))
        return [document for text in texts for document in documents_in(text)]

    def _stamp(self, stamp: str | None) -> None:
        change = {"metadata": {"annotations": {_STAMP: stamp}}}
        self.kube.patch("namespaces", None, self.target.fission_namespace, change)

    def _helm(self, *arguments: str | Path) -> str:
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
            env = unset | no_proxy_env(self.kubeconfig, direct=self.target.lab)
            done = process.run(argv, seconds=self.target.timeouts.roll, env=env, check=False)
        if done.code:
            # After "1 error occurred:", the cause is on the next line.
            said = re.search(r"(?m)^Error: (?:INSTALLATION FAILED: )?(.*(?:\n\s+\* .*)?)", done.stderr)
            cause = " ".join(said[1].split()) if said else f"exit code {done.code}"
            raise RigError(f"helm {arguments[0]} failed: {cause}", done.stderr)
        return done.stdout


def create_namespace(kube: Kube, **metadata: object) -> None:
    kube.create("namespaces", None, {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})


def ensure_namespace(kube: Kube, name: str) -> None:
    if not kube.get("namespaces", None, name):
        with tolerating(409):
            create_namespace(kube, name=name)


def installed_stamp(kube: Kube, namespace: str) -> str | None:
    found = kube.get("namespaces", None, namespace) or {"metadata": {}}
    stamp: str | None = found["metadata"].get("annotations", {}).get(_STAMP)
    return stamp


def has_fission(kube: Kube) -> bool:
    return bool(resources_of(kube, "fission.io/v1"))


def workloads_in(rendered: Mapping[str, str]) -> dict[str, Workload]:
    """Those of a rendered chart that run the bundle."""
    texts = (text for text in rendered.values() if re.search(r"(?m)^kind:\W*(Deployment|DaemonSet)", text))
    documents = (one for text in texts for one in yaml.safe_load_all(text) if one)
    found = (
        Workload(name_of(one), "", one) for one in documents if one.get("kind") in ("Deployment", "DaemonSet")
    )
    return {one.name: one for one in found if one.replicas and one.runs_bundle}


def _chart_arguments(kit: Kit) -> list[str | Path]:
    images = {"repository": "", **_image_values("", kit.bundle), **_image_values("fetcher.", kit.fetcher)}
    return [
        _RELEASE,
        kit.folder / CHART_FOLDER,
        *(f"--values={file.absolute()}" for file in kit.values),
        *(f"--set-string={key}={value}" for key, value in images.items()),
        f"--set={_NO_ANALYTICS}",
    ]


def _image_values(prefix: str, image: str) -> dict[str, str]:
    """The chart joins name and tag with a colon, which also rebuilds `name@sha256:hex`."""
    name, _, digest = image.rpartition(":")
    return {f"{prefix}image": name, f"{prefix}imageTag": digest}
