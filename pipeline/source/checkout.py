"""The source under test: a folder or a git URL, seen through our own cached repository."""

import contextlib
import functools
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.errors import RigError, UsageError
from pipeline.patch.patches import Patch, accepted_in, make_patch
from pipeline.progress import Progress
from pipeline.source.apply import AlreadyApplied, Applied, apply_patch
from pipeline.source.folder import LocalRepository, Snapshot, find_folder
from pipeline.source.remote import NotOnServer, Remote, is_url, without_credentials
from pipeline.source.runner import Git
from pipeline.source.store import ObjectStore
from pipeline.source.worktrees import worktree
from pipeline.text import count

__all__ = ["AlreadyApplied", "Applied", "Checkout", "open_checkout"]

LEFT_OUT = " The run left out "
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


@dataclass(frozen=True)
class Checkout:
    """Any thread may call any method. `name` is fit to show. Where a tree is asked for, a commit will do."""

    name: str
    store: ObjectStore
    origin: LocalRepository | Remote

    def resolve(self, rev: str) -> str:
        """The commit that the user means by `rev`."""
        commit = None if rev.startswith("-") or "\0" in rev else self._lookup(rev.strip())
        if not commit:
            advice = "Run `git fetch --unshallow --tags` there" if self.store.shallow else "Fetch it"
            raise UsageError(f"{self.name} has no commit called {rev!r}. {advice}, or check the spelling.")
        return commit

    def _lookup(self, rev: str) -> str | None:
        if isinstance(self.origin, Remote):
            return self.store.find(f"{rev}^{{commit}}") or self.store.find(
                f"{rev.removeprefix('origin/')}^{{commit}}"
            )
        theirs = self.origin.git.attempt("rev-parse", "--verify", "--quiet", f"{rev}^{{commit}}")
        if theirs.code:
            # A commit that we fetched, or that their gc has dropped.
            return self.store.find(f"{rev}^{{commit}}") if re.match("[0-9a-f]{7}", rev) else None
        if not self.store.find(f"{theirs.text}^{{tree}}"):
            self.store.copy_from(self.origin.common)
        return self.store.find(f"{theirs.text}^{{commit}}")

    def require_fission(self, commit: str) -> None:
        for path in ("go.mod", "cmd/fission-bundle"):
            if not self.entry(commit, path):
                raise UsageError(
                    f"{self.name} is not a Fission checkout: {commit[:7]} has no {path}. "
                    "Check --src and --rev."
                )

    def uncommitted(self) -> bool:
        """Whether the folder has changes that `worktree_patch` would take."""
        if isinstance(self.origin, Remote):
            return False
        return self.origin.differs_from(self.tree(self._lookup("HEAD") or _EMPTY_TREE), self.store)

    def tree(self, commit: str) -> str:
        return self.store.git("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}").text

    def entry(self, tree: str, path: str) -> str | None:
        """The object id of a file or folder."""
        about = self._about(tree, path)
        return about[2] if about else None

    def read(self, tree: str, path: str) -> bytes | None:
        about = self._about(tree, path)
        return self.store.blob(about[2]) if about and about[1] == "blob" else None

    def _about(self, tree: str, path: str) -> list[str]:
        found = self.store.git("ls-tree", "-z", tree, "--", f":(literal){path.rstrip('/')}").records
        return found[0].partition("\t")[0].split() if found else []

    def grep(self, tree: str, pattern: str, paths: Sequence[str] = ()) -> list[tuple[str, int, str]]:
        """Path, line number and text of each match of a POSIX extended pattern, under git pathspecs."""
        answer = self.store.git.attempt("grep", "-nzIE", "-e", pattern, tree, "--", *paths)
        if answer.code > 1 or (answer.code and answer.err):
            raise RigError(f"Cannot search {self.name}: {answer.complaint}.", answer.err)
        return [
            (os.fsdecode(path)[len(tree) + 1 :], int(line), text.decode(errors="replace").rstrip("\r"))
            for path, line, text in re.findall(rb"([^\0]+)\0(\d+)\0([^\n]*)\n", answer.out)
        ]

    def apply(self, tree: str, patch: Patch, *, excludable: bool = True) -> Applied:
        """Raises Untestable, or its subclass AlreadyApplied. Only if `excludable` is --exclude advised."""
        return apply_patch(self.store, tree, patch, functools.cache(self._tips), excludable)

    @property
    def refs(self) -> Git:
        """The repository that has the user's branches and tags."""
        return self.origin.git if isinstance(self.origin, LocalRepository) else self.store.git

    def _tips(self) -> list[str]:
        return self.refs.attempt("show-ref", "--head", "--hash").text.split()

    def worktree(self, tree: str) -> contextlib.AbstractContextManager[Path]:
        """A scratch folder that holds exactly `tree`, and is the caller's alone until the block ends."""
        return worktree(self.store, tree)

    def commit_patches(self, spec: str) -> tuple[Patch, ...]:
        """One candidate: a commit's change from its first parent, or for `A..B` what B has added since A."""
        ends = re.split(r"\.\.\.?", spec, maxsplit=1)
        if len(ends) == 1:
            new = self.resolve(spec)
            old = self.first_parent(new)
        else:
            start, new = (self.resolve(end or "HEAD") for end in ends)
            old = self.store.git.attempt("merge-base", start, new).text
            if not old:
                raise UsageError(f"The ends of {spec} share no history in {self.name}. Check the range.")
        text = self.patch_between(old, new)
        if not text:
            raise UsageError(f"{spec} changes nothing. Name another commit, or a range as OLDER..NEWER.")
        patch = make_patch(re.sub(r"\b([0-9a-f]{10})[0-9a-f]{30}\b", r"\1", spec), text)
        return (replace(patch, base=old, accepts=accepted_in(self.messages(old, new))),)

    def messages(self, old: str, new: str) -> str:
        """Of the commits that `new` has and `old` lacks. `old` may be the empty tree."""
        return self.store.git("log", "--format=%B", new, f"^{old}").text

    def branch_warning(self, spec: str, rev: str) -> str | None:
        """A warning if `--commit` names a branch that is several commits ahead of `rev`."""
        names = {spec, spec.removeprefix("origin/")} if isinstance(self.origin, Remote) else {spec}
        listing = self.refs.attempt("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").text
        if not any(
            names & {ref, *(ref.split("/", depth)[-1] for depth in (1, 2))} for ref in listing.split()
        ):
            return None
        ahead = self.store.git(
            "rev-list", "--count", "--first-parent", self.resolve(spec), f"^{self.resolve(rev)}"
        )
        if int(ahead.text) < 2:
            return None
        return (
            f"{spec} has {ahead.text} commits that {rev} lacks, and --commit takes only the last. "
            f"For all of them, pass --commit {shlex.quote(f'{rev}..{spec}')}."
        )

    def worktree_patch(self) -> Patch:
        """The uncommitted changes, with the new files that are staged or that something reads."""
        snapshot = self.origin.snapshot(self.store) if isinstance(self.origin, LocalRepository) else None
        text = self.patch_between(self.resolve("HEAD"), snapshot.tree) if snapshot else b""
        return _edits(
            text, snapshot, f"{self.name} has no uncommitted changes. Edit a file there, or drop --worktree."
        )

    def edits_since(self, commit: str) -> Patch:
        """The patch from `commit` to the folder's files, including what was staged or committed meanwhile."""
        assert isinstance(self.origin, LocalRepository)
        snapshot = self.origin.snapshot(self.store)
        try:
            text = self.patch_between(commit, snapshot.tree) if snapshot else b""
        except RigError:
            self.store.copy_from(self.origin.common)
            text = self.patch_between(commit, snapshot.tree) if snapshot else b""
        return _edits(
            text, snapshot, f"{self.name} has no changes from {commit[:7]}, so there is nothing to try."
        )

    def first_parent(self, commit: str) -> str:
        """What a commit's change is measured from: the empty tree, for the first commit of all."""
        parents = self.store.parents(commit)
        return self.resolve(parents[0]) if parents else _EMPTY_TREE

    def patch_between(self, old: str, new: str) -> bytes:
        return self.store.git("diff-tree", "-p", "-M", "--binary", "--full-index", old, new).out


