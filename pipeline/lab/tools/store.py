"""Where fetched tools are kept, and the rule that a half-finished fetch is never used."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import filelock
import platformdirs

from pipeline.errors import RigError

_FINISHED = ".finished-1"
FETCH_SECONDS = 900


def tools_dir() -> Path:
    """It is outside the build cache, so that emptying or moving that cache causes no download."""
    chosen = os.environ.get("FISSION_PIPELINE_TOOLS")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("fission-pipeline") / "tools"


def fetched(name: str, fill: Callable[[Path], None]) -> Path:
    """The folder `name`, which `fill` fills once. Filled in place, as conda packages embed their path."""
    folder = tools_dir() / name
    if (folder / _FINISHED).exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(folder.parent / f"{name}.lock", timeout=FETCH_SECONDS):
            if not (folder / _FINISHED).exists():
                if folder.exists():
                    shutil.rmtree(folder)
                folder.mkdir()
                fill(folder)
                (folder / _FINISHED).touch()
    except filelock.Timeout as error:
        raise RigError(f"Another run has been fetching {folder} for too long. Stop it, and retry.") from error
    return folder


def package_of(path: Path) -> Path | None:
    """The fetched folder that holds `path`, if one does."""
    return next((folder for folder in path.parents if (folder / _FINISHED).exists()), None)


def python_module(module: str) -> list[str]:
    """The command that runs one of our modules with our packages, whoever runs it and from wherever."""
    paths = [str(Path(__file__).parents[3]), *(path for path in sys.path if path.endswith("-packages"))]
    # -B: root must leave no bytecode among the user's files.
    return ["env", f"PYTHONPATH={os.pathsep.join(paths)}", sys.executable, "-B", "-P", "-m", module]
