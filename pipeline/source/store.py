"""Our own bare repository, which holds a copy of the source's objects and all that we make from them."""

import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import filelock

from pipeline.errors import RigError
from pipeline.paths import cache_dir, write_atomically
from pipeline.source.integrity import remove_damaged
from pipeline.source.runner import NO_SETTINGS, Git

Entries = dict[str, tuple[str, str]]

_LAYOUT = "v1"
_MOST_PACKS = 12  # Each copy or fetch adds one, and git looks through them all.
_MOST_LOOSE = 1000  # Every run checks each of them.
_LOCK_SECONDS = 900  # Longer than the fetch that may be holding it.
_LEFTOVERS = ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*", "objects/pack/.tmp-*")
_FILES = {
    "config": "[core]\n\trepositoryformatversion = 0\n\tbare = true\n",
    "info/attributes": "* -text -ident -filter -working-tree-encoding !eol !diff !merge\n",
    "HEAD": "ref: refs/default/tip\n",
}


class ObjectStore:
    def __init__(self, source: str) -> None:
        self.home = cache_dir("source") / f"{_LAYOUT}-{hashlib.sha256(os.fsencode(source)).hexdigest()[:16]}"
        self.git = Git(self.home / "git", NO_SETTINGS).given(
            ("core.quotePath", "false"), ("core.protectNTFS", "false")
        )
        self.objects = self.git.directory / "objects"
        for folder in ("objects/pack", "refs"):
            (self.git.directory / folder).mkdir(parents=True, exist_ok=True)
        for name, text in _FILES.items():
            path = self.git.directory / name
            if not path.is_file() or path.read_bytes() != text.encode():
                write_atomically(path, text)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """For changing refs, packs or the shallow list. Adding single objects needs no lock."""
        try:
            held = filelock.FileLock(self.home / "lock").acquire(timeout=_LOCK_SECONDS)
        except filelock.Timeout:
            raise RigError(f"Another run has held {self.home} for {_LOCK_SECONDS} s. End that run.") from None
        with held:
            for left_by_a_kill in [
                path for pattern in _LEFTOVERS for path in self.git.directory.glob(pattern)
            ]:
                left_by_a_kill.unlink(missing_ok=True)
            yield

    def heal(self) -> bool:
        """Whether anything was damaged. Call it before copying or fetching, which put back what it drops."""
        with self.locked():
            return remove_damaged(self.git.directory)

    def find(self, name: str) -> str | None:
        """The id of an object that we hold, named as git names them."""
        answer = self.git.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", name)
        return answer.text if answer.code == 0 and re.fullmatch("[0-9a-f]{40}", answer.text) else None

    def blob(self, blob_id: str) -> bytes:
        return self.git("cat-file", "blob", blob_id).out

    def add_blob(self, content: bytes) -> str:
        return self.git("hash-object", "-w", "--stdin", stdin=content).text

    def entries(self, tree: str) -> Entries:
        """The mode and id of every file, by path."""
        records = (record.partition("\t") for record in self.git("ls-tree", "-rz", tree).records)
        return {path: (about[:6], about[-40:]) for about, _, path in records}

    @contextlib.contextmanager
    def index(self, entries: Entries) -> Iterator[Git]:
        """Git, with a scratch index that holds these files."""
        listing = "".join(f"{mode} {blob}\t{path}\0" for path, (mode, blob) in sorted(entries.items()))
        with tempfile.TemporaryDirectory() as scratch:
            git = self.git.given(GIT_INDEX_FILE=Path(scratch, "index"))
            git("update-index", "-z", "--index-info", stdin=os.fsencode(listing))
            yield git

    @property
    def shallow(self) -> bool:
        return (self.git.directory / "shallow").exists()

    def copy_from(self, common: Path) -> None:
        """Take what is new in a repository on this machine.

        The objects are copied, not shared: the user's gc may delete theirs, and git would change their times.
        """
        quoted = str(common / "objects").replace("\\", "\\\\").replace('"', '\\"')
        both = self.git.given(GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{quoted}"')
        with self.locked():
            if new := sorted(_object_ids(both) - _object_ids(self.git)):
                # A damaged object of theirs is listed as missing, and matters only if a commit needs it.
                listing = both("cat-file", "--batch-check", "--buffer", stdin=b"\n".join(new)).out
                sound = b"\n".join(re.findall(rb"(?m)^(\w+) (?!missing)", listing))
                both("pack-objects", "--window=0", "--non-empty", self.objects / "pack/pack", stdin=sound)
            self._mark_shallow(common)
            self.compact()

    def compact(self) -> None:
        """Call it with the lock held. A failure costs only disk."""
        packs, loose = (len(list(self.objects.glob(pattern))) for pattern in ("pack/*.idx", "??/*"))
        if packs > _MOST_PACKS or loose > _MOST_LOOSE:
            self.git.attempt("repack", "-adq", "--keep-unreachable", "--no-write-bitmap-index")

    def _mark_shallow(self, common: Path) -> None:
        """History ends where either side says so, unless we have since got the parents."""
        listing = self.git.directory / "shallow"
        listed = {
            word
            for path in (listing, common / "shallow")
            if path.exists()
            for word in path.read_text().split()
        }
        ends = sorted(commit for commit in listed if self._lacks_a_parent(commit))
        if ends:
            write_atomically(listing, "".join(f"{commit}\n" for commit in ends))
        else:
            listing.unlink(missing_ok=True)

    def _lacks_a_parent(self, commit: str) -> bool:
        return any(not self.find(f"{parent}^{{commit}}") for parent in self.parents(commit))

    def parents(self, commit: str) -> list[str]:
        """As the commit records them, even where a shallow history hides them."""
        header = self.git.attempt("cat-file", "commit", commit).text.partition("\n\n")[0]
        return re.findall(r"^parent (\w+)$", header, re.MULTILINE)


def _object_ids(git: Git) -> set[bytes]:
    return set(
        git("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)").out.split()
    )
