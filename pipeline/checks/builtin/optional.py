"""Does a changed component that the chart leaves off start, once it is turned on?

It runs as one pod beside the installed Fission, with the roles and settings that the chart gives it.
"""

import contextlib
import json
import re
import secrets

from pipeline.checks.workspace import Workspace
from pipeline.cluster import pods as pod_state
from pipeline.cluster.kube import ApiError, name_of, path_of
from pipeline.cluster.logs import PANIC, last_exit, read_log
from pipeline.cluster.resources import collection_of, object_path
from pipeline.cluster.sweep import exists
from pipeline.cluster.workloads import Workload
from pipeline.errors import RigError, Unproven
from pipeline.evidence import Json
from pipeline.source.components import title
from pipeline.verdict.run import Break, CheckRun, Observations
from pipeline.waiting import TimedOut, wait_until

ORDER = 55
CALLS = None
GUARDS = ("optional",)
DISPOSABLE = True
# Long enough to list what it watches, and to fail at that.
_WATCHED_SECONDS = 4
_REFUSED = re.compile(r"\S+ is forbidden: User .{0,160}")
# A 403 for one of these is about us or the cluster. Any other is about the object, as for a missing account.
_NOT_THE_CHARTS = re.compile(r"\bUser \"|attempting to grant|\bquota\b|being terminated")


def run(workspace: Workspace) -> CheckRun:
    source = workspace.smoke.source
    held, breaks, blocked, outputs = set[str](), list[Break](), dict[str, str](), dict[str, str]()
    for component in source.optional() if source else ():
        name = title(component.mode)
        step = f"{name} starts"
        if not component.objects:
            if not component.is_new:
                reason = f"The values that turn {name} on in the control's chart no longer do."
                breaks.append(Break(step, reason, "missing", variant="missing"))
            # A control that lacks it has nothing to break.
            elif source and source.is_candidate:
                blocked[step] = "No values were found that make the chart run it."
            else:
                held.add(step)
            continue
        try:
            pod = _start(workspace, component.objects)
            trouble, outputs[name] = _watch(workspace, pod)
        except ApiError as error:
            if error.status not in (400, 403, 404, 422) or _NOT_THE_CHARTS.search(str(error)):
                raise
            said = str(error).partition(": ")[2].partition(" `doctor`")[0]
            reason = f"Turned on, {name} is refused by the API server: {said}"
            # A control that starts and then fails, as for want of a broker, does not excuse this.
            breaks.append(Break(step, reason, "refused-when-on", variant="refused"))
            continue
        except Unproven as error:
            if component.is_new:
                blocked[step] = str(error)
            else:
                breaks.append(Break(step, str(error), "crash-when-on", "doubtful", variant="image"))
            continue
        if not trouble:
            held.add(step)
            workspace.ran.add(component.mode)
            if coverage := workspace.smoke.coverage:
                coverage.read([workspace.kube.get("pods", pod["metadata"]["namespace"], name_of(pod)) or pod])
        elif component.is_new and not PANIC.search(outputs[name]):
            blocked[step] = f"It is new, and may need what this cluster lacks: it {trouble}."
        else:
            breaks.append(Break(step, f"Turned on, {name} {trouble}.", "crash-when-on"))
    summary = f"Turned on, {' and '.join(sorted(held))}." if held else ""
    return CheckRun(summary, frozenset(held), tuple(breaks), blocked, saw=Observations(outputs=outputs))


def _start(workspace: Workspace, objects: list[Json]) -> Json:
    kube, namespace = workspace.kube, workspace.target.fission_namespace
    workload, *support = objects
    own, stem = Workload(name_of(workload), "", workload), f"smoke-{secrets.token_hex(4)}"
    # The others would be pulled from outside. A folder of the node's would be prepared by one of them.
    spec = {
        **own.template["spec"],
        "containers": [own.container],
        "initContainers": [],
        "restartPolicy": "Never",
    }
    spec["volumes"] = [
        {"name": one["name"], "emptyDir": {}} if {"hostPath", "persistentVolumeClaim"} & one.keys() else one
        for one in spec.get("volumes") or ()
    ]
    for one in support:
        if not (collection := collection_of(kube, one, namespace)):
            continue
        if exists(kube, object_path(collection, one)):
            if one["kind"] == "ServiceAccount":
                continue
            # The installed Fission keeps its own, and the pod gets a copy.
            name, copy = name_of(one), f"{stem}-{name_of(one)}"
            one = {**one, "metadata": {**one["metadata"], "name": copy}}  # noqa: PLW2901
            if one["kind"] in ("ConfigMap", "Secret"):
                spec = json.loads(json.dumps(spec).replace(json.dumps(name), json.dumps(copy)))
        workspace.will_create(object_path(collection, one))
        kube.json("POST", collection, one)
    workspace.will_create(path_of("pods", namespace, stem))
    return kube.create("pods", namespace, {"metadata": {"name": stem}, "spec": spec})


def _watch(workspace: Workspace, pod: Json) -> tuple[str | None, str]:
    """What went wrong, if anything did, and its log."""
    kube, container = workspace.kube, pod["spec"]["containers"][0]["name"]

    def status() -> Json:
        nonlocal pod
        if not (now := kube.get("pods", pod["metadata"]["namespace"], name_of(pod))):
            raise RigError(f"Someone else deleted pod {name_of(pod)}.")
        if (reason := pod_state.cannot_start(pod := now)) and not reason.startswith("CreateContainerConfig"):
            # The registry may be down, or the chart may name an image that is not there.
            raise Unproven(f"Pod {name_of(pod)} cannot start: {reason}")
        return pod_state.status_of(pod, container)

    def settled() -> object:
        return pod_state.exits(status()) or pod_state.ready(pod) or pod_state.cannot_start(pod)

    with contextlib.suppress(TimedOut):
        wait_until(settled, "its start", workspace.target.timeouts.pod, 0.2)
        wait_until(lambda: pod_state.exits(status()), "an exit", _WATCHED_SECONDS * kube.slowness, 0.2)
    log = workspace.fission.redact(read_log(kube, pod, container))
    if pod_state.exits(status()):
        return last_exit(kube, pod, container)[1], log
    if found := PANIC.search(log) or _REFUSED.search(log):
        return f"logged: {found[0]}", log
    return None if pod_state.ready(pod) else f"is not ready: {pod_state.cannot_start(pod) or 'it runs'}", log
