"""The faults to try: our planted ones, or the user's patches and reverted commits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.reverts import revert
from pipeline.errors import Untestable, UsageError
from pipeline.patch.patches import read_patches
from pipeline.paths import resource
from pipeline.source import history
from pipeline.source.checkout import Checkout


@dataclass(frozen=True)
class Fault:
    group: str
    name: str
    file: Path


@dataclass(frozen=True)
class FaultSet:
    faults: tuple[Fault, ...]
    harmless: tuple[Fault, ...] = ()
    unreverted: tuple[tuple[str, str], ...] = ()
    """Each commit that does not revert cleanly, and why."""


def planted() -> FaultSet:
    files = sorted(resource("patches/faults").glob("*/*.patch"))
    harmless = sorted(resource("patches/harmless").glob("*.patch"))
    return FaultSet(
        tuple(Fault(file.parent.name, file.stem, file) for file in files),
        tuple(Fault("harmless", file.stem, file) for file in harmless),
    )


def given(
    checkout: Checkout, onto: str, patches: Sequence[str], reverts: Sequence[str], scratch: Path
) -> FaultSet:
    """Each of `reverts` may list several commits."""
    files = dict.fromkeys(file for place in patches for file in _patch_files(place))
    # A file that is no patch is better found now than by the run.
    read_patches([str(file) for file in files])
    faults, unreverted = [Fault(file.parent.name, file.stem, file) for file in files], []
    named = [name for names in reverts for name in re.findall(r"[^\s,]+", names)]
    if reverts and not named:
        raise UsageError("--revert names no commit.")
    for commit in dict.fromkeys(map(checkout.resolve, named)):
        name = f"{commit[:9]} {history.describe(checkout, commit).subject}"
        file = scratch / f"revert-{commit[:9]}.patch"
        try:
            file.write_bytes(revert(checkout, commit, onto))
        except Untestable as error:
            unreverted.append((name, str(error)))
        else:
            faults.append(Fault("reverts", name, file))
    return FaultSet(tuple(faults), unreverted=tuple(unreverted))


def _patch_files(place: str) -> list[Path]:
    """Each file is a fault of its own, even where `validate` would read a folder as one series."""
    path = Path(place).expanduser().absolute()
    if not path.is_dir():
        return [path]
    if not (files := sorted(file for file in path.rglob("*") if file.suffix in (".patch", ".diff"))):
        raise UsageError(f"{place} holds no .patch or .diff file. Check --patch.")
    return files
