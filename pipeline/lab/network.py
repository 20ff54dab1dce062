"""One link between the machine and the lab, and no route beyond it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network
from pathlib import Path

from pipeline.errors import RigError
from pipeline.process import run

LINK = "fission-lab0"
# These two exist only inside the lab, so they cannot clash with the machine's networks.
PODS = "10.244.0.0/24"
SERVICES = "10.96.0.0/16"
_POD_GATEWAY = "10.244.0.1/24"
# Left unset, a bridge takes the lowest of its ports'. As pods come and go, the others would lose the
# node, and so DNS, until their ARP entries expire.
_GATEWAY_MAC = "0a:58:0a:f4:00:01"
# A VPN may claim a whole private range. The last is set aside for test networks (RFC 2544).
_RANGES = ("10.213.0.0/24", "172.29.213.0/24", "192.168.213.0/24", "198.18.213.0/24")
# A route this wide, such as a VPN's 0.0.0.0/1, is a default route by another name.
_WIDEST_NETWORK = 8


@dataclass(frozen=True)
class Addresses:
    host: str
    node: str


def free_addresses(routes: Sequence[str]) -> Addresses:
    """The first /30 that none of these route destinations covers."""
    networks = (IPv4Network(route, strict=False) for route in routes if route != "default")
    taken = [network for network in networks if network.prefixlen >= _WIDEST_NETWORK]
    for block in _RANGES:
        for subnet in IPv4Network(block).subnets(new_prefix=30):
            if not any(subnet.overlaps(network) for network in taken):
                return Addresses(str(subnet[1]), str(subnet[2]))
    raise RigError(f"The lab needs two addresses in one of {', '.join(_RANGES)}, and all are routed already.")


def routes() -> list[str]:
    listed = run(["ip", "-4", "-json", "route", "show", "table", "all"], seconds=30).stdout
    return [route["dst"] for route in json.loads(listed or "[]")]


def connect(pid: int, addresses: Addresses) -> None:
    """Wire up the new network namespace of `pid`. It has no name, so it ends with its last process."""
    outside = (
        f"link add {LINK} type veth peer name eth0 netns {pid}",
        f"address add {addresses.host}/30 dev {LINK}",
        f"link set {LINK} up",
    )
    inside = (
        "link set lo up",
        f"address add {addresses.node}/30 dev eth0",
        "link set eth0 up",
        f"link add cni0 address {_GATEWAY_MAC} type bridge",
        f"address add {_POD_GATEWAY} dev cni0",
        "link set cni0 up",
        # Without some route, a packet for a Service is refused before kube-proxy's rules see it.
        f"route add {SERVICES} dev cni0",
    )
    for prefix, lines in (([], outside), (entering(pid), inside)):
        run([*prefix, "ip", "-batch", "-"], stdin="\n".join([*lines, ""]).encode(), seconds=30)


def entering(pid: int) -> list[str]:
    # Not `ip netns exec`, which remounts /sys and so hides the cgroups.
    return ["nsenter", f"--net=/proc/{pid}/ns/net"]


def apart(pid: int, other: int) -> bool:
    """Whether both processes live, in different network namespaces."""
    try:
        return not Path(f"/proc/{pid}/ns/net").samefile(f"/proc/{other}/ns/net")
    except OSError:
        return False


def connected() -> bool:
    return Path("/sys/class/net", LINK).exists()


def disconnect() -> None:
    if connected():
        # Unchecked: the kernel may be removing it at this moment, with its namespace.
        run(["ip", "link", "delete", LINK], seconds=30, check=False)
