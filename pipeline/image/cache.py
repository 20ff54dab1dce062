"""What was built from what. Only names and hashes are kept: Go and the registry hold the bytes."""

import contextlib
import hashlib
import json
import os
import shutil
import time
from pathlib import Path

from pipeline.paths import cache_dir, write_atomically

_DAY = 86400


def key_of(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True, default=os.fspath).encode()).hexdigest()


def recall(key: str) -> str | None:
    """A damaged entry counts as absent, so its work is done again and it is replaced."""
    try:
        check, _, value = _entry(key).read_text(encoding="utf-8").partition("\n")
    except (OSError, ValueError):
        return None
    return value if check == key_of(key, value) else None


def remember(key: str, value: str) -> None:
    write_atomically(_entry(key), f"{key_of(key, value)}\n{value}")


def _entry(key: str) -> Path:
    return cache_dir("built") / f"{key}.checked"


def prune() -> None:
    """Drops old entries, and the binaries that a killed run left."""
    for folder, days in (("built", 60), ("charts", 60), ("recordings", 60), ("binaries", 1)):
        for path in cache_dir(folder).iterdir():
            with contextlib.suppress(OSError):
                if time.time() - path.stat().st_mtime > days * _DAY:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
