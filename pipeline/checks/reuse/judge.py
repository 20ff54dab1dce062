"""What a round of calls says about reuse. Pure."""

from dataclasses import dataclass
from typing import Any, Literal

from pipeline.checks.reuse.observe import Round
from pipeline.cluster.kube import name_of, uid_of
from pipeline.fission.calls import describe
from pipeline.fission.function import LEAK
from pipeline.text import count
from pipeline.verdict.run import CheckRun, broke

# The router backs off for 1.5 s before it gives up on a pod, and for 1 s before it asks the executor again.
_STALLED = 1.0


@dataclass(frozen=True)
class Judgement:
    finding: Literal["reused", "leak", "extra-pod", "call-failed", "spoiled"]
    reason: str = ""
    symptom: str | None = None
    """Where it is not a plain leak. A spoiled round with one is a doubtful break."""


def judge(seen: Round, released: frozenset[str], *, allowed: int = 1) -> Judgement:
    """`released`: the pods that the executor says it removed. `allowed`: new pods that reuse may take."""
    new, last = len(seen.new), seen.invokes[-1]
    clean = last.answered and new <= allowed
    # Others' calls can add pods, so they spoil every verdict but a pass.
    if reason := _interference(seen, released) or (not clean and _traffic(seen)):
        return Judgement("spoiled", reason)
    if not last.answered and min(new, seen.cold_starts) < LEAK:
        return Judgement("call-failed")
    calls = count(seen.answered, "call")
    if seen.unused:
        return Judgement(
            "leak", f"In {calls}, {count(seen.unused, 'pod')} left the pool and served none.", "unused-pods"
        )
    if reason := _disagreement(seen):
        return Judgement("spoiled", reason, "disagreement" if seen.function.ours else None)
    if seen.stuck is not None:
        end = (
            "one of which never came free again"
            if seen.stuck
            else "as one came too soon; both are free again"
        )
        return Judgement("leak" if seen.stuck else "reused", f"{calls} took {count(new, 'pod')}, {end}.")
    if new >= LEAK:
        then = "" if last.answered else f", then one failed: {describe(last)}"
        return Judgement("leak", f"{calls} took {count(new, 'new pod')}{then}.")
    if not clean:
        return Judgement(
            "extra-pod", f"{calls} took {count(new, 'new pod')}, with {seen.pause:g} s between them."
        )
    return Judgement("reused", f"{calls} took {count(new, 'pod') if new else 'no new pod'}.")


def lost_pods(reason: str, symptom: str, times: int, **saw: Any) -> CheckRun:
    """A router that cannot dial a pod takes others, and one that cannot reach the executor gives none back.

    That holds up a call, so pods that were lost only a few `times` beside such a call prove nothing alone.
    """
    stalled = any(not invoke.answered or invoke.seconds >= _STALLED for invoke in saw["invokes"])
    if times >= LEAK or not stalled:
        return broke(reason, symptom, "certain", **saw)
    return broke(f"{reason} A call was held up meanwhile.", symptom, "doubtful", **saw)


def _interference(seen: Round, released: frozenset[str]) -> str | None:
    before, after = seen.function.raw, seen.after
    # Not the resourceVersion or the generation, which the executor changes itself: from v1.24.0 it writes the
    # status, and in v1.25.0 a finalizer, with which Go spells out the spec's empty fields.
    if not after or uid_of(after) != uid_of(before) or _said(after.get("spec")) != _said(before.get("spec")):
        return f"Someone else changed or deleted {seen.function.title} during the calls."
    if taken := sorted(seen.gone - released):
        return f"Someone else deleted or evicted pod {taken[0]} during the calls."
    return None


def _said(value: object) -> object:
    """A JSON value without its empty and zero fields."""
    if isinstance(value, dict):
        return {key: said for key, item in value.items() if (said := _said(item))}
    return [_said(item) for item in value] if isinstance(value, list) else value


def _traffic(seen: Round) -> str | None:
    if not seen.by_others:
        return None
    return (
        f"Someone else made {count(seen.by_others, 'call')} to {seen.function.title} meanwhile, which can take "
        "pods too. Try at a quiet time, or without --function."
    )


def _disagreement(seen: Round) -> str | None:
    new, known = len(seen.new), {name_of(pod) for pod in (*seen.before, *seen.new)}
    # A call that failed may have left a specialization under way.
    if seen.invokes[-1].answered and seen.cold_starts != new:
        return f"The sources disagree: {count(new, 'new pod')}, but {count(seen.cold_starts, 'cold start')}."
    if not known:
        return "The calls were answered, but the function has no specialized pod."
    if seen.function.names_pods:
        if any(invoke.pod not in known for invoke in seen.invokes if invoke.answered):
            return "The sources disagree: a reply came from no pod of the function."
    elif seen.routed < seen.answered:
        return f"{count(seen.answered, 'call')} got a reply, but {seen.routed} reached the function."
    return None
