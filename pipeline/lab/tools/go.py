"""A Go that is new enough for a checkout."""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import RigError
from pipeline.lab.tools.conda import GO_VERSION, conda_tool
from pipeline.lab.tools.store import FETCH_SECONDS
from pipeline.process import run
from pipeline.progress import Progress

_VERSION = re.compile(r"(\d+)\.(\d+)(?:\.(\d+)|(beta|rc)(\d+))?")
_GO_LINE = re.compile(rf"^[ \t]*go[ \t]+({_VERSION.pattern})", re.MULTILINE)
# The first Go that has -buildvcs, which every build of ours passes.
_OLDEST = "1.18"
_FIRST_TO_SWITCH = "1.21"


@dataclass(frozen=True)
class Go:
    """`version` reads like `1.26.3`. With `env` added to ours, `path` is that version in any folder."""

    path: Path
    version: str
    env: Mapping[str, str]


def go_for(go_mod: str, progress: Progress) -> Go:
    """`go_mod` is the file's text. Its `toolchain` line is only a suggestion, and costs no download."""
    needed = needed_by(go_mod)
    if (found := shutil.which("go")) and (go := _from_path(Path(found).absolute(), needed, progress)):
        return go
    path = conda_tool("go", progress)
    env = {
        "GOROOT": str(path.parents[1] / "go"),
        "GOTOOLCHAIN": "local",
        "PATH": f"{path.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
    }
    if order(GO_VERSION) >= order(needed):
        return Go(path, GO_VERSION, env)
    env["GOTOOLCHAIN"] = _toolchain(needed)
    with progress.step(f"Switching to {env['GOTOOLCHAIN']}"):
        version, said = _ask(path, env)
    if order(version) < order(needed):
        raise RigError(
            f"This checkout needs Go {needed}, which Go {GO_VERSION} could not download"
            f"{'' if version else f' ({said})'}. Put Go {needed} or later on PATH, or check GOPROXY."
        )
    return Go(path, version, env)


def require_go(go_mod: str, progress: Progress) -> str:
    """Raises what `go_for` would, or says where the Go comes from. It fetches one only if nothing else can tell."""
    needed, found = needed_by(go_mod), shutil.which("go")
    have = _ask(Path(found), {"GOTOOLCHAIN": "local"})[0] if found else ""
    if order(have) < order(needed):
        if order(GO_VERSION) >= order(needed):
            return f"The checkout needs Go {needed}, which PATH lacks, so a build fetches one."
        have = go_for(go_mod, progress).version
    return f"Go {have}; the checkout needs {needed}."


def needed_by(go_mod: str) -> str:
    line = _GO_LINE.search(go_mod)
    return max(line[1] if line else _OLDEST, _OLDEST, key=order)


def order(version: str) -> tuple[int, ...]:
    """Go's own order: 1.21 < 1.21rc1 < 1.21.0 < 1.21.1."""
    found = _VERSION.match(version)
    if not found:
        return ()
    major, minor, patch, kind, number = found.groups()
    stage = 3 if patch else {None: 0, "beta": 1, "rc": 2}[kind]
    return (int(major), int(minor), stage, int(patch or number or 0))


def _from_path(path: Path, needed: str, progress: Progress) -> Go | None:
    version, setting = _ask(path, {})
    if not version:
        return None
    if order(version) >= order(needed):
        chosen = setting.partition("+")[0]
        return Go(path, version, {"GOTOOLCHAIN": chosen if chosen.startswith("go") else "local"})
    if order(version) < order(_FIRST_TO_SWITCH) or not setting.endswith(("auto", "path")):
        return None
    name = _toolchain(needed)
    # With `path`, the user allows a switch but no download.
    env = {"GOTOOLCHAIN": f"{name}+path" if setting.endswith("path") else name}
    with progress.step(f"Switching to {name}"):
        version, _ = _ask(path, env)
    return Go(path, version, env) if order(version) >= order(needed) else None


def _toolchain(needed: str) -> str:
    # `go 1.25` names a language; its first toolchain is 1.25.0.
    return f"go{needed}.0" if re.fullmatch(r"\d+\.\d+", needed) else f"go{needed}"


def _ask(path: Path, env: Mapping[str, str]) -> tuple[str, str]:
    """The version and the GOTOOLCHAIN setting. When this Go does not work: no version, and why."""
    try:
        # From the root, where no go.mod can make it switch.
        said = run([path, "env", "GOVERSION", "GOTOOLCHAIN"], cwd=Path("/"), env=env, seconds=FETCH_SECONDS)
    except RigError as error:
        return "", str(error).rstrip(".")
    version, _, setting = said.stdout.partition("\n")
    found = _VERSION.search(version)
    return (found[0] if found else ""), setting.strip()
