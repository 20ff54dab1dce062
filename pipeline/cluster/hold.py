"""The right to change a cluster, and the duty to change it back."""

import contextlib
import secrets
from collections.abc import Callable, Iterator

from pipeline.cluster.commands import run_with_cluster
from pipeline.cluster.kube import Kube, uid_of
from pipeline.cluster.lease import Lease
from pipeline.cluster.ledger import Rolled, read_ledger, write_ledger
from pipeline.cluster.rollout import require_rollable, retire_old, wait_rolled
from pipeline.cluster.sweep import sweep, wait_namespace_gone
from pipeline.cluster.workloads import (
    NotInstalled,
    Version,
    Workload,
    changed_by_other,
    find,
    has_ready_pod,
    router_and_executor,
    set_version,
)
from pipeline.errors import Interrupted, PipelineError, RigError
from pipeline.evidence import Json
from pipeline.progress import Progress
from pipeline.signals import interrupts_deferred
from pipeline.target import Target


class RestoreFailed(RigError):
    """The cluster may still be changed. The record stays, for `restore`."""


@contextlib.contextmanager
def hold(
    kube: Kube, kubeconfig: Json, target: Target, progress: Progress, *, forget_kept: bool = False
) -> Iterator["Hold"]:
    """Takes the Lease and undoes what a killed run left; undoes our own changes on the way out."""
    lease = Lease(kube, target.fission_namespace)
    try:
        lease.acquire(progress)
        held = Hold(kube, kubeconfig, target, lease, progress)
        for entry in held.ledger.rolled if forget_kept else ():
            entry.baseline = entry.original
        held.put_back("Restoring what an earlier run left")
        try:
            yield held
        finally:
            held.put_back("Restoring the cluster")
    finally:
        with interrupts_deferred():
            lease.release()


