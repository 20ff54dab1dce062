"""These stop the lab, so the file's name puts them last."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pipeline.lab import control, state
from pipeline.lab.processes import Process, all_pids, children_of
from pipeline.lab.tools.root import as_root
from pipeline.paths import resource
from pipeline.progress import Progress
from pipeline.waiting import wait_until
from tests.support.lab_pods import kubectl, push_shell, start_pod, task

pytestmark = pytest.mark.usefixtures("lab")


def family(pid):
    return [Process.of(pid), *(each for child in children_of(pid) for each in family(child))]


def traces():
    """Looked for without the lab's own code."""
    found = [*Path("/sys/class/net").glob("fission*"), *Path("/run/netns").glob("fission*")]
    found += [*Path("/sys/fs/cgroup").glob("fission*"), *Path("/sys/fs/cgroup").glob("*/fission*")]
    found += [entry for entry in state.STATE.iterdir() if entry.name != "log"]
    found += [line for line in Path("/proc/mounts").read_text().splitlines() if "fission-lab" in line]
    for pid in all_pids():
        with contextlib.suppress(OSError):
            command = Path(f"/proc/{pid}/cmdline").read_bytes()
            if b"/fission-lab/" in command or b"\0pipeline.lab." in command:
                found.append(command)
    return found


def test_down_leaves_no_process_mount_link_cgroup_or_file():
    lab = control.up(Progress())
    start_pod(lab, "default", "left-running", push_shell(lab, "test/shell"))
    processes = family(state.load().init.pid)
    assert len(processes) > 12
    assert traces()

    assert task("lab.down").returncode == 0

    assert not [process for process in processes if process.alive()]
    assert traces() == []
    assert task("lab.status").returncode == 1
    assert task("lab.env").returncode == 4
    assert task("lab.down").returncode == 0


def test_an_interrupted_start_leaves_nothing():
    control.down(Progress())
    with subprocess.Popen([sys.executable, resource("tasks.py"), "lab.up"]) as starting:
        wait_until(state.DOCKER_SOCKET.exists, "the start to be under way", 300, every=0.02)
        starting.send_signal(signal.SIGTERM)
        assert starting.wait(120) == 143
    assert traces() == []


def test_two_starts_at_once_share_one_lab_that_holds_none_of_their_files():
    control.down(Progress())
    reader, writer = os.pipe()
    argv = [sys.executable, resource("tasks.py"), "lab.up"]

    def start(_):
        subprocess.run(argv, pass_fds=[writer], stdout=writer, timeout=300, check=True)
        return control.running()

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(start, range(2))
    os.close(writer)

    assert first and first == second
    os.set_blocking(reader, False)
    assert b"The lab is running" in os.read(reader, 65536)
    assert os.read(reader, 1) == b""
    os.close(reader)


def test_after_a_service_is_killed_the_next_up_starts_an_empty_cluster():
    old = control.up(Progress())
    start_pod(old, "default", "forgotten", push_shell(old, "test/shell"))
    as_root(["sh", "-c", 'kill -KILL "$0"', str(control.pids(old)["etcd"])], seconds=30)
    wait_until(lambda: not control.running(), "the lab to notice", 30)

    new = control.up(Progress())

    assert new.boot_id != old.boot_id
    assert control.pids(old) == {}
    assert json.loads(kubectl(new, "get", "pods", "-A", "-o", "json").stdout)["items"] == []


def test_down_works_without_a_readable_record():
    control.up(Progress())
    state.RECORD.unlink()
    state.RECORD.write_text("{")
    assert "lab.down" in task("lab.status").stderr

    assert task("lab.down").returncode == 0
    assert traces() == []
