"""The lab, as the rest of the pipeline sees it."""

import json
import os
import platform
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import RigError
from pipeline.lab import cgroups, kernel, network, patience, pruning, services, state
from pipeline.lab.elsewhere import with_way_out
from pipeline.lab.processes import children_of, command_of
from pipeline.lab.programs import gather
from pipeline.lab.tools.debian import has_apt
from pipeline.lab.tools.root import as_root, authorize, is_root
from pipeline.lab.tools.store import python_module
from pipeline.progress import Progress

_ADMIN_SECONDS = 900
_WAITS_IN_A_START = 5
_NEEDED_CAPABILITIES = 1 << 12 | 1 << 21  # CAP_NET_ADMIN, CAP_SYS_ADMIN
_USER_NAMESPACES = Path("/proc/sys/user/max_user_namespaces")


@dataclass(frozen=True)
class Lab:
    """A running lab.

    `registry` is the name that its Docker engine and its node use; from outside, it is reached only by a
    command prefixed with `enter`. For a user who is not root that goes through sudo, which remembers a
    password only within our terminal session. `boot_id` is new for each start, which also empties
    `state_dir`, the cluster, the engine and the registry. `address` is the API server's.
    """

    kubeconfig: Path
    context: str
    docker_host: str
    registry: str
    base_image: str
    bin_dir: Path
    enter: tuple[str, ...]
    state_dir: Path
    boot_id: str
    address: str
    slowness: int = 1


def running() -> Lab | None:
    record = state.load()
    if not (record and record.ready):
        return None
    enter = network.entering(record.init.pid)
    if not is_root():
        # Root only to get in: the command is the user's, and so is what it writes.
        user = [f"--setuid={os.getuid()}", f"--setgid={os.getgid()}"]
        home = [f"{name}={os.environ[name]}" for name in ("HOME", "PATH") if name in os.environ]
        enter = ["sudo", "-n", "--preserve-env", "--", *enter, *user, "env", *home]
    return Lab(
        kubeconfig=state.KUBECONFIG,
        context=state.CONTEXT,
        docker_host=f"unix://{state.DOCKER_SOCKET}",
        registry=state.REGISTRY,
        base_image=state.BASE_IMAGE,
        bin_dir=state.STATE / "bin",
        enter=tuple(enter),
        state_dir=state.STATE,
        boot_id=record.boot_id,
        address=record.node,
        slowness=patience.slowness(record.seconds),
    )


def up(progress: Progress) -> Lab:
    """The running lab, or else a new and empty one."""
    if lab := running():
        return lab
    if reason := lacking():
        raise RigError(reason)
    seconds = patience.seconds()
    try:
        authorize("start the lab", progress)
    except RigError as error:
        raise RigError(with_way_out(str(error)), error.detail) from error
    programs = gather(progress)
    words = ["up", str(os.getuid()), str(programs.debian), programs.path, str(seconds)]
    _administer("Starting the lab", words, progress, _ADMIN_SECONDS + _WAITS_IN_A_START * seconds)
    if not (lab := running()):
        raise RigError(f"The lab stopped as soon as it had started; its logs are in {state.LOGS}.")
    return lab


def down(progress: Progress) -> None:
    """Also clears what a crashed lab left. Only the logs stay."""
    if has_remains():
        _administer("Stopping the lab", ["down"], progress)


def prune(progress: Progress) -> None:
    """Deletes the images that nothing in the cluster names and no run has claimed, but for the newest few."""
    if (record := state.load()) and record.ready:
        with progress.step("Pruning the lab's images"):
            try:
                pruning.prune(record)
            except OSError as error:
                raise RigError(f"Cannot prune the lab's images: {error}.") from error


def bound_disk(progress: Progress) -> None:
    """Prunes if the images are over their bound. It is cheap when they are not, and a failure is only a warning."""
    try:
        if running() and pruning.is_due():
            prune(progress)
    except RigError as error:
        progress.warn(f"The lab's old images were not pruned: {error}")


def has_remains() -> bool:
    """Whether `down` has anything to do."""
    try:
        files = ever_started() and any(entry != state.LOGS for entry in state.STATE.iterdir())
    except PermissionError:
        return True
    return files or network.connected() or bool(cgroups.existing())


def ever_started() -> bool:
    return state.STATE.exists()


def lacking() -> str | None:
    """Why this machine cannot run the lab, in one line, and below that what to do instead."""
    need = _unmet_need()
    return need and with_way_out(f"The lab needs {need}.")


def pids(lab: Lab) -> dict[str, int]:
    """Each service's pid on this machine; empty once that lab has stopped."""
    record = state.load()
    if not record or record.boot_id != lab.boot_id:
        return {}
    by_command = {tuple(command_of(pid)): pid for pid in children_of(record.init.pid)}
    commands = services.commands(record.node).items()
    return {name: by_command[tuple(words)] for name, words in commands if tuple(words) in by_command}


def _unmet_need() -> str | None:
    if sys.platform != "linux":
        return f"Linux, and this is {platform.system()}"
    if platform.machine() != "x86_64":
        return f"an x86-64 processor, as conda-forge has no CoreDNS for {platform.machine()}"
    if not has_apt():
        return "Debian or Ubuntu, with apt-get and dpkg on PATH, to unpack their packages"
    if not (is_root() or shutil.which("sudo")):
        return "root, and sudo is not installed"
    # The bounding set is the most that root can have here, through sudo too.
    bounds = Path("/proc/self/status").read_text().partition("CapBnd:")[2].split()[0]
    if int(bounds, 16) & _NEEDED_CAPABILITIES != _NEEDED_CAPABILITIES:
        return "to make namespaces, which this container does not allow"
    if not (_USER_NAMESPACES.exists() and int(_USER_NAMESPACES.read_text())):
        return "a user namespace to confine its pods, and user.max_user_namespaces allows none"
    if modules := kernel.unavailable():
        return f"kernel modules that Linux {platform.release()} lacks here: {', '.join(modules)}"
    return None


def _administer(title: str, words: list[str], progress: Progress, seconds: int = _ADMIN_SECONDS) -> None:
    authorize("manage the lab", progress)
    with progress.step(title):
        done = as_root([*python_module("pipeline.lab.admin"), *words], seconds=seconds)
        if not done.code:
            return
        try:
            failure = json.loads(done.stdout)
        except ValueError:
            raise RigError(f"{title} failed with exit code {done.code}.", done.output) from None
        raise RigError(failure["message"], failure["detail"])
