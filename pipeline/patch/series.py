"""In which order a patch's diffs go. `git log -p` lists the newest commit first, and `--reverse` the oldest."""

import itertools
from collections.abc import Sequence

from pipeline.patch.diffs import FileDiff


def stated_order(diffs: Sequence[FileDiff]) -> tuple[int, ...]:
    """The diffs' positions in the order that their mails' numbers give; empty if there is no one numbering."""
    numbers = [diff.mail_number for diff in diffs]
    runs = [number for number, _ in itertools.groupby(numbers)]
    if 0 in runs or len(runs) != len(set(runs)):
        return ()
    return tuple(sorted(range(len(diffs)), key=numbers.__getitem__))


def possible_orders(diffs: list[FileDiff]) -> list[list[FileDiff]]:
    """As given, backwards, or both where the ids cannot tell, as when one commit undoes another."""
    touched = [path for diff in diffs for path in {diff.path, None if diff.copy else diff.old} if path]
    if len(touched) == len(set(touched)):
        return [diffs]
    steps: list[list[FileDiff]] = []
    for diff in diffs:
        if steps and _changes_type(steps[-1][-1], diff):
            steps[-1].append(diff)
        else:
            steps.append([diff])
    orders = [diffs, [diff for step in reversed(steps) for diff in step]]
    return [order for order in orders if _links(order) == max(map(_links, orders))]


def _changes_type(first: FileDiff, second: FileDiff) -> bool:
    """Git writes a file that becomes a link, or the other way about, as a deletion and a creation."""
    was_link = b"\ndeleted file mode 120000" in first.text
    return (
        not first.new
        and not second.old
        and first.path == second.path
        and was_link != (second.mode == "120000")
    )


def _links(diffs: Sequence[FileDiff]) -> int:
    """How many diffs start from the very version that an earlier one left."""
    left: dict[str, str] = {}
    links = 0
    for diff in diffs:
        links += left.get(diff.old or diff.path) == diff.old_id[:7] != ""
        left[diff.path] = diff.new_id[:7] or left.get(diff.old or "", "")
    return links
