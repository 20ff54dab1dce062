"""Patches that nobody has compiled before, for any checkout with a pool manager."""

import difflib
import re
import secrets
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.source.checkout import Checkout

_FILE = "pkg/executor/executortype/poolmgr/gpm.go"


def new_patches(checkout: Checkout, commit: str, folder: Path, passing: list[bool]) -> list[Path]:
    """Each makes IsValid always say yes, which reuses pods, or always no, which leaks them."""
    lines = (checkout.read(commit, _FILE) or b"").decode().splitlines(keepends=True)
    at = next((n + 1 for n, line in enumerate(lines) if re.match(r"func .* IsValid\(.*\{\s*$", line)), None)
    if at is None:
        raise UsageError(f"The benchmark patches IsValid in {_FILE}, which {checkout.name} does not have.")
    paths = []
    for valid in passing:
        # The random word is all that differs between contestants, and keeps each out of the others' caches.
        word = secrets.token_hex(6)
        added = f'\tif println("bench {word}"); true {{\n\t\treturn {str(valid).lower()}\n\t}}\n'
        changed = [*lines[:at], *added.splitlines(keepends=True), *lines[at:]]
        paths.append(folder / f"{'pass' if valid else 'fail'}-{word}.patch")
        paths[-1].write_text("".join(difflib.unified_diff(lines, changed, f"a/{_FILE}", f"b/{_FILE}")))
    return paths
