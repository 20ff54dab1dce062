"""The restore record: what we are about to change, written into the cluster before we change it."""

import json
from dataclasses import asdict, dataclass, field

from pydantic import TypeAdapter

from pipeline.cluster.history import History
from pipeline.cluster.kube import MANAGER, Kube
from pipeline.cluster.sweep import Smoked
from pipeline.cluster.workloads import Version
from pipeline.errors import RigError
from pipeline.evidence import Json

NAME = f"{MANAGER}-restore"
VERSION = 2
_LISTS = ("rolled", "smoked", "namespaces", "prepared")


@dataclass
class Rolled:
    """One workload. A run's end goes back to `baseline`; `restore` goes back to `original`."""

    role: str
    name: str
    uid: str
    original: Version
    baseline: Version
    was_available: bool
    ours: list[str] = field(default_factory=list)
    """The images that may be there because of us. Any other is someone's newer deployment."""
    unconfirmed: bool = True
    """Its pods have not been seen running `baseline` since we last changed it."""
    history: History | None = None
    """On a live cluster, its rollout history before our first change."""
    tried: list[str] = field(default_factory=list)
    """Every image that we have given it."""


@dataclass(frozen=True)
class Reinstall:
    """A candidate's chart or CRDs are installed. This is the Fission to put in their place."""

    stamp: str
    bundle: str
    fetcher: str
    kept: bool = False


@dataclass
class RestoreRecord:
    rolled: list[Rolled] = field(default_factory=list)
    smoked: list[Smoked] = field(default_factory=list)
    namespaces: list[str] = field(default_factory=list)
    """Made by us."""
    prepared: list[str] = field(default_factory=list)
    """Made by the user's `prepare` command, and awaiting `cleanup`."""
    reinstall: Reinstall | None = None
    objects: list[str] = field(default_factory=list)
    """The API paths of what a scenario has made, oldest first."""
    held: "RestoreRecord | None" = None
    """The record of a failure that was left to be looked at. A run that only looks leaves it alone."""

    @property
    def empty(self) -> bool:
        return self == RestoreRecord()


def read_record(kube: Kube, namespace: str) -> RestoreRecord:
    stored = kube.get("configmaps", namespace, NAME)
    return parse(stored.get("data", {}).get("record", "")) if stored else RestoreRecord()


def parse(text: str) -> RestoreRecord:
    try:
        record = json.loads(text)
        if record["version"] > VERSION:
            raise RigError(f"ConfigMap {NAME} was written by a newer fission-pipeline. Upgrade this one.")
        # Every list must be there: an absent one would read as nothing to undo.
        return TypeAdapter(RestoreRecord).validate_python(record | {key: record[key] for key in _LISTS})
    except (ValueError, KeyError, TypeError) as error:
        raise RigError(
            f"ConfigMap {NAME} is damaged. Check the router's and executor's images, then delete it."
        ) from error


def write_record(kube: Kube, namespace: str, record: RestoreRecord) -> None:
    if record.empty:
        kube.delete("configmaps", namespace, NAME)
        return
    data = {"record": json.dumps({"version": VERSION, **asdict(record)})}
    if not kube.patch("configmaps", namespace, NAME, {"data": data}):
        body: Json = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": NAME}, "data": data}
        kube.create("configmaps", namespace, body)
