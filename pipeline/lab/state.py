"""Where the lab keeps its files, and the record of the lab that runs."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from pipeline.errors import RigError
from pipeline.lab import network
from pipeline.lab.processes import Process
from pipeline.paths import write_atomically

# One per machine, like the link and the cgroup. Short, as it holds unix sockets.
STATE = Path("/var/lib/fission-lab")
RECORD = STATE / "lab.json"
ETC = STATE / "etc"
LOGS = STATE / "log"
# What the API server prints. Its own log goes to stderr.
AUDIT_LOG = LOGS / "audit.log"
# The node's `/`. Pods can write anywhere in it, so nothing on the machine may trust a path below it.
NODE_ROOT = STATE / "node"
KUBECONFIG = STATE / "kubeconfig"
CERTIFICATE = STATE / "pki/apiserver.crt"
REGISTRY_FILES = STATE / "registry/docker/registry/v2"
DOCKER_SOCKET = STATE / "docker.sock"
CONTAINERD_SOCKET = STATE / "containerd.sock"

CONTEXT = "fission-lab"
REGISTRY = "localhost:5000"
# The start of each repository that holds an image of the user's.
LOADED = "loaded"
BASE_IMAGE = f"{REGISTRY}/lab/static:1"
BASE_USER = 65532
PAUSE_IMAGE = f"{REGISTRY}/lab/pause:1"

# A lab of format 1 showed its pods the machine's files, so it must be started anew.
_FORMAT = 2


@dataclass(frozen=True)
class LabRecord:
    """`init` is PID 1 of the lab's namespaces; `path` is its services' PATH; `node` is its address."""

    init: Process
    boot_id: str
    node: str
    path: str
    ready: bool = False
    seconds: float = 0
    """How long it took to start."""


def save(record: LabRecord) -> None:
    write_atomically(RECORD, json.dumps({"format": _FORMAT, **asdict(record)}))


def load() -> LabRecord | None:
    """The record, if its lab still lives: after a reboot or a kill it does not."""
    try:
        fields = json.loads(RECORD.read_bytes())
        if fields.pop("format") != _FORMAT:
            raise ValueError
        record = LabRecord(**{**fields, "init": Process(**fields["init"])})
    except FileNotFoundError:
        return None
    except PermissionError as error:
        if not network.connected():
            return None
        raise RigError(
            "This machine's lab was started by another user. Stop it with lab.down, or pass --context."
        ) from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise RigError(f"{RECORD} is damaged or from another version. Run lab.down.") from error
    return record if record.init.alive() else None
