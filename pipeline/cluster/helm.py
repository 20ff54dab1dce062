"""Running Helm on a checkout's chart. Rendering needs no cluster."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from pipeline import process
from pipeline.cluster.helm_release import RELEASE
from pipeline.cluster.kube import name_of
from pipeline.cluster.workloads import Workload
from pipeline.errors import RigError
from pipeline.evidence import Json
from pipeline.lab.tools.conda import KUBERNETES_VERSION
from pipeline.source.components import CHART_FOLDER

# What each file of the chart gives, by its path in the checkout.
Manifests = Mapping[str, str]
NO_ANALYTICS = {"analytics": False, "analyticsNonHelmInstall": False, "gaTrackingID": ""}
# They would outrank the kubeconfig, and could point Helm at another cluster.
_UNSET = dict.fromkeys(("HELM_KUBEAPISERVER", "HELM_KUBETOKEN", "HELM_DRIVER"), "")


@dataclass(frozen=True)
class ChartInput:
    """`folder` has the chart where a checkout has it. `bundle` and `fetcher` are images."""

    folder: Path
    values: tuple[Path, ...]
    bundle: str
    fetcher: str

    @property
    def arguments(self) -> list[str | Path]:
        images = {"repository": "", **_image("", self.bundle), **_image("fetcher.", self.fetcher)}
        # Helm reads the flag as a row of CSV.
        quoted = (str(file.absolute()).replace('"', '""') for file in self.values)
        return [
            RELEASE,
            self.folder / CHART_FOLDER,
            *(f'--values="{file}"' for file in quoted),
            *(f"--set-string={key}={value}" for key, value in images.items()),
            # A schema's `$ref` could name any file or host, and the error would quote it.
            "--skip-schema-validation",
        ]


@dataclass(frozen=True)
class Helm:
    program: Path
    namespace: str
    seconds: float

    def render(self, chart: ChartInput, kubernetes: str = KUBERNETES_VERSION) -> Manifests:
        options = ("--include-crds", f"--kube-version={kubernetes}")
        text = self.run("template", *chart.arguments, *options, env={"KUBECONFIG": os.devnull})
        rendered = defaultdict[str, str](str)
        for path, document in re.findall(
            r"(?ms)^# Source: [^/\n]+/([^\n]+)\n(.*?)(?=^---\n# Source: |\Z)", text
        ):
            rendered[f"{CHART_FOLDER}/{path}"] += f"---\n{document}\n"
        return dict(rendered)

    def run(self, *arguments: str | Path, env: Mapping[str, str]) -> str:
        argv = [self.program, *arguments, f"--namespace={self.namespace}"]
        done = process.run(argv, seconds=self.seconds, env={**_UNSET, **env}, check=False)
        if not done.code:
            return done.stdout
        # After "1 error occurred:", the cause is on the next line.
        if said := re.search(r"(?m)^Error: (?:INSTALLATION FAILED: )?(.*(?:\n\s+\* .*)?)", done.stderr):
            raise HelmRefused(f"helm {arguments[0]} failed: {' '.join(said[1].split())}", done.stderr)
        raise RigError(f"helm {arguments[0]} failed: exit code {done.code}", done.stderr)


class HelmRefused(RigError):
    """Helm ran, and gave a reason."""


def objects_in(texts: Iterable[str]) -> list[Json]:
    found = []
    for text in texts:
        # Helm takes some scalars that Python's rules raise on.
        with contextlib.suppress(yaml.YAMLError, ValueError):
            found += [one for one in yaml.safe_load_all(text) if isinstance(one, dict) and "metadata" in one]
    return found


def workloads_in(rendered: Manifests) -> dict[str, Workload]:
    """Those of a rendered chart that run the bundle."""
    texts = (text for text in rendered.values() if re.search(r"(?m)^kind:\W*(Deployment|DaemonSet)", text))
    found = (
        Workload(name_of(one), "", one)
        for one in objects_in(texts)
        if one.get("kind") in ("Deployment", "DaemonSet")
    )
    return {one.name: one for one in found if one.replicas and one.runs_bundle}


def _image(prefix: str, image: str) -> dict[str, str]:
    """The chart joins name and tag with a colon, which also rebuilds `name@sha256:hex`."""
    name, _, digest = image.rpartition(":")
    return {f"{prefix}image": name, f"{prefix}imageTag": digest}
