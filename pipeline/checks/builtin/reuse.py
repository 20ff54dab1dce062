"""Do sequential calls share one pod?"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pipeline.checks.reuse import accounting
from pipeline.checks.reuse.existing import earlier_pods, pods_left, tidily
from pipeline.checks.reuse.judge import Judgement, judge, lost_pods
from pipeline.checks.reuse.observe import LONG_PAUSE, PAUSE, Round, evidence_of, observe
from pipeline.checks.workspace import Workspace
from pipeline.cluster.kube import name_of
from pipeline.errors import BuildFault, RigError, Unproven
from pipeline.fission.function import LEAK, cannot_show_reuse
from pipeline.verdict.run import WHOLE, Break, CheckRun, Observations, broke, held, spoiled

ORDER = 0
CALLS = "any"


def run(workspace: Workspace, name: str | None = None) -> CheckRun:
    """`name` is that of one of the user's functions."""
    return (
        _on_existing(workspace, name)
        if name
        else _measure(workspace, lambda pause: _on_our_own(workspace, pause))
    )


def _on_our_own(workspace: Workspace, pause: float) -> Round:
    with workspace.own_function(any_runtime=True) as (function, caller):
        before = accounting.out_of_pool(workspace, function)
        # Elsewhere, other people's calls move the executor's counters too.
        hurry = pause == PAUSE and workspace.target.is_disposable
        pause *= workspace.kube.slowness
        # On a slow machine, each further pod of a proven leak costs a minute.
        stop_early = workspace.smoke.plan.stop_early or workspace.kube.slowness > 1
        seen = observe(workspace, function, caller, pause, stop_early=stop_early, hurry=hurry)
        if (
            not function.names_pods
            or seen.gone
            or not all(invoke.answered and invoke.pod for invoke in seen.invokes)
        ):
            return seen
        used = {str(invoke.pod) for invoke in seen.invokes}
        unused = len(accounting.out_of_pool(workspace, function) - before - used)
        ambiguous = 1 < len(used) < LEAK and not unused
        return replace(
            seen,
            unused=unused,
            stuck=accounting.stuck(workspace, function, caller, used) if ambiguous else None,
        )


def _on_existing(workspace: Workspace, name: str) -> CheckRun:
    function = workspace.existing_function(name)
    if why := cannot_show_reuse(function, workspace.smoke.plan.invokes):
        raise RigError(f"{function.title} cannot show reuse: {why}.")
    warnings = earlier_pods(workspace, function)
    if workspace.fission.bypasses_executor(function.raw):
        warnings.append(
            f"The router serves {function.title}'s warm calls without asking the executor, so a pass says little "
            "of the executor. Run once without --function too."
        )
    with tidily(workspace, function) as rounds, workspace.calling(function) as caller:

        def attempt(pause: float) -> Round:
            rounds.append(observe(workspace, function, caller, pause, stop_early=True))
            return rounds[-1]

        found = _measure(workspace, attempt)
    source, adopts = workspace.smoke.source, workspace.fission.executor.env("ADOPT_EXISTING_RESOURCES")
    if (
        found.held
        and source
        and source.is_candidate
        and adopts == "true"
        and not any(one.new for one in rounds)
    ):
        why = f"The executor adopted {function.title}'s pod, which an earlier build made. Run without --function too."
        found = replace(found, blocked={"cold start": why})
    return replace(found, saw=replace(found.saw, warnings=(*warnings, *pods_left(rounds))))


def _measure(workspace: Workspace, attempt: Callable[[float], Round]) -> CheckRun:
    seen = attempt(PAUSE)
    judged = judge(seen, _released(workspace, seen))
    if judged.finding == "extra-pod":
        workspace.smoke.progress.note(f"{judged.reason} Repeating with a longer pause.")
        seen = attempt(LONG_PAUSE)
        # The user's function still has the pods of the first round, so it needs no more.
        judged = judge(seen, _released(workspace, seen), allowed=1 if seen.function.ours else 0)
    return _as_run(workspace, seen, judged)


def _as_run(workspace: Workspace, seen: Round, judged: Judgement) -> CheckRun:
    saw: dict[str, Any] = {
        "function": seen.function.title,
        "pods_before": len(seen.before),
        "pods": len(seen.before) + len(seen.new),
        "cold_starts": seen.cold_starts,
        "invokes": seen.invokes,
    }
    if judged.finding == "reused":
        return held(judged.reason, **saw)
    if judged.finding == "spoiled":
        return (
            broke(judged.reason, judged.symptom, "doubtful", **saw)
            if judged.symptom
            else spoiled(judged.reason, **saw)
        )
    if judged.finding == "call-failed":
        error = workspace.explain_failed_call(seen.function, seen.invokes[-1])
        if isinstance(error, BuildFault | Unproven):
            return CheckRun(broke=(Break.of(WHOLE, error),), saw=Observations(**saw))
        return spoiled(str(error), **saw)
    leak = None if judged.symptom else evidence_of(workspace, seen)
    return lost_pods(judged.reason, judged.symptom or "leak", seen.takers, leak=leak, **saw)


def _released(workspace: Workspace, seen: Round) -> frozenset[str]:
    if not seen.gone:
        return frozenset()
    log = "".join(workspace.fission.logs("executor", seen.since))
    releases = [line for line in log.splitlines() if "idle function resources" in line]
    pods = map(name_of, (*seen.before, *seen.new))
    return frozenset(pod for pod in pods if any(pod in line for line in releases))
