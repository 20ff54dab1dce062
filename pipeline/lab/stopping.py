"""Removes a lab, whole or in whatever state a crash or a reboot left it. Runs as root."""

import os
import shutil
from pathlib import Path

from pipeline.lab import cgroups, network
from pipeline.lab.processes import Process, all_pids, command_of, parent_of
from pipeline.lab.state import LOGS, RECORD, STATE
from pipeline.waiting import wait_until

INIT_MODULE = "pipeline.lab.init"
# As a slave, the lab lets go of a disk that the machine unmounts, and shows it none of its own mounts.
UNSHARE = (
    *("unshare", "--mount", "--net", "--pid", "--uts", "--ipc"),
    *("--fork", "--kill-child", "--mount-proc", "--propagation=slave"),
)
# In /run, so that after a reboot nothing is given back.
CONTROLLERS = Path("/run/fission-lab.controllers")


def stop() -> None:
    """Stops the lab, and removes all of it but the logs."""
    RECORD.unlink(missing_ok=True)
    for init, keeper in _labs():
        # PID 1 is the last of its namespace to go, and its keeper then ends by itself.
        init.kill()
        _wait_for_end(keeper)
    network.disconnect()
    wait_until(lambda: not network.connected(), f"the link {network.LINK} to go", 30)
    wait_until(cgroups.remove, f"the cgroup {cgroups.NAME} to empty", 30)
    cgroups.give_back(CONTROLLERS)
    CONTROLLERS.unlink(missing_ok=True)
    if STATE.exists():
        _clear_files()


def _clear_files() -> None:
    # The next lab may be another user's.
    os.chown(STATE, 0, 0)
    for entry in STATE.glob("*"):
        if entry.is_symlink() or not entry.is_dir():
            entry.unlink()
        elif entry != LOGS:
            shutil.rmtree(entry)
    STATE.chmod(0o755)


def _labs() -> list[tuple[Process, Process]]:
    """Each lab's PID 1 and its keeper. Not from the record, which may be deleted or damaged."""
    found = []
    for pid in all_pids():
        init = Process.of(pid)
        if command_of(pid)[-3:-1] != ["-m", INIT_MODULE] or not (parent := parent_of(pid)):
            continue
        keeper = Process.of(parent)
        if tuple(command_of(parent)[: len(UNSHARE)]) == UNSHARE and _beside_us(parent):
            found.append((init, keeper))
    return found


def _beside_us(pid: int) -> bool:
    """A lab inside some container on this machine shows in /proc too, and is not ours."""
    try:
        return Path(f"/proc/{pid}/ns/pid").samefile("/proc/self/ns/pid")
    except OSError:
        return False


def _wait_for_end(process: Process) -> None:
    wait_until(lambda: not process.alive(), "the lab's processes to end", 60, every=0.02)
