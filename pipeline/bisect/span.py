"""The commits that a search looks at, and which of them count as one."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from pipeline.bisect.search.line import CommitLine
from pipeline.bisect.trials import CommitTester
from pipeline.errors import Untestable, UsageError
from pipeline.report.wording import short
from pipeline.source import history
from pipeline.source.checkout import AlreadyApplied, Checkout
from pipeline.source.inputs import Inputs, fingerprints

MOST_COMMITS = 10_000
_NOT_IN_THE_IMAGE = {"chart": "the chart", "crds": "the CRDs", "fetcher": "the fetcher"}


@dataclass(frozen=True)
class Span:
    """Oldest first. Each commit is a child of the one before, but for `fork`, where two histories part."""

    commits: tuple[str, ...]
    fork: str | None = None


def span_between(checkout: Checkout, old: str, new: str) -> Span:
    """First parents, as far as they descend from `old`. Diverged ends are joined through their merge base."""
    base = history.merge_base(checkout, old, new)
    if base is None:
        remedy = "Run `git fetch --unshallow` there" if checkout.store.shallow else "Name other ends"
        raise UsageError(f"{short(old)} and {short(new)} share no history in {checkout.name}. {remedy}.")
    descent = _descent(checkout, base, new)
    if len(descent) > MOST_COMMITS:
        raise UsageError(
            f"There are {len(descent)} commits between the ends, and the limit is {MOST_COMMITS}. "
            "Name closer ends."
        )
    return Span((old, *descent)) if base == old else Span((old, base, *descent), base)


def _descent(checkout: Checkout, old: str, new: str) -> tuple[str, ...]:
    descends = partial(history.is_ancestor, checkout, old)
    path: tuple[str, ...] = ()
    while new != old:
        chain = history.first_parents(checkout, old, new)
        path = chain[bisect_left(chain, True, key=descends) :] + path
        new = next(filter(descends, history.parents(checkout, path[0])))
    return path


def spans_inside(checkout: Checkout, before: str, merge: str) -> list[Span]:
    """For each branch that `merge` brought in, the way from `before` to it through that branch."""
    spans = []
    for parent in history.parents(checkout, merge):
        if side := history.first_parents(checkout, before, parent)[-MOST_COMMITS:]:
            start = history.parents(checkout, side[0])[:1]
            if start == (before,):
                spans.append(Span((before, *side, merge)))
            else:
                spans.append(Span((before, *start, *side, merge), (*start, *side)[0]))
    return spans


def line_of(tester: CommitTester, span: Span, *, find_fix: bool) -> CommitLine:
    with tester.progress.step("Comparing what the commits build"):
        patched = [patched_tree(tester, commit) for commit in span.commits]
        trees = [tree or commit for tree, commit in zip(patched, span.commits, strict=True)]
        inputs = fingerprints(tester.checkout, trees)
    keys: Sequence[object] = [[getattr(one, part) for part in ("bundle", *tester.follows)] for one in inputs]
    _warn_of_what_stays(tester, span, inputs)
    if tester.reads_source:
        keys = [tester.checkout.tree(tree) for tree in trees]
    key_of = {c: (key, tree is None) for c, key, tree in zip(span.commits, keys, patched, strict=True)}
    order = span.commits[::-1] if find_fix else span.commits
    return CommitLine(tuple(tuple(group) for _, group in groupby(order, key_of.get)))


def patched_tree(tester: CommitTester, commit: str) -> str | None:
    """None when a base patch does not apply. A base patch can change what the bundle imports."""
    tree = commit
    for patch in tester.base_patches:
        try:
            tree = tester.checkout.apply(tree, patch).tree
        except AlreadyApplied:
            continue
        except Untestable:
            return None
    return tree


def _warn_of_what_stays(tester: CommitTester, span: Span, inputs: Sequence[Inputs]) -> None:
    changes = []
    for part, name in _NOT_IN_THE_IMAGE.items():
        hashes = [getattr(one, part) for one in inputs]
        if part not in tester.follows and (
            first := next((c for c, h in zip(span.commits, hashes, strict=True) if h != hashes[0]), None)
        ):
            changes.append(f"{name} (first at {short(first)})")
    if changes:
        warning = (
            f"This range changes {' and '.join(changes)}, but on this target only images are swapped. "
            "A verdict may come from that mismatch; the lab follows all of it."
        )
        tester.progress.warn(warning)
        tester.journal.note(warning)
