"""Makes the system, boots it, and says what its checks found."""

import platform
import re
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from bench.stock.system import RELEASES, System, make_system
from pipeline.cli import exits
from pipeline.cli.invocation import Invocation
from pipeline.errors import RigError
from pipeline.lab.tools.debian import ensure_installed
from pipeline.lab.tools.root import is_root
from pipeline.paths import user_path
from pipeline.process import run
from pipeline.progress import Progress

_BOOT_SECONDS = 2 * 3600
# As guest.sh writes them.
_CHECK = re.compile(r"(?m)^@@ (ok|FAILED) (\d+) (.+?)\s*$")
_END = "@@ end"


def stock(call: Invocation) -> int:
    release = RELEASES[call.choice("debian", tuple(RELEASES))]
    if not is_root() or platform.machine() != "x86_64":
        raise RigError("Making a system needs root, on x86-64.")
    ensure_installed(["debootstrap", "e2fsprogs", "qemu-system-x86"], call.terminal)
    docker = bool(call.options.get("docker"))
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{release}{'-docker' * docker}"
    logs = user_path(call.options.get("logs", "results/stock")).absolute() / name
    logs.mkdir(parents=True)
    # Not /tmp, which may be in memory and forbid devices.
    with tempfile.TemporaryDirectory(prefix="fission-stock-", dir="/var/tmp") as scratch:
        console = _boot(make_system(release, docker, Path(scratch), call.terminal), logs, call.terminal)
    checks = _CHECK.findall(console)
    rows = [(check, outcome, seconds) for outcome, seconds, check in checks]
    call.terminal.result(f"{tabulate(rows, ('Check', 'Outcome', 'Seconds'))}\n\nThe logs are in {logs}.")
    if _END not in console:
        raise RigError("The guest stopped before its last check.", console[-3000:])
    return exits.OK if all(outcome == "ok" for outcome, _, _ in checks) else exits.FAIL


def _boot(system: System, logs: Path, progress: Progress) -> str:
    """Returns what the guest's checks printed."""
    # Emulated even where /dev/kvm exists: inside another virtual machine it may hang, and slowness is under test too.
    qemu = [
        *("qemu-system-x86_64", "-accel", "tcg,thread=multi", "-cpu", "Westmere"),
        *("-smp", "2", "-m", "6G", "-nic", "none", "-display", "none", "-no-reboot"),
        *("-serial", f"file:{logs / 'kernel.log'}", "-serial", f"file:{logs / 'console.log'}"),
        *("-drive", f"file={system.disk},format=raw,if=virtio,cache=unsafe"),
        *("-kernel", str(system.kernel), "-initrd", str(system.initrd)),
        # At fixed addresses, the emulator need not translate a program again each time that it starts.
        *("-append", "root=/dev/vda rw console=ttyS0 panic=1 mitigations=off init_on_alloc=0 norandmaps"),
    ]
    with progress.step(f"Running the guest, whose console is {logs / 'console.log'}"):
        # With two emulated cores, a kernel that patches its own code can panic while it boots.
        for _ in range(3):
            run(qemu, seconds=_BOOT_SECONDS)
            if (logs / "console.log").stat().st_size:
                break
    for folder in ("/var/lib/fission-lab/log", "/home/user/project/results"):
        run(["debugfs", "-R", f"rdump {folder} .", system.disk], cwd=logs, seconds=300, check=False)
    return (logs / "console.log").read_text(errors="replace")
