"""What a change to the chart does to the manifests: with our values, and with the chart's own defaults."""

import contextlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pipeline.errors import RigError, Untestable

# What each template gives, by its path in the checkout.
Manifests = Mapping[str, str]


@dataclass(frozen=True)
class ChartChange:
    before: Manifests = field(default_factory=dict)
    after: Manifests = field(default_factory=dict)
    idle: tuple[str, ...] = ()
    """The changed files that make no difference with our values."""
    hidden: tuple[str, ...] = ()
    """Sentences on what changes with the chart's defaults, and not with our values."""

    @property
    def differs(self) -> bool:
        return self.before != self.after


def chart_change(
    render: Callable[[str, bool], Manifests], old: str, new: str, changed: Sequence[str]
) -> ChartChange:
    """`render` takes a tree, and whether to leave out our values."""
    before: Manifests = {}
    with contextlib.suppress(RigError):
        before = render(old, False)
    try:
        after = render(new, False)
    except RigError as error:
        if not before:
            raise
        raise Untestable(f"The chart does not render: {error}", error.detail) from error
    templates = (
        path for path in changed if "/templates/" in path and not path.rpartition("/")[2].startswith("_")
    )
    idle = changed if after == before else [path for path in templates if after.get(path) == before.get(path)]
    return ChartChange(before, after, tuple(idle), _hidden(render, old, new, (before, after)))


def _hidden(
    render: Callable[[str, bool], Manifests], old: str, new: str, ours: tuple[Manifests, Manifests]
) -> tuple[str, ...]:
    try:
        before = render(old, True)
    except RigError:
        return ()  # This chart has required values, so nobody runs its defaults.
    try:
        after = render(new, True)
    except RigError as error:
        raise Untestable(f"The chart does not render with its own defaults: {error}", error.detail) from error
    said = []
    for path in sorted({*before, *after}):
        added, removed = _difference(before, after, path)
        seen = _difference(*ours, path)
        if lines := [*added - seen[0], *removed - seen[1]]:
            said.append(
                f"{path}: with the chart's defaults it changes at `{lines[0][:80]}`, which our values hide."
            )
    return tuple(said)


def _difference(before: Manifests, after: Manifests, path: str) -> tuple[Counter[str], Counter[str]]:
    """The lines that were added, and those that were removed."""
    old, new = (
        Counter(filter(None, map(str.strip, one.get(path, "").split("\n")))) for one in (before, after)
    )
    return new - old, old - new