class Hold:
    def __init__(
        self, kube: Kube, kubeconfig: Json, target: Target, lease: Lease, progress: Progress
    ) -> None:
        self.kube, self.kubeconfig, self.target = kube, kubeconfig, target
        self._lease, self._progress = lease, progress
        self.ledger = read_ledger(kube, target.fission_namespace)
        self.restored: list[str] = []
        """What was put back so far, as sentences."""
        self._deployed: dict[str, Version] = {}

    def record(self) -> None:
        """Before every change."""
        self._lease.renew()
        write_ledger(self.kube, self.target.fission_namespace, self.ledger)

    def workloads(self) -> tuple[Workload, Workload]:
        """Router and executor, which must still run what we last rolled."""
        both = router_and_executor(self.kube, self.target)
        for workload in both:
            if self._deployed.get(uid_of(workload.raw), workload.version).image != workload.version.image:
                raise changed_by_other(workload)
        return both

    def announce(self, image: str) -> list[tuple[Workload, Version]]:
        """Records that `image` is about to be deployed, and says to what each workload should change."""
        wanted = []
        for workload in self.workloads():
            require_rollable(workload)
            entry = self._entry_for(workload)
            entry.ours = list(dict.fromkeys([entry.baseline.image, workload.version.image, image]))
            restart = secrets.token_hex(6) if workload.version.image == image else workload.version.restart
            wanted.append((workload, Version(image, restart)))
        self.record()
        self._deployed.clear()
        return wanted

    def roll(self, image: str, alone: Callable[[Workload, list[Json]], None] | None = None) -> None:
        """Both restart, even when one runs the image already. For `alone`, see `wait_rolled`."""
        wanted = self.announce(image)
        for workload, version in wanted:
            self._set(workload, version)
            self._deployed[uid_of(workload.raw)] = version
        wait_rolled(self.kube, wanted, self.target.timeouts.roll, alone)

    def _set(self, workload: Workload, version: Version) -> None:
        set_version(self.kube, workload, version)
        if self.target.lab:
            retire_old(self.kube, workload, version)

    def keep(self) -> None:
        """What runs now becomes the baseline, until `restore`."""
        for workload in self.workloads():
            self._entry_for(workload).baseline = workload.version
        self.record()

    def put_back(self, title: str) -> None:
        if self.ledger.empty:
            return
        try:
            with contextlib.ExitStack() as stack:
                # A second Ctrl-C may cut the wait short, but never the changes.
                with interrupts_deferred():
                    if self._unsettled():
                        stack.enter_context(self._progress.step(title))
                    waits = self._undo()
                wait_rolled(self.kube, waits, self.target.timeouts.roll)
                for name in self.ledger.namespaces:
                    wait_namespace_gone(self.kube, name)
                if self.ledger.namespaces:
                    self.ledger.namespaces.clear()
                    self.record()
        except Interrupted:
            self._progress.warn("The images are set back, but the wait was cut short. `restore` finishes it.")
            raise
        except PipelineError as error:
            raise RestoreFailed(
                f"The restore failed: {error} Run `restore` once that is put right."
            ) from error

    def sweep(self) -> None:
        """Removes every smoke's objects and pods."""
        for smoked in list(self.ledger.smoked):
            sweep(self.kube, smoked)
            self.ledger.smoked.remove(smoked)
            self.record()

    def run_cleanup(self, namespace: str) -> None:
        if self.target.cleanup:
            run_with_cluster(self.target.cleanup, self.kubeconfig, self.target, namespace)
        else:
            self._progress.warn(
                f"Namespace {namespace} came from a `prepare` command, and no `cleanup` is set."
            )
        self.ledger.prepared.remove(namespace)

    def _unsettled(self) -> bool:
        ledger = self.ledger
        moved = ((self._current(entry), entry.baseline) for entry in ledger.rolled)
        return bool(ledger.smoked or ledger.namespaces or ledger.prepared) or any(
            workload and workload.version != baseline for workload, baseline in moved
        )

    def _undo(self) -> list[tuple[Workload, Version]]:
        self._lease.renew()
        self._deployed.clear()
        # The images first: they are what other people depend on.
        waits = [wait for entry in list(self.ledger.rolled) if (wait := self._roll_back(entry))]
        self.restored += [f"Removed {smoked.name} from {smoked.namespace}." for smoked in self.ledger.smoked]
        self.sweep()
        for namespace in list(self.ledger.prepared):
            self.run_cleanup(namespace)
        for namespace in self.ledger.namespaces:
            made = self.kube.get("namespaces", None, namespace)
            if made and "deletionTimestamp" not in made["metadata"]:
                self.kube.delete("namespaces", None, namespace)
                self.restored.append(f"Removed namespace {namespace}.")
        self.record()
        return waits

    def _roll_back(self, entry: Rolled) -> tuple[Workload, Version] | None:
        workload = self._current(entry)
        ours = workload and workload.version.image in (*entry.ours, entry.baseline.image)
        if workload and not ours:
            self._progress.warn(
                f"{workload.last_writer()} has since deployed {workload.version.image} to {entry.name}; "
                "that stays."
            )
        changed = workload and ours and workload.version != entry.baseline
        if workload and changed:
            self._set(workload, entry.baseline)
            self.restored.append(f"{entry.name} runs {entry.baseline.image} again.")
        if not ours or entry.baseline == entry.original:
            self.ledger.rolled.remove(entry)
        # What was broken before we came will not turn ready now.
        return (workload, entry.baseline) if workload and changed and entry.was_available else None

    def _current(self, entry: Rolled) -> Workload | None:
        try:
            workload = find(self.kube, self.target.fission_namespace, entry.role, entry.name)
        except NotInstalled:
            return None
        return workload if uid_of(workload.raw) == entry.uid else None

    def _entry_for(self, workload: Workload) -> Rolled:
        uid, now = uid_of(workload.raw), workload.version
        entry = next((entry for entry in self.ledger.rolled if entry.uid == uid), None)
        if entry and now.image not in entry.ours:
            self.ledger.rolled.remove(entry)
            entry = None
        if not entry:
            entry = Rolled(workload.role, workload.name, uid, now, now, has_ready_pod(self.kube, workload))
            self.ledger.rolled.append(entry)
        return entry
