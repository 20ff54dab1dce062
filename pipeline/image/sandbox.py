"""Where a candidate's test binaries run, so that they see none of the user's files."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pipeline import process
from pipeline.errors import RigError
from pipeline.image.container import ContainerEngine
from pipeline.lab.tools.conda import conda_tool
from pipeline.lab.tools.store import python_module
from pipeline.paths import resource
from pipeline.progress import Progress

UNSANDBOXED = "FISSION_PIPELINE_UNSANDBOXED_TESTS"


class NoSandbox(Exception):
    """This machine cannot isolate a test. That leaves the tests untried, and is no error."""


@dataclass(frozen=True)
class Sandbox:
    command: tuple[str, ...]
    """Takes the tree, a test binary and its arguments, and runs in the package's folder."""
    env: Mapping[str, str] = field(default_factory=dict)
    """What Go and the command need. A test gets none of it."""


# For packages that have no tests, and need only compile.
NOTHING_RUNS = Sandbox(("false",))


def find_sandbox(docker_host: str | None, progress: Progress) -> Sandbox:
    """Bubblewrap, or else a container. Raises NoSandbox."""
    try:
        return bubblewrap(progress)
    except RigError as error:
        reasons = str(error)
    try:
        return container(docker_host)
    except RigError as error:
        reasons += f" {error}"
    if os.environ.get(UNSANDBOXED):
        bare = 'shift; exec env -i PATH="$PATH" HOME="$HOME" KUBECONFIG=/dev/null "$@"'
        return Sandbox(("sh", "-c", bare, "sh"))
    raise NoSandbox(
        f"The Go tests were not run, as nothing here can keep them from your files. {reasons} "
        f"Allow bubblewrap its user namespaces, or start Docker. If you trust the patch, set {UNSANDBOXED}=1."
    )


def bubblewrap(progress: Progress) -> Sandbox:
    if sys.platform != "linux":
        raise RigError("Bubblewrap needs Linux.")
    with tempfile.TemporaryDirectory() as empty:
        tree = Path(empty).resolve()
        for program in _bubblewraps(progress):
            command = ("sh", str(resource("manifests/sandbox.sh")), program)
            done = process.run([*command, tree, "/bin/sh", "-c", ":"], cwd=tree, seconds=60, check=False)
            if not done.code:
                return Sandbox(command)
    raise RigError(f"Bubblewrap cannot run ({' '.join(done.output.split())}).")


def _bubblewraps(progress: Progress) -> Iterator[str]:
    """The system's comes first, as AppArmor may allow namespaces to that one alone."""
    if found := shutil.which("bwrap"):
        yield str(Path(found).absolute())
    yield str(conda_tool("bwrap", progress))


def container(docker_host: str | None) -> Sandbox:
    with contextlib.closing(ContainerEngine(docker_host)) as engine:
        engine.prepare()
    settings = {name: value for name, value in os.environ.items() if name.startswith("DOCKER_")}
    return Sandbox(
        (*python_module("pipeline.image.container"), docker_host or ""),
        {**settings, "GOOS": "linux", "GOARCH": engine.arch},
    )
