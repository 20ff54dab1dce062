"""The kernel modules that the lab needs. On a kernel that has them all, nothing is loaded or set."""

import contextlib
import platform
import shutil
from pathlib import Path

from pipeline.errors import RigError
from pipeline.lab.elsewhere import with_way_out
from pipeline.lab.programs import SYSTEM_PATH
from pipeline.process import run

# Nothing loads these in time by itself. Each is known by a setting that it brings.
_TO_LOAD = {
    "nf_conntrack": "proc/sys/net/netfilter/nf_conntrack_tcp_timeout_established",
    "br_netfilter": "proc/sys/net/bridge",
}
# The kernel loads these at their first use, so they only have to exist.
_ON_DEMAND = (
    *("overlay", "veth", "bridge", "nf_nat"),
    *("xt_MASQUERADE", "xt_comment", "xt_conntrack", "xt_mark", "xt_nat"),
)
# iptables works through either of these.
_BACK_ENDS = ("nft_compat", "iptable_nat")
_BRIDGE_FILTERS = ("iptables", "ip6tables", "arptables")
_ROOT = Path("/")


def unavailable(root: Path = _ROOT) -> list[str]:
    """The modules that are known to be neither in the kernel nor installed. Needs no root."""
    installed = root / "lib/modules" / platform.release()
    # Without these, as in a container, a module that is built in cannot be told from one that is missing.
    if not ((root / "proc/modules").exists() and (installed / "modules.builtin").exists() and _modprobe()):
        return []

    def exists(name: str) -> bool:
        return (root / "sys/module" / name).exists() or not _refusal("--dry-run", name)

    missing = [name for name in (*_not_loaded(root), *_ON_DEMAND) if not exists(name)]
    return missing if any(map(exists, _BACK_ENDS)) else [*missing, " or ".join(_BACK_ENDS)]


def load(root: Path = _ROOT) -> None:
    """Runs as root, before anything of the lab exists."""
    refusals = {}
    for name in _not_loaded(root):
        if refusal := _refusal(name):
            refusals[name] = refusal
        elif name == "br_netfilter":
            _unfilter_bridges(root)
    if refusals:
        names, why = " and ".join(refusals), next(iter(refusals.values()))
        raise RigError(with_way_out(f"The lab needs {names} in the kernel, and loading failed: {why}."))


def _unfilter_bridges(root: Path) -> None:
    """Loading br_netfilter sends the machine's own bridged traffic through its firewall, which can cut off its VMs.

    These settings belong to a network namespace, so the lab's stay on.
    """
    for table in _BRIDGE_FILTERS:
        with contextlib.suppress(FileNotFoundError):
            (root / _TO_LOAD["br_netfilter"] / f"bridge-nf-call-{table}").write_text("0")


def _not_loaded(root: Path) -> list[str]:
    return [name for name, sign in _TO_LOAD.items() if not (root / sign).exists()]


def _modprobe() -> str | None:
    return shutil.which("modprobe") or shutil.which("modprobe", path=SYSTEM_PATH)


def _refusal(*words: str) -> str | None:
    """Why modprobe failed, if it did."""
    if not (modprobe := _modprobe()):
        return "modprobe, of the package kmod, is not installed"
    done = run([modprobe, *words], seconds=120, check=False)
    return (" ".join(done.output.split()).rstrip(".") or f"exit code {done.code}") if done.code else None
