"""The right to change a cluster, and the duty to change it back."""

import contextlib
import secrets
from collections.abc import Callable, Iterator, Mapping

from pipeline.cluster.commands import run_with_cluster
from pipeline.cluster.connection import Connection
from pipeline.cluster.install import create_namespace, ensure_namespace
from pipeline.cluster.kube import MANAGER, Kube, uid_of
from pipeline.cluster.lease import Lease
from pipeline.cluster.record import Rolled, Smoked, read_record, write_record
from pipeline.cluster.rollout import require_rollable, retire_old, wait_rolled
from pipeline.cluster.sweep import sweep, wait_namespace_gone
from pipeline.cluster.workloads import (
    NotInstalled,
    Version,
    Workload,
    changed_by_other,
    find,
    find_all,
    has_ready_pod,
    set_version,
)
from pipeline.errors import Interrupted, PipelineError, RigError
from pipeline.evidence import Json
from pipeline.progress import Progress
from pipeline.signals import interrupts_deferred


class RestoreFailed(RigError):
    """The cluster may still be changed. The record stays, for `restore`."""


@contextlib.contextmanager
def lock_cluster(
    cluster: Connection, progress: Progress, *, forget_kept: bool = False
) -> Iterator["ClusterLock"]:
    """Takes the Lease and undoes what a killed run left; undoes our own changes on the way out."""
    if cluster.target.is_disposable:
        ensure_namespace(cluster.kube, cluster.target.fission_namespace)
    lease = Lease(cluster.kube, cluster.target.fission_namespace)
    try:
        lease.acquire(progress)
        lock = ClusterLock(cluster, lease, progress)
        lock.put_back("Restoring what an earlier run left", forget_kept=forget_kept)
        try:
            yield lock
        finally:
            lock.put_back("Restoring the cluster")
    finally:
        with interrupts_deferred():
            lease.release()


