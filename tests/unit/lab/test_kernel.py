"""A folder stands for the machine, and a script for modprobe."""

import os
import platform

import pytest

from pipeline.errors import RigError
from pipeline.lab import kernel

MODPROBE = """#!/bin/sh
cd "$(dirname "$0")"
for name; do :; done
if grep -qx "$name" absent; then echo "Module $name not found." >&2; exit 1; fi
[ "$1" = --dry-run ] && exit
echo "$name" >>loaded
if [ "$name" = br_netfilter ]; then
  mkdir -p proc/sys/net/bridge
  for table in iptables ip6tables arptables; do printf 1 >proc/sys/net/bridge/bridge-nf-call-$table; done
fi
"""
CONNTRACK = "proc/sys/net/netfilter/nf_conntrack_tcp_timeout_established"
FILTER = "proc/sys/net/bridge/bridge-nf-call-iptables"
INDEX = f"lib/modules/{platform.release()}/modules.builtin"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def make(*files, absent=()):
        texts = {"modprobe": MODPROBE, "absent": "\n".join(absent), "loaded": "", "proc/modules": ""}
        for name, text in (texts | dict.fromkeys(files, "1")).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        (tmp_path / "modprobe").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        return tmp_path

    return make


def test_a_stock_kernel_gets_its_modules_and_its_own_bridges_stay_unfiltered(machine):
    root = machine(INDEX)
    assert kernel.unavailable(root) == []
    kernel.load(root)
    assert (root / "loaded").read_text().split() == ["nf_conntrack", "br_netfilter"]
    assert [file.read_text() for file in (root / FILTER).parent.iterdir()] == ["0", "0", "0"]


def test_a_kernel_that_lacks_nothing_is_left_alone(machine):
    root = machine(CONNTRACK, FILTER)
    kernel.load(root)
    assert ((root / "loaded").read_text(), (root / FILTER).read_text()) == ("", "1")


@pytest.mark.parametrize(
    ("files", "absent", "named"),
    [
        ([INDEX], ["br_netfilter", "veth", "iptable_nat"], ["br_netfilter", "veth"]),
        ([INDEX], ["nft_compat", "iptable_nat"], ["nft_compat or iptable_nat"]),
        ([INDEX, "sys/module/veth/refcnt"], ["veth"], []),
        ([], ["veth"], []),
    ],
    ids=["missing", "no iptables", "loaded already", "cannot be told"],
)
def test_only_what_is_known_to_be_missing_is_named(machine, files, absent, named):
    assert kernel.unavailable(machine(*files, absent=absent)) == named


def test_a_module_that_does_not_load_is_named_with_the_reason(machine):
    with pytest.raises(RigError, match=r"needs nf_conntrack in the kernel.*Module nf_conntrack not found"):
        kernel.load(machine(absent=["nf_conntrack"]))
