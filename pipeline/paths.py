"""Where our own files are, and how they are written."""

import os
import sys
import tempfile
from pathlib import Path

import platformdirs


def resource(relative: str) -> Path:
    """A file that travels with the product, such as `manifests/smoke.yaml`, in a checkout or a wheel."""
    package = Path(__file__).parent
    installed = package / "_data"
    return (installed if installed.is_dir() else package.parent) / relative


def program_name() -> str:
    """So that a suggested command starts as the user's own did."""
    return {"fission-pipeline": "fission-pipeline", "inv": "inv"}.get(Path(sys.argv[0]).name, "./run")


def user_path(name: str | Path) -> Path:
    """With `~` expanded. Path.expanduser raises for an unknown user; this leaves the name alone."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def make_results_folder(folder: Path) -> None:
    """It may be inside the user's checkout, whose `git status` must not change."""
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")


def cache_dir(name: str) -> Path:
    """A folder of ours that can be deleted between runs at the cost of time alone."""
    chosen = os.environ.get("FISSION_PIPELINE_CACHE")
    folder = (Path(chosen).absolute() if chosen else platformdirs.user_cache_path("fission-pipeline")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_atomically(path: Path, text: str) -> None:
    """After a kill or a full disk, `path` holds the old text or the new, whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(handle, "w", encoding="utf-8", errors="replace") as file:
            file.write(text)
            file.flush()
            os.fsync(handle)
        draft.chmod(0o644)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
