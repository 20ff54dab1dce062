"""The revert of a commit as a patch. It is worked out in our own copy, so the user's checkout is only read."""

from pipeline.errors import RigError, Untestable
from pipeline.source.checkout import Checkout

_MOST_NAMED = 3
_IDENTITY = (("user.name", "bench"), ("user.email", "bench@example.invalid"))


def revert(checkout: Checkout, commit: str, onto: str) -> bytes:
    """What `git revert -m 1` would do at `onto`. Raises Untestable if that is not clean."""
    git = checkout.store.git.given(*_IDENTITY)
    # Two children of the commit make it the merge base, which git takes as a flag only since 2.40.
    sides = [
        git("commit-tree", "-p", commit, "-m", "A side of a revert", checkout.tree(side)).text
        for side in (onto, checkout.first_parent(commit))
    ]
    merged = git.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides)
    if merged.code > 1 or not merged.records:
        raise RigError(f"Cannot revert {commit[:9]}, which takes git 2.38 or later: {merged.complaint}.")
    tree, *conflicts = merged.records
    if merged.code:
        rest = f" and {len(conflicts) - _MOST_NAMED} more" if len(conflicts) > _MOST_NAMED else ""
        raise Untestable(f"It conflicts in {', '.join(conflicts[:_MOST_NAMED]) or 'a folder'}{rest}.")
    if not (patch := checkout.patch_between(onto, tree)):
        raise Untestable(f"Its revert changes nothing at {onto[:9]}.")
    return patch
