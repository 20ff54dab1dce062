"""Where our own files are, and how they are written."""

import os
import tempfile
from pathlib import Path

import platformdirs


def resource(relative: str) -> Path:
    """A file that travels with the product, such as `manifests/smoke.yaml`, in a checkout or a wheel."""
    package = Path(__file__).parent
    installed = package / "_data"
    return (installed if installed.is_dir() else package.parent) / relative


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
