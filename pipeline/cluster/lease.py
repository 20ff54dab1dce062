"""One run at a time on a cluster."""

import contextlib
import getpass
import os
import re
import secrets
import socket
import tempfile
import threading
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.cluster.kube import MANAGER, ApiError, Kube, tolerating, uid_of
from pipeline.errors import RigError
from pipeline.evidence import Json
from pipeline.progress import Progress
from pipeline.waiting import TimedOut, wait_until


class LeaseLost(RigError):
    """Another run has taken over, and has undone what this one had changed."""


class Lease:
    """The holder also locks a local file, so that a later run on this machine knows at once if it died."""

    def __init__(self, kube: Kube, namespace: str, period: int = 30, renew_every: float = 3) -> None:
        self._kube, self._namespace = kube, namespace
        self._period, self._renew_every = period, renew_every
        self._id = secrets.token_hex(8)
        self._holder = f"{_user()}@{socket.gethostname()}, pid {os.getpid()}, run {self._id}"
        self._alive = FileLock(_sign_of_life(self._id), thread_local=False)
        self._renewing = threading.Lock()
        self._released = threading.Event()

    def acquire(self, progress: Progress) -> None:
        self._alive.acquire()
        held = self._read()
        if held:
            held = self._outlast(held, progress)
        body = {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": held["metadata"] if held else {"name": MANAGER},
            "spec": {
                "holderIdentity": self._holder,
                "leaseDurationSeconds": self._period,
                "acquireTime": _now(),
                "renewTime": _now(),
            },
        }
        try:
            (self._kube.replace if held else self._kube.create)("leases", self._namespace, body)
        except ApiError as error:
            if error.status == 404:
                raise RigError(
                    f"The cluster has no namespace {self._namespace}. Set --fission-namespace."
                ) from error
            if error.status != 409:
                raise
            if _holder_of(winner := self._read()) != self._holder:
                raise _refusal(winner) from error
        threading.Thread(target=self._keep_renewing, daemon=True).start()

    def renew(self) -> None:
        """Called before each change too: a run that was asleep must not undo its successor's work."""
        with self._renewing:
            steps: list[Json] = [
                {"op": "test", "path": "/spec/holderIdentity", "value": self._holder},
                {"op": "replace", "path": "/spec/renewTime", "value": _now()},
            ]
            with tolerating(422):
                if self._kube.patch("leases", self._namespace, MANAGER, steps):
                    return
            raise LeaseLost("This run lost its Lease to another, which now answers for the cluster.")

    def release(self) -> None:
        self._released.set()
        # If this fails the file stays, and shows the next run that we are gone.
        with contextlib.suppress(RigError), self._renewing:
            held = self._read()
            if held and _holder_of(held) == self._holder:
                same = {"uid": uid_of(held), "resourceVersion": held["metadata"]["resourceVersion"]}
                self._kube.delete("leases", self._namespace, MANAGER, preconditions=same)
            _sign_of_life(self._id).unlink(missing_ok=True)
        self._alive.release()

    def _keep_renewing(self) -> None:
        while not self._released.wait(self._renew_every):
            with contextlib.suppress(RigError):
                self.renew()

    def _read(self) -> Json | None:
        return self._kube.get("leases", self._namespace, MANAGER)

    def _outlast(self, held: Json, progress: Progress) -> Json | None:
        """The Lease to take over. We watch it for one period, because its holder's clock may be wrong."""
        alive = _alive_here(_holder_of(held))
        if alive is None:
            # The holder says how soon it renews; our own period bounds the wait.
            period = min(held["spec"].get("leaseDurationSeconds", self._period), self._period)
            with progress.step(f"Waiting up to {period} s to see if {_holder_of(held)} still runs"):
                try:
                    wait_until(lambda: (self._read() or {}).get("spec") != held["spec"], "it", period, 0.5)
                except TimedOut:
                    return held
            if not (renewed := self._read()):
                return None
            held = renewed
        if alive is False:
            return held
        raise _refusal(held)


def _alive_here(holder: str) -> bool | None:
    """None when the holder is not of this machine."""
    found = re.search(r"run ([0-9a-f]{16})$", holder)
    if not found or not (path := _sign_of_life(found[1])).exists():
        return None
    try:
        with FileLock(path, timeout=0):
            path.unlink(missing_ok=True)
            return False
    except Timeout:
        return True
    except OSError:
        return None


def _refusal(held: Json | None) -> RigError:
    since = (held or {}).get("spec", {}).get("acquireTime", "")[:19]
    return RigError(
        f"Another run holds this cluster: {_holder_of(held)}, since {since} UTC. Wait for it to end."
    )


def _holder_of(lease: Json | None) -> str:
    return str((lease or {}).get("spec", {}).get("holderIdentity", "unknown"))


def _sign_of_life(run: str) -> Path:
    return Path(tempfile.gettempdir()) / f"fission-pipeline-{run}.lock"


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
