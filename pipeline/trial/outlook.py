"""What can be tried of a change on this target, as far as that is known before any build."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pipeline.cluster.helm import HelmRefused, Manifests, objects_in, workloads_in
from pipeline.cluster.workloads import Workload
from pipeline.evidence import Json
from pipeline.paths import resource
from pipeline.source.components import (
    BUILDER,
    BUNDLE,
    CHART,
    CHART_FOLDER,
    CLI,
    CRDS,
    FETCHER,
    KUSTOMIZATION,
    Layout,
    in_bundle,
)
from pipeline.source.lines import changes_only_comments
from pipeline.trial.charts import ChartChange, chart_change
from pipeline.trial.dockerfiles import dockerfile_change
from pipeline.trial.kustomization import renders_every_crd
from pipeline.trial.rendering import ANY_BUNDLE, ANY_FETCHER, Renderer
from pipeline.trial.values import Change, Outlook, Scope

# What a workload may need in order to start.
_SUPPORT = (
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
    "ConfigMap",
    "Secret",
)


def with_outlook(change: Change, base: str, renderer: Renderer, scope: Scope) -> Change:
    """`base` is the tree under the patch. Raises Untestable if its chart does not render."""
    dockerfiles = dockerfile_change(renderer.checkout, base, change.tree, renderer.target)
    change = replace(change, warnings=(*change.warnings, *dockerfiles.notes))
    if not (footprint := change.footprint):
        return change
    texts = {
        path: [renderer.checkout.read(tree, path) for tree in (base, change.tree)]
        for path in footprint.owners
    }
    edited = {path: (old, new) for path, (old, new) in texts.items() if old and new}
    inert = frozenset(path for path, both in edited.items() if changes_only_comments(path, *both))
    of_chart = [path for path, owners in footprint.owners.items() if CHART in owners]
    chart = (
        chart_change(renderer, base, change.tree, of_chart) if scope.install and of_chart else ChartChange()
    )
    if scope.install and KUSTOMIZATION in texts and renders_every_crd(renderer, change.tree):
        chart = replace(chart, rendered=(*chart.rendered, KUSTOMIZATION))
    if scope.install and not chart.differs:
        reach = {path: parts for path, parts in footprint.reach.items() if path not in of_chart}
        footprint = replace(footprint, parts=footprint.parts - {CHART}, reach=reach)
    running = _running(renderer, change, scope)
    undeployed = [path for path in footprint.outside(running) if _is_go_input(path) and path not in inert]
    modes = {part for path in undeployed for part in footprint.owners[path] if in_bundle(part)}
    modes |= _rewired(renderer, base, change, chart)
    footprint = replace(
        footprint,
        optional=frozenset(modes if scope.install else ()),
        undeployed=tuple(path for path in undeployed if texts[path][1] is not None),
    )
    # Nothing can run a file that is gone, and whatever still needs it does not compile.
    gone = (path for path in undeployed if path not in footprint.undeployed)
    outlook = Outlook(chart, frozenset(running), inert.union(gone), dockerfiles)
    return replace(change, footprint=footprint, outlook=outlook)


def optional_objects(
    renderer: Renderer,
    tree: str,
    layout: Layout,
    mode: str,
    images: Mapping[str, str],
    base: str | None = None,
) -> list[Json]:
    """The workload that runs this mode once the chart's values turn it on, and then what comes with it.

    Empty if no values are found that do, neither in this tree's templates nor in those of `base`.
    """
    if not (
        found := _turned_on(renderer, tree, layout, mode) or _turned_on(renderer, tree, layout, mode, base)
    ):
        return []
    workload, rendered = found
    text = json.dumps([workload.raw, *_support(rendered, renderer.comparable(tree) or {})], default=str)
    return list(json.loads(text.replace(ANY_BUNDLE, images[BUNDLE]).replace(ANY_FETCHER, images[FETCHER])))


def _turned_on(
    renderer: Renderer, tree: str, layout: Layout, mode: str, values_from: str | None = None
) -> tuple[Workload, Manifests] | None:
    templates, files = (
        renderer.templates(values_from or tree),
        (*renderer.files, resource("manifests/optional.yaml")),
    )
    for place in templates.places(rf"(?<![\w-])-?-{re.escape(mode[2:])}\b"):
        for values in templates.reaching(*place):
            rendered = renderer.comparable(tree, values, files=files) or {}
            for workload, parts in _workloads(rendered, layout):
                if parts == {BUNDLE, mode}:
                    return workload, rendered
    return None


def _workloads(rendered: Manifests, layout: Layout) -> Iterator[tuple[Workload, frozenset[str]]]:
    """Each with the parts that it runs."""
    # Helm renders a workload of any shape.
    with contextlib.suppress(LookupError, TypeError, AttributeError, ValueError):
        for one in workloads_in(rendered).values():
            yield one, layout.parts_run_with(one.arguments)


def _rewired(renderer: Renderer, base: str, change: Change, chart: ChartChange) -> set[str]:
    """The modes that both charts leave off, and that they would start differently."""
    if not chart.after:
        return set()
    layout = change.layout
    on = (parts for side in (chart.before, chart.after) for _, parts in _workloads(side, layout))

    def start(tree: str, mode: str) -> list[str]:
        found = _turned_on(renderer, tree, layout, mode)
        return _start_of(*found) if found else []

    off = layout.bundle_parts.difference([BUNDLE], *on)
    return {mode for mode in off if start(base, mode) != start(change.tree, mode)}


def _start_of(workload: Workload, rendered: Manifests) -> list[str]:
    """Its pod, its account's bindings, and what those name. Labels are left out, as each release changes them."""
    text = functools.partial(json.dumps, default=str)
    spec = workload.template["spec"]
    support = [
        {**one, "metadata": [one["metadata"].get("name"), one["metadata"].get("namespace")]}
        for one in objects_in(file for file in rendered.values() if any(kind in file for kind in _SUPPORT))
        if one.get("kind") in _SUPPORT and isinstance(one["metadata"], dict)
    ]
    account = text(spec.get("serviceAccountName") or "default")
    bindings = [one for one in support if account in text(one.get("subjects"))]
    names = text([spec, *(one.get("roleRef") for one in bindings)])
    named = [one for one in support if text(one["metadata"][0]) in names]
    return sorted(map(text, [spec, *bindings, *named]))


def _support(rendered: Manifests, usual: Manifests) -> Iterator[Json]:
    known = objects_in(text for path, text in usual.items() if rendered.get(path) != text)
    for one in objects_in(text for path, text in rendered.items() if usual.get(path) != text):
        if one.get("kind") in _SUPPORT and one not in known:
            yield one


def _running(renderer: Renderer, change: Change, scope: Scope) -> set[str]:
    """The parts that this target runs without being asked."""
    layout, footprint = change.layout, change.footprint
    if not scope.install:
        modes = (
            layout.bundle_parts
            if scope.fetcher
            else layout.parts_run_with(["--routerPort", "--executorPort"])
        )
        return {*modes, *scope.beside_bundle}
    running = {BUNDLE, FETCHER, BUILDER, CLI, CHART, CRDS}
    if footprint and footprint.outside(running) and renderer.checkout.entry(change.tree, CHART_FOLDER):
        try:
            workloads = workloads_in(renderer.comparable(change.tree) or renderer.render(change.tree))
        except HelmRefused:
            return running | layout.bundle_parts  # The install will say what is wrong.
        running |= {part for one in workloads.values() for part in layout.parts_run_with(one.arguments)}
    return running


def _is_go_input(path: str) -> bool:
    return not (path.startswith(("charts/", "crds/")) or "Dockerfile" in path)
