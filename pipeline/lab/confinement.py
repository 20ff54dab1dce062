"""Confines the lab's services, and so its pods, to a root and a range of users of their own. Runs as root.

Nothing here relies on the API server to refuse a pod, as a chart can make itself the cluster's admin. Whoever
takes over the whole node is still a user that the machine does not know, and sees only `NODE_ROOT`.
"""

import ctypes
import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from pipeline.errors import RigError
from pipeline.lab import cgroups
from pipeline.lab.state import ETC, KUBECONFIG, NODE_ROOT, STATE
from pipeline.process import run

# The machine's id for the node's root. Accounts and subordinate ranges stay below it.
ROOT_ID = 1 << 31
# Kubernetes allows ids up to 2**31 - 1, but the machine's last id means "nobody's".
_IDS = (1 << 31) - 1
_NAMESPACES = {"user": 0x10000000, "mnt": 0x20000, "net": 0x40000000, "uts": 0x4000000, "ipc": 0x8000000}
_DETACH = 2
_KEYCTL, _JOIN_SESSION_KEYRING = 250, 1

# Programs and libraries. Not all of /usr, as people keep files of their own in /usr/local and /usr/src.
_SYSTEM = (
    *(f"{top}/{name}" for top in ("/usr", "") for name in ("bin", "sbin", "lib", "lib64", "libexec")),
    "/etc/alternatives",
)
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
# By size, in memory. The engine's is enough for several builds at once.
_IN_MEMORY = {"run": "50%", "run/docker-data": "4g", "var/log": "50%", "tmp": "1g"}
_FILES = {
    "etc/hosts": "127.0.0.1 localhost lab\n",
    "etc/resolv.conf": "",
    "etc/passwd": "root:x:0:0::/root:\n",
    "etc/group": "root:x:0:\n",
}


def inside(path: Path | str) -> Path:
    """Where the machine keeps what the node knows as `path`."""
    return NODE_ROOT / Path("/", path).relative_to("/")


def confine(programs: Iterable[Path]) -> list[str]:
    """Makes the node's namespaces, and returns the prefix that runs a command as its root.

    The caller must have a mount namespace of its own. It joins the node's network, and nothing else.
    `programs` are the files and folders to show, besides the system's.
    """
    _furnish([*map(Path, _SYSTEM), *programs, ETC])
    # A child inherits its session's keys, whichever user it becomes.
    ctypes.CDLL(None).syscall(_KEYCTL, _JOIN_SESSION_KEYRING, None)
    try:
        first = subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, preexec_fn=_leave_machine)  # noqa: PLW1509
    except subprocess.SubprocessError as error:
        raise RigError("The kernel refused it a root and a user namespace of its own.") from error
    # It ends with this block, as it still has the machine's root as its user. The descriptors keep the namespaces.
    with first:
        try:
            for name in ("uid_map", "gid_map"):
                Path(f"/proc/{first.pid}/{name}").write_text(f"0 {ROOT_ID} {_IDS}")
        except PermissionError as error:
            raise RigError("This container has too few user ids to give the node its own.") from error
        kept = {name: os.open(f"/proc/{first.pid}/ns/{name}", os.O_RDONLY) for name in _NAMESPACES}
    # The node has its copy of the mounts. Ours would stop a hard link out of it.
    _call("umount2", bytes(NODE_ROOT), _DETACH)
    _call("setns", kept["net"], 0)
    flags = (f"--{name.replace('mnt', 'mount')}=/proc/{os.getpid()}/fd/{fd}" for name, fd in kept.items())
    return ["nsenter", *flags]


def _furnish(shown: list[Path]) -> None:
    for folder in ("etc", "dev/shm", "proc", "sys", "root", STATE / "pki"):
        inside(folder).mkdir(parents=True)
    for name, text in _FILES.items():
        inside(name).write_text(text)
    shutil.copy(KUBECONFIG, inside(KUBECONFIG))
    for path in (NODE_ROOT, *NODE_ROOT.rglob("*")):
        os.chown(path, ROOT_ID, ROOT_ID)
    # pivot_root takes only a mount.
    _mount("--bind", NODE_ROOT, NODE_ROOT)
    for name, size in _IN_MEMORY.items():
        options = f"X-mount.mkdir,mode=755,size={size},uid={ROOT_ID},gid={ROOT_ID}"
        _mount("-t", "tmpfs", "-o", options, "tmpfs", inside(name))
    for path in (*shown, *(Path("/dev", name) for name in _DEVICES)):
        _show(path)
    # Only the machine's root can write to these, but a container gets its own only if they are writable mounts.
    # What is mounted below /sys stays out: seeing AppArmor there, dockerd would try to load a profile.
    for how, folder in (("--bind", "/proc"), ("--bind", "/sys"), ("--rbind", str(cgroups.MOUNT))):
        _mount(how, folder, inside(folder))
    _mount("--make-rprivate", NODE_ROOT)


def _show(path: Path) -> None:
    place = inside(path)
    if not path.exists() or os.path.lexists(place):
        return
    place.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        place.mkdir()
    else:
        place.touch()
    _mount("--bind", "-o", "ro", path, place)


def _leave_machine() -> None:
    _call("unshare", _NAMESPACES["mnt"])
    os.chdir(NODE_ROOT)
    _call("pivot_root", b".", b".")
    _call("umount2", b".", _DETACH)
    # The kernel locks the mounts that a new user namespace inherits: none can be taken off or made writable.
    _call("unshare", sum(_NAMESPACES.values()))


def _call(name: str, *arguments: int | bytes) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), name)


def _mount(*words: str | Path) -> None:
    run(["mount", "--no-mtab", *words], seconds=30)
