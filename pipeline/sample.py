"""The sample: a miniature Fission, written out as a git repository with a fixed history."""

import os
import shutil
from pathlib import Path

from pipeline import process
from pipeline.errors import UsageError
from pipeline.paths import resource

# The files of sample/history carry this author too, and their own dates.
_IDENTITY = ("-c", "user.name=fission-pipeline sample", "-c", "user.email=sample@example.invalid")
_FIRST_DATE = "2025-01-01T12:00:00+0000"


def sample_patch(name: str) -> Path:
    """`name` is relative to sample/patches, such as `faults/release-lost`; `.patch` is optional."""
    folder = resource("sample/patches")
    path = folder / f"{name.removesuffix('.patch')}.patch"
    if not path.is_file():
        raise UsageError(f"The sample has no patch named {name}. Its patches are in {folder}.")
    return path


def require_vacant(folder: Path) -> None:
    """Refuse a place where the sample could overwrite something, or cannot be written."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UsageError(f"{nearest} is not a folder. Name a new or empty folder for the sample.")
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        raise UsageError(f"{nearest} is not writable. Name another folder for the sample.")
    if nearest == folder and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty. Name a new or empty folder for the sample.")


def write_sample(folder: Path) -> None:
    """Branch `main` runs from the tag `good` to the tag `bad`, with the same commit ids everywhere.

    The tag `timer` is one commit after `good`, on a branch of its own.
    """
    require_vacant(folder)
    existed = folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _copy_tree(folder)
        _commit_history(folder)
    except BaseException:
        # Half a history would pass for a sample, and block the next attempt.
        for child in folder.iterdir():
            shutil.rmtree(child) if child.is_dir() else child.unlink()
        if not existed:
            folder.rmdir()
        raise


def _copy_tree(folder: Path) -> None:
    """Contents alone: an installed copy's modes would change the commit ids, or be read-only."""
    tree = resource("sample/tree")
    for source in tree.rglob("*"):
        if source.is_file():
            copy = folder / source.relative_to(tree)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)


def _commit_history(folder: Path) -> None:
    history = sorted(resource("sample/history").glob("*.patch"))
    _git(folder, "init", "--initial-branch=main", "--object-format=sha1")
    _git(folder, "add", ".")
    _git(folder, "commit", "--no-verify", "--message=Start a miniature Fission", f"--date={_FIRST_DATE}")
    _git(folder, "tag", "good")
    _git(folder, "checkout", "-b", "with-timer")
    _git(folder, "am", "--committer-date-is-author-date", resource("sample/timer.patch"))
    _git(folder, "tag", "timer")
    _git(folder, "checkout", "main")
    _git(folder, "am", "--committer-date-is-author-date", *history)
    _git(folder, "tag", "bad")


def _git(folder: Path, *arguments: str | Path) -> None:
    # An empty environment: no HOME hides the user's config, hooks and ignore rules, and a GIT_DIR
    # inherited from a hook would send these commits to the user's own repository.
    alone = (
        *("env", "-i", f"PATH={os.environ.get('PATH', os.defpath)}"),
        *("GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", f"GIT_COMMITTER_DATE={_FIRST_DATE}"),
    )
    process.run(
        [*alone, "git", *_IDENTITY, "-c", "maintenance.auto=false", *arguments], seconds=60, cwd=folder
    )
