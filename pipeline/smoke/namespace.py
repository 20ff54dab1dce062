"""The namespace that one smoke runs in."""

import contextlib
import secrets
from collections.abc import Iterator

from pipeline.cluster.commands import run_with_cluster
from pipeline.cluster.hold import Hold
from pipeline.errors import RigError


@contextlib.contextmanager
def smoke_namespace(held: Hold) -> Iterator[str]:
    """Entered after the roll: some faults show only in a namespace that Fission did not know at its start.

    After an interrupt nothing is removed here: the hold does it, from the record.
    """
    target = held.target
    name = f"smoke-{secrets.token_hex(4)}" if target.makes_up_namespace else target.namespace
    if target.fresh_namespace:
        held.ledger.namespaces.append(name)
        held.record()
        metadata = {
            "name": name,
            "labels": dict(target.namespace_labels),
            "annotations": dict(target.namespace_annotations),
        }
        held.kube.create("namespaces", None, {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    if target.prepare or target.cleanup:
        held.ledger.prepared.append(name)
        held.record()
    try:
        if target.prepare:
            _prepare(held, name)
        yield name
    except Exception:
        _leave(held, name)
        raise
    _leave(held, name)


def _prepare(held: Hold, name: str) -> None:
    try:
        run_with_cluster(held.target.prepare, held.kubeconfig, held.target, name)
    except RigError as error:
        raise RigError(f"The prepare command did not make namespace {name}: {error}", error.detail) from error


def _leave(held: Hold, name: str) -> None:
    if name in held.ledger.prepared:
        held.run_cleanup(name)
        held.record()
    if name in held.ledger.namespaces:
        # Kubernetes takes 5 s over this; the hold waits for them all at the end.
        held.kube.delete("namespaces", None, name)
