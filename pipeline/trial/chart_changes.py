"""The changes in behaviour that show in the rendered chart and in the CRDs, with no cluster."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pipeline.behaviour.compare import distinct
from pipeline.behaviour.manifests import Rendering, changes_between, rendering_of
from pipeline.behaviour.mask import Masker, canonical
from pipeline.cluster.helm import Manifests, objects_in
from pipeline.model import BehaviourChange
from pipeline.source.components import CHART, CRDS
from pipeline.source.templates import Assignments, changed_offsets, with_values
from pipeline.trial.rendering import Renderer
from pipeline.trial.values import Change

# Each costs up to four runs of Helm.
_MOST_VALUES = 16


def chart_changes(renderer: Renderer, base: str, change: Change) -> list[BehaviourChange]:
    """A difference is given once, with the first values under which it shows."""
    owners = change.footprint.owners if change.footprint else {}
    pair, found = _RenderedPair(renderer, base, change.tree), dict[str, BehaviourChange]()
    seen = list(pair.of_files([path for path in owners if CRDS in owners[path]]))
    if changed := [path for path in owners if CHART in owners[path]]:
        seen += [*pair.under({}), *pair.under({}, defaults=True)]
        seen += (one for key, around in pair.touched(changed) for one in pair.with_value(key, around))
        seen += (one for values in change.outlook.chart.variants for one in pair.under(values))
    for name, one in sorted(seen, key=lambda pair: pair[1].harm is None):
        found.setdefault(canonical([name, one.path]), one)
    return distinct(found.values())


@dataclass
class _RenderedPair:
    renderer: Renderer
    old: str
    new: str
    masker: Masker = field(default_factory=Masker)

    def of_files(self, paths: Sequence[str]) -> Iterator[tuple[str, BehaviourChange]]:
        before, after = (
            self._objects(
                (self.renderer.checkout.read(tree, path) or b"").decode(errors="replace") for path in paths
            )
            for tree in (self.old, self.new)
        )
        return changes_between(before, after, "")

    def under(
        self, values: Assignments, *, defaults: bool = False, ignoring: Iterable[str] = ()
    ) -> Iterable[tuple[str, BehaviourChange]]:
        before, after = (self._rendered(tree, values, defaults=defaults) for tree in (self.old, self.new))
        if before is None or after is None or before == after:
            return ()
        said = "with the chart's defaults" if defaults else with_values(values)
        return changes_between(self._objects(before.values()), self._objects(after.values()), said, ignoring)

    def touched(self, paths: Iterable[str]) -> list[tuple[str, Assignments]]:
        """The values that the changed lines used to name, each with those under which its line renders."""
        old, new = (self.renderer.templates(tree) for tree in (self.old, self.new))
        found = {
            canonical([key, around]): (key, around)
            for path in paths
            if path in old.texts
            for at in changed_offsets(old.texts[path], new.texts.get(path, ""), frames=True)
            for key in old.named_at(path, at)
            for around in old.reaching(path, at)
        }
        return list(found.values())[:_MOST_VALUES]

    def with_value(self, key: str, around: Assignments) -> Iterable[tuple[str, BehaviourChange]]:
        """A value is lost when it changes an object on the control, and that object no longer follows it."""
        values = {**around, key: self.renderer.templates(self.old).another(key, around)}
        rendered = [self._rendered(tree, some) for tree in (self.old, self.new) for some in (around, values)]
        if None in rendered or rendered[1] == rendered[3]:
            return ()
        old, old_set, new, new_set = (self._objects((one or {}).values()) for one in rendered)
        ignoring = [
            name
            for name in {*old, *old_set}
            if old.get(name) != old_set.get(name) and new.get(name) == new_set.get(name)
        ]
        # An object that is gone altogether is shown as that.
        return self.under(values, ignoring=[name for name in ignoring if name in new])

    def _rendered(
        self, tree: str, values: Mapping[str, object], *, defaults: bool = False
    ) -> Manifests | None:
        return self.renderer.comparable(tree, values, files=() if defaults else None)

    def _objects(self, texts: Iterable[str]) -> Rendering:
        return rendering_of(objects_in(texts), self.masker)
