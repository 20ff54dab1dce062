"""The cause, from what a smoke saw on a cluster. Pure."""

import dataclasses
from datetime import datetime
from decimal import Decimal

from kubernetes.utils.quantity import parse_quantity

from pipeline.cluster.kube import name_of
from pipeline.cluster.quota import room_for
from pipeline.diagnosis.facts import DEFAULT_IDLE_TIMEOUT, ColdStart, Live, LogFile, ReuseFacts
from pipeline.diagnosis.judge import judge
from pipeline.diagnosis.reader import Reader
from pipeline.evidence import Evidence, Json
from pipeline.model import Cause, Finding
from pipeline.text import count

# The executor skips a pod that uses more than this share of its containers' summed limits.
_CPU_SHARE = Decimal("0.85")


def explain(evidence: Evidence) -> Cause:
    return judge(facts_of(evidence))


def facts_of(evidence: Evidence) -> ReuseFacts:
    metadata = evidence.function["metadata"]
    function = f"{metadata['namespace']}/{metadata['name']}"
    reader = Reader(function)
    for log in evidence.executor_logs:
        reader.read("The executor's log", [log + "\n"])
    for log in evidence.router_logs:
        reader.read("The router's log", [log + "\n"])
    facts = reader.log.facts_about(function)

    old = {name_of(pod) for pod in evidence.pods_before}
    pods = {name_of(pod): pod for pod in evidence.pods if name_of(pod) not in old}
    starts = _during_the_calls(facts.starts, pods)
    # A pod whose specialization failed is relabelled too, and never gets this annotation.
    served = {name: pod for name, pod in pods.items() if _annotation(pod, "svcHost")}
    if not facts.dropped and not served.keys() <= {start.pod for start in starts}:
        flaw = "The executor's log does not show all of these pods"
        facts, starts = dataclasses.replace(facts, flaw=flaw, files=()), _from_pods(served)
    for start in starts:
        if pod := pods.get(start.pod or ""):
            start.version = start.version or _annotation(pod, "functionResourceVersion")
    if len({"_" in start.version for start in starts if start.version}) > 1:
        # Some have the debug log's whole key, and some the annotation: they cannot be compared.
        for start in starts:
            start.version = _annotation(pods.get(start.pod or "", {}), "functionResourceVersion")
    return dataclasses.replace(facts, starts=starts, dropped=0, live=_live(evidence, pods, starts))


def _during_the_calls(starts: tuple[ColdStart, ...], pods: dict[str, Json]) -> tuple[ColdStart, ...]:
    """The cold starts of our own calls. The log may hold earlier ones too."""
    first = next((index for index, start in enumerate(starts) if start.pod in pods), len(starts))
    return tuple(start for start in starts[first:] if start.pod is None or start.pod in pods)


def _from_pods(pods: dict[str, Json]) -> tuple[ColdStart, ...]:
    file = LogFile("The pods", untimed=len(pods))
    ordered = sorted(pods.values(), key=lambda pod: pod["metadata"].get("creationTimestamp") or "")
    return tuple(
        ColdStart(at, _annotation(pod, "executorInstanceId") or "", file, pod=name_of(pod), added=at)
        for at, pod in enumerate(ordered)
    )


def _live(evidence: Evidence, pods: dict[str, Json], starts: tuple[ColdStart, ...]) -> Live:
    spec = evidence.function.get("spec") or {}
    known = [(start, pods[start.pod]) for start in starts if start.pod in pods]
    present = [(start, pod) for start, pod in known if start.pod not in evidence.gone]
    versions = {
        f["metadata"].get("resourceVersion") for f in (evidence.function, evidence.function_after) if f
    }
    return Live(
        invokes=evidence.invokes,
        pause=evidence.pause,
        new_pods=len(pods),
        executors=len(evidence.executor_logs),
        once_only=bool(spec.get("onceOnly")),
        requests_per_pod=spec.get("requestsPerPod") or 1,
        retain_pods=spec.get("retainPods") or 0,
        idle_timeout=idle_timeout(evidence.function),
        idle_waited=evidence.idle_waited,
        written=len(versions) > 1,
        by_others=evidence.by_others,
        cold_starts=evidence.cold_starts,
        steady=frozenset(name_of(pod) for start, pod in present if _ready(pod) and not _flapped(pod, start)),
        unready=frozenset(
            name_of(pod)
            for start, pod in known
            if start.released is None and (start.pod in evidence.gone or not _ready(pod))
        ),
        over_cpu=frozenset(name_of(pod) for start, pod in known if _over_cpu(pod, start.cpu)),
        consequences=_quota(evidence, len(pods)),
    )


def idle_timeout(function: Json) -> int:
    seconds = (function.get("spec") or {}).get("idletimeout")
    return DEFAULT_IDLE_TIMEOUT if seconds is None else int(seconds)


def _annotation(pod: Json, key: str) -> str | None:
    value: str | None = (pod.get("metadata", {}).get("annotations") or {}).get(key)
    return value


def _containers(pod: Json) -> list[Json]:
    return list((pod.get("status") or {}).get("containerStatuses") or ())


def _ready(pod: Json) -> bool:
    """Whether the pod is ready, by the executor's own rule."""
    return bool((pod.get("status") or {}).get("podIP")) and all(c.get("ready") for c in _containers(pod))


def _flapped(pod: Json, start: ColdStart) -> bool:
    """Whether it may have been unready when IsValid looked."""
    changes = (
        datetime.fromisoformat(condition["lastTransitionTime"]).timestamp()
        for condition in pod["status"].get("conditions") or ()
        if condition.get("type") == "Ready" and condition.get("lastTransitionTime")
    )
    restarted = any(container.get("restartCount") for container in _containers(pod))
    return restarted or (not start.file.untimed and any(change > (start.added or 0) for change in changes))


def _over_cpu(pod: Json, sample: str | None) -> bool:
    if sample is None:
        return False
    limits = (
        ((c.get("resources") or {}).get("limits") or {}).get("cpu", 0) for c in pod["spec"]["containers"]
    )
    try:
        used, *allowed = map(parse_quantity, (sample, *limits))
    except ValueError:
        return False
    return bool(used > sum(allowed) * _CPU_SHARE)


def _quota(evidence: Evidence, pods: int) -> tuple[Finding, ...]:
    """Only what bears on this Environment's pool counts: the namespace may hold others."""
    pool = f"poolmgr-{evidence.environment.get('metadata', {}).get('name')}-"
    refusals = [
        event["message"]
        for event in evidence.events
        if "exceeded quota" in (event.get("message") or "")
        and (event.get("involvedObject") or {}).get("name", "").startswith(pool)
    ]
    room = room_for(evidence.pods[0], evidence.quotas) if evidence.pods else None
    full = [room[1]] if room and not room[0] else []
    unanswered = sum(not invoke.answered for invoke in evidence.invokes)
    # An event outlives the refusal, so alone it needs a call that was starved.
    if not ((full and pods > 1) or ((full or refusals) and unanswered)):
        return ()
    text = "The namespace's quota is exhausted, so the pool gets no new pod"
    text += (
        f", and {count(unanswered, 'call')} went unanswered." if unanswered else " and calls will time out."
    )
    return (Finding(text, (*full, *refusals[-1:])),)
