"""What a change to the chart does: with our values, with its own defaults, and with the values that it depends on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pipeline.cluster.helm import HelmRefused, Manifests
from pipeline.errors import Untestable
from pipeline.source.components import CHART_FOLDER
from pipeline.source.templates import (
    Assignments,
    by_block,
    changed_offsets,
    failing_at,
    is_certain,
    is_random,
    leaves,
    with_values,
)
from pipeline.trial.rendering import VALUES_FILE, Renderer

# For one file. Each costs two runs of Helm.
_MOST_VARIANTS = 16
_ALWAYS_READ = ("values.yaml", "Chart.yaml", "Chart.lock", ".helmignore")


@dataclass(frozen=True)
class ChartChange:
    before: Manifests = field(default_factory=dict)
    after: Manifests = field(default_factory=dict)
    differs: bool = False
    """With our values, so that it is installed."""
    idle: tuple[str, ...] = ()
    """The changed files of which something is not installed."""
    rendered: tuple[str, ...] = ()
    """Those of them that Helm has rendered, with other values where it needed them."""
    untried: tuple[str, ...] = ()
    """Sentences on what our values hide, and on what Helm would not render."""
    variants: tuple[Assignments, ...] = ()
    """The other values under which the change may show."""


def chart_change(renderer: Renderer, old: str, new: str, changed: Sequence[str]) -> ChartChange:
    """Raises Untestable where the new chart does not render and the old one does."""
    comparison = _Comparison(renderer, old, new)
    before, after = comparison.both({})
    if after is None:
        # With no chart that renders to compare with, it may be our values that are at fault.
        return ChartChange(before or {}, renderer.render(new), differs=True)
    texts = renderer.templates(new).texts
    # What goes into a key or a password does not show in the comparison.
    differs = after != before or any(
        comparison.is_reached(path, block, {})
        for path in changed
        if is_random(texts.get(path, ""))
        for block in comparison.blocks(path)
    )
    overridden = comparison.overridden_defaults()
    idle, rendered, variants = [], [], []
    for path in changed:
        blocks = comparison.blocks(path)
        variants += (own := comparison.variants(path))
        for values in own:
            comparison.both(values)
        if (path == VALUES_FILE and overridden) or not all(comparison.can_reach(path, one) for one in blocks):
            idle.append(path)
        elif not (differs and (not blocks or any(comparison.is_reached(path, one, {}) for one in blocks))):
            idle.append(path)
            rendered.append(path)
    untried = (
        *comparison.hidden_by_our_values(),
        *(f"{VALUES_FILE}: our values replace its new default for {key}." for key in overridden),
        *comparison.refusals,
    )
    return ChartChange(before or {}, after, differs, tuple(idle), tuple(rendered), untried, tuple(variants))


@dataclass
class _Comparison:
    renderer: Renderer
    old: str
    new: str
    refusals: dict[str, None] = field(default_factory=dict)

    def both(self, values: Assignments) -> tuple[Manifests | None, Manifests | None]:
        """None for a side that does not render."""
        renderer = self.renderer
        before, after = (renderer.comparable(tree, values) for tree in (self.old, self.new))
        if after is None and before is not None:
            try:
                after = renderer.render(self.new, values)
            except HelmRefused as error:
                said = f"The chart does not render {with_values(values)}".strip() + f": {error}"
                # A new feature may well ask for more values than we gave it.
                is_new = before == renderer.comparable(self.old)
                asks_for_more = "execution error" in str(error) and is_new
                # A value that we made up may have the wrong shape, but the old chart made YAML of it.
                mangles = "YAML parse error" in str(error) and not is_new
                if not values or mangles or (is_certain(values) and not asks_for_more):
                    raise Untestable(said, error.detail) from error
                self.refusals[said] = None
        return before, after

    def blocks(self, path: str) -> list[list[int]]:
        """The changed places of a template, by the block that holds them. Any other file is one block with none."""
        if (text := self.renderer.templates(tree := self._side_with(path)).texts.get(path)) is None:
            return [[]]
        return by_block(
            text, self._changed_offsets(tree, path), partial=path.rpartition("/")[2].startswith("_")
        )

    def variants(self, path: str, block: Sequence[int] = ()) -> list[Assignments]:
        """The sets of values under which the change to this file, or to one block of it, may show."""
        plain, fuller = list[Assignments](), list[Assignments]()
        for tree in [self._side_with(path)] if block else (self.new, self.old):
            templates = self.renderer.templates(tree)
            places = self._places(tree, path)
            lines = {(name, at): templates.texts[name][at:].partition("\n")[0] for name, at in places}
            filled = templates.filled("\n".join(lines.values()))
            for place in [(path, at) for at in block] or lines:
                for around in templates.reaching(*place):
                    plain += [around, {**templates.files_for(place[0]), **around}] if around else []
                    fuller += [{**templates.filled(lines[place]), **around}, {**filled, **around}]
        distinct = {repr(sorted(one.items())): one for one in (*plain, *fuller) if one}
        return list(distinct.values())[:_MOST_VARIANTS]

    def can_reach(self, path: str, block: Sequence[int]) -> bool:
        return any(self.is_reached(path, block, values) for values in [{}, *self.variants(path, block)])

    def is_reached(self, path: str, block: Sequence[int], values: Assignments) -> bool:
        """Whether Helm gets to this block. If it does, spoiling the block changes the outcome."""
        (before, after), tree = self.both(values), self._side_with(path)
        usual = after if tree == self.new else before
        if after is None or usual is None or path.removeprefix(f"{CHART_FOLDER}/") in _ALWAYS_READ:
            return after is not None
        text = self.renderer.templates(tree).texts.get(path)
        spoiled = "spoiled" if text is None else failing_at(text, block)
        return self.renderer.comparable(tree, values, edits={path: spoiled}) != usual

    def _side_with(self, path: str) -> str:
        return self.new if self.renderer.checkout.entry(self.new, path) else self.old

    def overridden_defaults(self) -> list[str]:
        ours, new = leaves(self.renderer.overrides()), leaves(self.renderer.defaults(self.new))
        return [
            key for key in self._changed_defaults() if key in ours and key in new and ours[key] != new[key]
        ]

    def hidden_by_our_values(self) -> Iterator[str]:
        before, after = (self.renderer.comparable(tree, files=()) for tree in (self.old, self.new))
        if before is None:
            return  # This chart has required values, so nobody runs its defaults.
        try:
            after = after or self.renderer.render(self.new, files=())
        except HelmRefused as error:
            raise Untestable(
                f"The chart does not render with its own defaults: {error}", error.detail
            ) from error
        ours = [one or {} for one in self.both({})]
        for path in sorted({*before, *after}):
            (added, removed), seen = _difference(before, after, path), _difference(ours[0], ours[1], path)
            if lines := [line for line in (*added - seen[0], *removed - seen[1]) if _says_something(line)]:
                yield f"{path}: with the chart's defaults it changes at `{lines[0][:80]}`, which our values hide."

    def _places(self, tree: str, path: str) -> Iterable[tuple[str, int]]:
        """Where the templates have, or use, what has changed in this file."""
        templates = self.renderer.templates(tree)
        if path in templates.texts:
            return [(path, at) for at in self._changed_offsets(tree, path)]
        if path == VALUES_FILE:
            return [place for key in self._changed_defaults() for place in templates.using(key)]
        return [] if "/templates/" in path or path.endswith(_ALWAYS_READ) else templates.places(r"\.Files\.")

    def _changed_defaults(self) -> list[str]:
        old, new = (leaves(self.renderer.defaults(tree)) for tree in (self.old, self.new))
        return [key for key in {**old, **new} if old.get(key) != new.get(key)]

    def _changed_offsets(self, tree: str, path: str) -> list[int]:
        other = self.old if tree == self.new else self.new
        own, theirs = (self.renderer.templates(one).texts.get(path, "") for one in (tree, other))
        return changed_offsets(own, theirs)


def _says_something(line: str) -> bool:
    return line != "---" and not line.startswith("#")


def _difference(before: Manifests, after: Manifests, path: str) -> tuple[Counter[str], Counter[str]]:
    """The lines that were added, and those that were removed."""
    old, new = (
        Counter(filter(None, map(str.strip, one.get(path, "").split("\n")))) for one in (before, after)
    )
    return new - old, old - new