class ClusterLock:
    """Every change goes through here, and into the restore record before it is made."""

    def __init__(self, cluster: Connection, lease: Lease, progress: Progress) -> None:
        self.kube, self.kubeconfig, self.target = cluster.kube, cluster.kubeconfig, cluster.target
        self._lease, self._progress = lease, progress
        self._record = read_record(self.kube, self.target.fission_namespace)
        self.restored: list[str] = []
        """What was put back so far, as sentences."""
        self._deployed: dict[str, Version] = {}

    def _save(self) -> None:
        """Before every change."""
        self._lease.renew()
        write_record(self.kube, self.target.fission_namespace, self._record)

    def workloads(self) -> dict[str, Workload]:
        """By component. Each must still run what we last rolled."""
        found = find_all(self.kube, self.target)
        for workload in found.values():
            if self._deployed.get(uid_of(workload.raw), workload.version).image != workload.version.image:
                raise changed_by_other(workload)
        return found

    def announce(self, images: Mapping[str, str]) -> list[tuple[Workload, Version]]:
        """Records that these components are about to get these images, and says how each should change."""
        wanted, workloads = [], self.workloads()
        for component, image in images.items():
            require_rollable(workload := workloads[component])
            entry = self._entry_for(workload)
            entry.ours = list(dict.fromkeys([entry.baseline.image, workload.version.image, image]))
            restart = secrets.token_hex(6) if workload.version.image == image else workload.version.restart
            wanted.append((workload, Version(image, restart)))
        self._save()
        self._deployed.clear()
        return wanted

    def roll(
        self, images: Mapping[str, str], alone: Callable[[Workload, list[Json]], None] | None = None
    ) -> None:
        """Each restarts, even when it runs its image already. For `alone`, see `wait_rolled`."""
        wanted = self.announce(images)
        for workload, version in wanted:
            self._set(workload, version)
            self._deployed[uid_of(workload.raw)] = version
        wait_rolled(self.kube, wanted, self.target.timeouts.roll, alone)

    def _set(self, workload: Workload, version: Version) -> None:
        set_version(self.kube, workload, version)
        if self.target.is_disposable:
            retire_old(self.kube, workload, version)

    def keep(self) -> None:
        """What runs now becomes the baseline, until `restore`."""
        for workload in self.workloads().values():
            self._entry_for(workload).baseline = workload.version
        self._save()

    def forget_workloads(self) -> None:
        """Before they are all replaced by an install."""
        if any(entry.baseline != entry.original for entry in self._record.rolled):
            self._progress.warn("This chart replaces the lab's Fission, and so the image that was kept.")
        self._record.rolled.clear()
        self._save()

    def new_environment(self, namespace: str, pod_namespace: str) -> str:
        """A name for an Environment of ours. `sweep` removes it, and all that is labelled with it."""
        self._record.smoked.append(Smoked(name := _new_name(), namespace, pod_namespace))
        self._save()
        return name

    @contextlib.contextmanager
    def smoke_namespace(self) -> Iterator[str]:
        """Entered after the roll: some faults show only in a namespace that Fission did not know at its start."""
        target = self.target
        name = _new_name() if target.makes_up_namespace else target.namespace
        if target.fresh_namespace:
            self._record.namespaces.append(name)
            self._save()
            labels, annotations = dict(target.namespace_labels), dict(target.namespace_annotations)
            create_namespace(self.kube, name=name, labels=labels, annotations=annotations)
        if target.prepare or target.cleanup:
            self._record.prepared.append(name)
            self._save()
        try:
            if target.prepare:
                self._prepare(name)
            yield name
        except Exception:  # After an interrupt, `put_back` does it.
            self._leave(name)
            raise
        self._leave(name)

    def put_back(self, title: str, *, forget_kept: bool = False) -> None:
        for entry in self._record.rolled if forget_kept else ():
            entry.baseline = entry.original
        if self._record.empty:
            return
        try:
            with contextlib.ExitStack() as stack:
                # A second Ctrl-C may cut the wait short, but never the changes.
                with interrupts_deferred():
                    if self._unsettled():
                        stack.enter_context(self._progress.step(title))
                    waits = self._undo()
                wait_rolled(self.kube, waits, self.target.timeouts.roll)
                for name in self._record.namespaces:
                    wait_namespace_gone(self.kube, name)
                if self._record.namespaces:
                    self._record.namespaces.clear()
                    self._save()
        except Interrupted:
            self._progress.warn("The images are set back, but the wait was cut short. `restore` finishes it.")
            raise
        except PipelineError as error:
            raise RestoreFailed(
                f"The restore failed: {error} Run `restore` once that is put right."
            ) from error

    def sweep(self) -> None:
        """Removes every smoke's objects and pods."""
        for smoked in list(self._record.smoked):
            sweep(self.kube, smoked)
            self._record.smoked.remove(smoked)
            self._save()

    def _prepare(self, name: str) -> None:
        try:
            run_with_cluster(self.target.prepare, self.kubeconfig, self.target, name)
        except RigError as error:
            raise RigError(
                f"The prepare command did not make namespace {name}: {error}", error.detail
            ) from error

    def _leave(self, name: str) -> None:
        if name in self._record.prepared:
            self._run_cleanup(name)
            self._save()
        if name in self._record.namespaces:
            # Kubernetes takes 5 s over this; `put_back` waits for them all at the end.
            self.kube.delete("namespaces", None, name)

    def _run_cleanup(self, namespace: str) -> None:
        if self.target.cleanup:
            run_with_cluster(self.target.cleanup, self.kubeconfig, self.target, namespace)
        else:
            self._progress.warn(
                f"Namespace {namespace} came from a `prepare` command, and no `cleanup` is set."
            )
        self._record.prepared.remove(namespace)

    def _unsettled(self) -> bool:
        record = self._record
        moved = ((self._current(entry), entry.baseline) for entry in record.rolled)
        return bool(record.smoked or record.namespaces or record.prepared) or any(
            workload and workload.version != baseline for workload, baseline in moved
        )

    def _undo(self) -> list[tuple[Workload, Version]]:
        self._lease.renew()
        self._deployed.clear()
        # The images first: they are what other people depend on.
        waits = [wait for entry in list(self._record.rolled) if (wait := self._roll_back(entry))]
        self.restored += [f"Removed {smoked.name} from {smoked.namespace}." for smoked in self._record.smoked]
        self.sweep()
        for namespace in list(self._record.prepared):
            self._run_cleanup(namespace)
        for namespace in self._record.namespaces:
            made = self.kube.get("namespaces", None, namespace)
            if made and "deletionTimestamp" not in made["metadata"]:
                self.kube.delete("namespaces", None, namespace)
                self.restored.append(f"Removed namespace {namespace}.")
        self._save()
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
            self._record.rolled.remove(entry)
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
        entry = next((entry for entry in self._record.rolled if entry.uid == uid), None)
        if entry and now.image not in entry.ours:
            self._record.rolled.remove(entry)
            entry = None
        if not entry:
            entry = Rolled(workload.role, workload.name, uid, now, now, has_ready_pod(self.kube, workload))
            self._record.rolled.append(entry)
        return entry


def leftovers(kube: Kube, namespace: str) -> str | None:
    """What another run holds or has left, found without taking the lock."""
    if lease := kube.get("leases", namespace, MANAGER):
        return f"The Lease is held by {lease['spec'].get('holderIdentity')}. If that died, run `restore`."
    return None if read_record(kube, namespace).empty else "A change is still in place. `restore` undoes it."


def _new_name() -> str:
    return f"smoke-{secrets.token_hex(4)}"