def _edits(text: bytes, snapshot: Snapshot | None, if_empty: str) -> Patch:
    left_out, note = snapshot.left_out if snapshot else (), ""
    if left_out:
        shown = ", ".join([*left_out[:10], "..."] if len(left_out) > 10 else left_out)
        files = count(len(left_out), "untracked file")
        note = f"{files} that no build, test or chart reads (`git add` brings one in): {shown}"
    if not text:
        raise UsageError(f"{if_empty}{LEFT_OUT}{note}" if note else if_empty)
    patch = make_patch("worktree", text)
    return replace(patch, repairs=(*patch.repairs, f"left out {note}")) if note else patch


@contextlib.contextmanager
def open_checkout(src: str, progress: Progress, values: Sequence[Path] = ()) -> Iterator[Checkout]:
    """`values` are the user's files of chart values."""
    try:
        checkout = _open_url(src, progress) if is_url(src) else _open_folder(src, progress, values)
    except OSError as error:
        raise RigError(
            f"Cannot copy the source into the cache: {error.filename or 'disk'}: {error.strerror}."
        ) from error
    yield checkout


def _open_store(source: str, progress: Progress) -> ObjectStore:
    store = ObjectStore(source)
    if store.heal():
        progress.warn(f"The cached copy of the source in {store.home} was damaged, and is being replaced.")
    return store


def _open_folder(src: str, progress: Progress, values: Sequence[Path]) -> Checkout:
    folder = replace(find_folder(src), values=values)
    store = _open_store(str(folder.common), progress)
    store.copy_from(folder.common)
    if any(folder.common.glob("objects/pack/*.promisor")):
        progress.warn(f"{src} is a partial clone, so only commits that it has checked out can be built.")
    return Checkout(src, store, folder)


def _open_url(url: str, progress: Progress) -> Checkout:
    name, remote = without_credentials(url), Remote(url)
    store = _open_store(name, progress)
    try:
        with progress.step(f"Fetching {name}"), store.locked():
            remote.fetch(
                store, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*", "HEAD*:refs/default/tip*"
            )
    except NotOnServer as error:
        raise UsageError(str(error), error.detail) from None
    return Checkout(name, store, remote)
