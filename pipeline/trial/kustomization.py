"""Rendering a changed list of CRDs. Fission's docs install them with Kustomize, and we create them one by one."""

import contextlib

import yaml

from pipeline import process
from pipeline.errors import Untestable
from pipeline.lab.tools.conda import conda_tool
from pipeline.source.components import CRDS_FOLDER, KUSTOMIZATION
from pipeline.trial.rendering import Renderer

# Other keys can name a host to download from.
_LOCAL_KEYS = {"apiVersion", "kind", "resources", "labels", "commonLabels", "commonAnnotations"}


def renders_every_crd(renderer: Renderer, tree: str) -> bool:
    """False where that cannot be shown. Raises Untestable if Kustomize refuses the file."""
    with renderer.checkout.worktree(tree) as folder:
        files = {file.name for file in (folder / CRDS_FOLDER).glob("*.y*ml")} - {"kustomization.yaml"}
        is_plain = False
        with contextlib.suppress(OSError, yaml.YAMLError, AttributeError, KeyError, TypeError):
            listed = yaml.safe_load((folder / KUSTOMIZATION).read_bytes())
            is_plain = listed.keys() <= _LOCAL_KEYS and set(listed["resources"]) == files
        if not is_plain:
            return False
        argv = (conda_tool("kubectl", renderer.progress), "kustomize", folder / CRDS_FOLDER)
        done = process.run(argv, seconds=renderer.target.timeouts.roll, check=False)
    if done.code > 0:
        raise Untestable(f"{KUSTOMIZATION} does not render: {done.stderr.strip()[:300]}")
    return not done.code
