"""A live workload's rollout history and field owners, put back as they were.

Otherwise `kubectl rollout undo` would deploy the last candidate, and Helm 4 would find us owning the image.
"""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass

from pipeline.cluster.kube import MANAGER, ApiError, Kube, name_of, tolerating, uid_of
from pipeline.cluster.workloads import RESTART, Workload, reread
from pipeline.evidence import Json

_KINDS = {"deployments": "replicasets", "daemonsets": "controllerrevisions"}
_NUMBERS = ("deployment.kubernetes.io/revision", "deployment.kubernetes.io/revision-history")
# More than a run can add, so that Kubernetes prunes none of the user's revisions to make room for ours.
_ROOM = 10_000


@dataclass(frozen=True)
class History:
    """The revisions by name, each with its numbers, and how many the workload keeps."""

    revisions: dict[str, dict[str, str | None]]
    limit: int


def read_history(kube: Kube, workload: Workload) -> History | None:
    """None without the right to list the revisions."""
    with tolerating(403):
        numbers = {
            name_of(one): {key: one["metadata"].get("annotations", {}).get(key) for key in _NUMBERS}
            for one in _revisions(kube, workload)
        }
        return History(numbers, workload.raw["spec"].get("revisionHistoryLimit", 10))
    return None


def make_room(kube: Kube, workload: Workload, history: History) -> None:
    _set_limit(kube, workload, history.limit, history.limit + _ROOM)


def erase_ours(kube: Kube, workload: Workload, history: History, tried: Collection[str]) -> None:
    """Removes the revisions that ran one of these images, but for the one that runs now."""
    kind, revisions, left = _KINDS[workload.kind], _revisions(kube, workload), set()
    for one in revisions:
        template = (one.get("data") or one)["spec"]["template"]
        version = Workload(
            workload.role, workload.kind, {**workload.raw, "spec": {"template": template}}
        ).version
        ours = version.image in tried or RESTART in template["metadata"].get("annotations", {})
        if ours and name_of(one) not in history.revisions and version != workload.version:
            kube.delete(kind, workload.namespace, name_of(one))
        else:
            left.add(name_of(one))
    # Coming back gave the original a new number. A DaemonSet's keeps it, which leaves the order the same.
    for one in revisions if kind == "replicasets" and left <= history.revisions.keys() else ():
        numbers = history.revisions.get(name_of(one), {})
        if any(one["metadata"].get("annotations", {}).get(key) != number for key, number in numbers.items()):
            kube.patch(kind, workload.namespace, name_of(one), {"metadata": {"annotations": numbers}})
    _set_limit(kube, workload, history.limit + _ROOM, history.limit)


def disown(kube: Kube, workload: Workload) -> None:
    """Gives up our ownership of the fields that we set, so that the next apply has no conflict."""
    # The controller's own writes can move the entries; the test then fails, and they are read again.
    for _ in range(5):
        managers = [
            entry.get("manager") for entry in reread(kube, workload).raw["metadata"].get("managedFields", ())
        ]
        if MANAGER not in managers:
            return
        at = f"/metadata/managedFields/{managers.index(MANAGER)}"
        with contextlib.suppress(ApiError):
            steps: list[Json] = [
                {"op": "test", "path": f"{at}/manager", "value": MANAGER},
                {"op": "remove", "path": at},
            ]
            kube.patch(workload.kind, workload.namespace, workload.name, steps)


def _revisions(kube: Kube, workload: Workload) -> list[Json]:
    found = kube.items(_KINDS[workload.kind], workload.namespace, workload.selector)
    return [
        one
        for one in found
        if any(owner["uid"] == uid_of(workload.raw) for owner in one["metadata"].get("ownerReferences", ()))
    ]


def _set_limit(kube: Kube, workload: Workload, old: int, new: int) -> None:
    """Changes the limit from `old` to `new`, unless someone else has changed it."""
    if workload.raw["spec"].get("revisionHistoryLimit", 10) == old:
        kube.patch(workload.kind, workload.namespace, workload.name, {"spec": {"revisionHistoryLimit": new}})
