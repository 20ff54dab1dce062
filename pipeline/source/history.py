"""Questions about commits, and fetching new ones. Commits are full ids, as `Checkout.resolve` gives them."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.errors import RigError, UsageError
from pipeline.source.checkout import Checkout
from pipeline.source.folder import LocalRepository
from pipeline.source.remote import NotOnServer, Remote, is_url, without_credentials

_RELEASE = re.compile(r"^(\w+) refs/tags/(v\d+\.\d+\.\d+)(?:\^\{\})?$", re.MULTILINE)
_ACCESS_SETTINGS = r"^(http\.|credential\.|core\.sshcommand$)"


@dataclass(frozen=True)
class CommitInfo:
    commit: str
    subject: str
    author: str
    files: tuple[str, ...]


def first_parents(checkout: Checkout, old: str, new: str) -> tuple[str, ...]:
    """The first-parent line of `new` that `old` lacks, oldest first."""
    return tuple(checkout.store.git("rev-list", "--first-parent", "--reverse", new, f"^{old}").text.split())


def parents(checkout: Checkout, commit: str) -> tuple[str, ...]:
    return tuple(checkout.store.git("rev-parse", f"{commit}^@").text.split())


def merge_base(checkout: Checkout, a: str, b: str) -> str | None:
    answer = checkout.store.git.attempt("merge-base", a, b)
    if answer.code > 1:
        raise RigError(f"Cannot compare {a[:7]} with {b[:7]}: {answer.complaint}.", answer.err)
    return answer.text or None


def is_ancestor(checkout: Checkout, a: str, b: str) -> bool:
    """Whether `b` is `a` or descends from it."""
    return checkout.store.git("rev-list", "-1", a, f"^{b}").text == ""


def has_commit(checkout: Checkout, commit: str) -> bool:
    return checkout.store.find(f"{commit}^{{commit}}") is not None


def describe(checkout: Checkout, commit: str) -> CommitInfo:
    """A merge's files are those that it changed from its first parent."""
    git = checkout.store.git
    full, author, subject = git("log", "-1", "--format=%H%x00%an%x00%s", commit).text.split("\0", 2)
    against = parents(checkout, full)[:1] or ("--root",)
    files = git("diff-tree", "-r", "-z", "--name-only", "--no-commit-id", *against, full).records
    return CommitInfo(full, subject, author, tuple(files))


def subjects(checkout: Checkout, commits: Sequence[str]) -> dict[str, str]:
    """Each commit's subject, by its id."""
    if not commits:
        return {}
    listing = "".join(f"{commit}\n" for commit in commits).encode()
    answer = checkout.store.git("log", "-z", "--no-walk=unsorted", "--format=%H%s", "--stdin", stdin=listing)
    return {record[:40]: record[40:] for record in answer.out.decode(errors="replace").split("\0") if record}


def trailers(checkout: Checkout, old: str, new: str, key: str) -> tuple[str, ...]:
    """Its values in the commits that `new` has and `old` lacks. Any line counts, as a squash joins messages."""
    messages = checkout.messages(old, new)
    return tuple(dict.fromkeys(re.findall(rf"(?mi)^[ \t]*{re.escape(key)}:[ \t]*(\S.*?)\s*$", messages)))


def diff(checkout: Checkout, old: str, new: str, paths: Sequence[str] = ()) -> str:
    """A diff to show to people, not to apply."""
    return checkout.store.git("diff-tree", "-p", "-M", old, new, "--", *paths).out.decode(errors="replace")


def revert_patch(checkout: Checkout, commit: str) -> bytes:
    """A patch that undoes a commit, or all that a merge brought in."""
    return checkout.patch_between(commit, checkout.first_parent(commit))


def upstream_tag(checkout: Checkout, commit: str) -> str | None:
    """The nearest release in a commit's history."""
    found = _RELEASE.findall(checkout.refs.attempt("show-ref", "--tags", "--dereference").text)
    releases: dict[str, str] = dict(sorted(found, key=lambda pair: [int(n) for n in pair[1][1:].split(".")]))
    ancestors = checkout.store.git("rev-list", "--date-order", commit).text.split()
    return next((releases[ancestor] for ancestor in ancestors if ancestor in releases), None)


def fetch_branch(checkout: Checkout, branch: str) -> str:
    """A branch's tip as its remote has it now, or as the folder has it when it has no remote."""
    store, origin = checkout.store, checkout.origin
    if branch.startswith("-") or store.git.attempt("check-ref-format", f"refs/heads/{branch}").code:
        raise UsageError(f"{branch!r} is not a branch's name. Check --branch.")
    remote, ref = (
        _upstream(origin, branch) if isinstance(origin, LocalRepository) else (origin, f"refs/heads/{branch}")
    )
    local = _local_tip(checkout, f"refs/heads/{branch}")
    head = _local_tip(checkout, "HEAD")
    with store.locked():
        tip = local
        if remote:
            if head:
                # Tells the server what we have, so that it sends only the rest.
                store.git("update-ref", "refs/default/tip", head)
            try:
                remote.fetch(store, f"{ref}:refs/fetched/tip")
                tip = store.find("refs/fetched/tip^{commit}")
            except NotOnServer as error:
                if "remote ref" not in error.detail:
                    raise
                tip = local if isinstance(origin, LocalRepository) and not _tracking(origin, branch) else None
        if not tip:
            where = without_credentials(remote.url) if remote else checkout.name
            raise UsageError(f"{where} has no branch {branch}. Check --branch.")
        # A later night may need this commit after a force-push has dropped it.
        store.git("update-ref", f"refs/seen/{tip}", tip)
    return tip


def _local_tip(checkout: Checkout, ref: str) -> str | None:
    try:
        return checkout.resolve(ref) if isinstance(checkout.origin, LocalRepository) else None
    except UsageError:
        return None


def _tracking(folder: LocalRepository, branch: str) -> tuple[str, str] | None:
    """The remote and its ref that the user has tied a branch to."""
    settings = dict(folder.settings(r"^branch\."))
    name, ref = settings.get(f"branch.{branch}.remote", "."), settings.get(f"branch.{branch}.merge")
    return (name, ref) if ref and name != "." else None


def _upstream(folder: LocalRepository, branch: str) -> tuple[Remote | None, str]:
    names = folder.git("remote").text.split()
    prefix, _, rest = branch.partition("/")
    if tracking := _tracking(folder, branch):
        name, ref = tracking
    elif rest and prefix in names:
        name, ref = prefix, f"refs/heads/{rest}"
    elif names:
        name, ref = "origin" if "origin" in names else names[0], f"refs/heads/{branch}"
    else:
        return None, ""
    url = folder.git("ls-remote", "--get-url", "--end-of-options", name).text
    if not is_url(url) and ":" not in url.partition("/")[0]:
        url = str((folder.files or folder.common) / url)
    # These settings can name commands, so another user's are not followed.
    own = folder.common.stat().st_uid == os.geteuid()
    return Remote(url, folder.settings(_ACCESS_SETTINGS, "--local") if own else ()), ref
