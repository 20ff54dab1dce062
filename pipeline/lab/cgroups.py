"""The cgroup that holds the lab's containers, on cgroup v1 and v2."""

import contextlib
import os
from pathlib import Path

from pipeline.errors import RigError

NAME = "fission-lab"
MOUNT = Path("/sys/fs/cgroup")
# What the kubelet looks for in its root, where the kernel has them.
_CONTROLLERS = ("cpu", "cpuset", "hugetlb", "io", "memory", "pids")


def create(borrowed: Path, mount: Path = MOUNT) -> None:
    """The file `borrowed` gets the controllers that the machine's root did not hand down before."""
    try:
        for hierarchy in _hierarchies(mount):
            ours = hierarchy / NAME
            ours.mkdir(exist_ok=True)
            if hierarchy == mount:
                offered = (mount / "cgroup.controllers").read_text().split()
                wanted = [name for name in _CONTROLLERS if name in offered]
                before = (mount / "cgroup.subtree_control").read_text().split()
                # Not only those that we want: runc turns on all the others.
                borrowed.write_text(" ".join(name for name in offered if name not in before))
                # In ours too: systemd cannot then take a controller back from the root.
                for group in (mount, ours):
                    (group / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in wanted))
            elif (hierarchy / "cpuset.cpus").exists():
                # A new v1 cpuset is empty, and admits no process.
                for name in ("cpuset.cpus", "cpuset.mems"):
                    (ours / name).write_text((hierarchy / name).read_text())
    except OSError as error:
        raise RigError(
            f"Cannot make the lab's cgroup in {mount}: {error.strerror}. "
            "Inside a container that is usual; pass --context to use another cluster."
        ) from error


def delegate(user: int, mount: Path = MOUNT) -> None:
    """Lets `user`, in children of this process, make cgroups in ours and move processes into them."""
    for ours in existing(mount):
        for path in (ours, *ours.iterdir()):
            os.chown(path, user, user)
        # On v2, only the machine's root can move a process in from outside.
        if (ours / "cgroup.controllers").exists():
            (ours / "services").mkdir()
            (ours / "services/cgroup.procs").write_text(str(os.getpid()))


def existing(mount: Path = MOUNT) -> list[Path]:
    return [hierarchy / NAME for hierarchy in _hierarchies(mount) if (hierarchy / NAME).is_dir()]


def remove(mount: Path = MOUNT) -> bool:
    """Whether all are gone. A cgroup stays busy for a moment after its last process."""
    for ours in existing(mount):
        for folder, _, _ in os.walk(ours, topdown=False):
            with contextlib.suppress(OSError):
                Path(folder).rmdir()
    return not existing(mount)


def give_back(borrowed: Path, mount: Path = MOUNT) -> None:
    """Turns off the controllers that we turned on. The kernel refuses if another cgroup now uses one."""
    for name in borrowed.read_text().split() if borrowed.exists() else ():
        with contextlib.suppress(OSError):
            (mount / "cgroup.subtree_control").write_text(f"-{name}")


def _hierarchies(mount: Path) -> list[Path]:
    if (mount / "cgroup.controllers").exists():
        return [mount]
    return sorted(tasks.parent for tasks in mount.glob("*/cgroup.procs") if not tasks.parent.is_symlink())
