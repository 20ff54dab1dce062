"""The user's own checkout, which is only ever read."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.paths import user_path
from pipeline.source.runner import Git
from pipeline.source.store import ObjectStore
from pipeline.source.untracked import read_by_something

# The settings that decide what counts as a change.
_FILE_SETTINGS = r"^core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile)$"


@dataclass(frozen=True)
class Snapshot:
    tree: str
    left_out: tuple[str, ...]
    """The untracked files that nothing reads."""


@dataclass(frozen=True)
class LocalRepository:
    """`common` holds the objects, which linked worktrees share. A bare repository has no `files`."""

    git: Git
    common: Path
    files: Path | None
    values: Sequence[Path] = ()
    """The user's values for the chart, which may name files in it."""

    def settings(self, pattern: str, *scope: str) -> tuple[tuple[str, str], ...]:
        found = self.git.attempt("config", *scope, "--includes", "-z", "--get-regexp", pattern).records
        parts = (record.partition("\n") for record in found)
        return tuple((key, value if given else "true") for key, given, value in parts)

    def differs_from(self, tree: str, store: ObjectStore) -> bool:
        with self._staging(store) as git:
            # Look for new files first, so that a large one need not be read.
            return git is not None and (
                bool(self._read_of(git, _new_files(git))) or git("write-tree", "--missing-ok").text != tree
            )

    def snapshot(self, store: ObjectStore) -> Snapshot | None:
        """The tree with every change, and each new file that is staged or read, written to our store."""
        with self._staging(store) as git:
            if git is None:
                return None
            read = self._read_of(git, new := _new_files(git))
            names = b"".join(os.fsencode(path) + b"\0" for path in read)
            git("update-index", "--add", "--replace", "-z", "--stdin", stdin=names)
            return Snapshot(git("write-tree", "--missing-ok").text, tuple(sorted({*new} - {*read})))

    def _read_of(self, git: Git, new: Sequence[str]) -> list[str]:
        assert self.files
        return read_by_something(git, self.files, new, self.values)

    @contextlib.contextmanager
    def _staging(self, store: ObjectStore) -> Iterator[Git | None]:
        """A copy of their index with the changes to tracked files added; None if nothing is checked out."""
        if not self.files or not (self.git.directory / "index").exists():
            yield None
            return
        # Git runs in a stand-in for their .git, so that it can neither write there nor run their filters.
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            (scratch / "refs").mkdir()
            (scratch / "info").mkdir()
            (scratch / "HEAD").write_text("ref: refs/heads/none\n")
            for index in (self.git.directory / "index", *self.git.directory.glob("sharedindex.*")):
                shutil.copy2(index, scratch)
            for rules in ("info/exclude", "info/attributes"):
                with contextlib.suppress(FileNotFoundError):
                    shutil.copyfile(self.common / rules, scratch / rules)
            git = Git(scratch).given(
                *self.settings(_FILE_SETTINGS),
                ("core.safecrlf", "false"),
                GIT_CONFIG_GLOBAL=os.devnull,
                GIT_CONFIG_NOSYSTEM="1",
                GIT_WORK_TREE=self.files,
                GIT_OBJECT_DIRECTORY=store.objects,
            )
            git("add", "--update")
            yield git


def _new_files(git: Git) -> list[str]:
    # A name that ends in a slash is another repository, lying inside this one.
    found = git("ls-files", "-z", "--others", "--exclude-standard").records
    return [path for path in found if not path.endswith("/")]


def find_folder(src: str) -> LocalRepository:
    try:
        top = user_path(src).resolve()
        if not src or not top.is_dir():
            raise UsageError(f"There is no folder {src}. Pass a Fission checkout or a git URL as --src.")
        dot_git = top / ".git"
        directory = dot_git if dot_git.is_dir() else top
        if dot_git.is_file():
            directory = (top / os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir:").strip()).resolve()
    except OSError as error:
        raise UsageError(f"Cannot read {src}: {error.strerror}. Check --src.") from error
    # Naming the directory stops git from settling for a repository further up, or minding who owns it.
    git = Git(directory)
    answer = git.attempt("rev-parse", "--show-object-format", "--git-common-dir")
    if answer.code:
        raise UsageError(
            f"{src} is not a git repository. Pass the top folder of a Fission checkout as --src.", answer.err
        )
    hashes, _, common = os.fsdecode(answer.out).rstrip("\n").partition("\n")
    if hashes != "sha1":
        raise UsageError(f"{src} names its objects by {hashes}, which is not supported. Use a SHA-1 clone.")
    return LocalRepository(git, (directory / common).resolve(), None if directory == top else top)
