"""What was built from what. Only names and hashes are kept: Go and the registry hold the bytes."""

import contextlib
import hashlib
import json
import os
import shutil
import time

from pipeline.paths import cache_dir, write_atomically

_DAY = 86400


def key_of(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True, default=os.fspath).encode()).hexdigest()


def recall(key: str) -> str | None:
    try:
        return (cache_dir("built") / key).read_text() or None
    except (OSError, ValueError):
        return None


def remember(key: str, value: str) -> None:
    write_atomically(cache_dir("built") / key, value)


def prune() -> None:
    """Drops old entries, and the binaries that a killed run left."""
    for folder, days in (("built", 60), ("charts", 60), ("binaries", 1)):
        for path in cache_dir(folder).iterdir():
            with contextlib.suppress(OSError):
                if time.time() - path.stat().st_mtime > days * _DAY:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
