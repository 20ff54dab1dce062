"""Do sequential calls share one pod?"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from pipeline.checks.reuse import accounting
from pipeline.checks.reuse.existing import earlier_pods, pods_left, tidily
from pipeline.checks.reuse.judge import Judgement, judge, unless_outage
from pipeline.checks.reuse.observe import LONG_PAUSE, PAUSE, Round, evidence_of, observe
from pipeline.checks.workspace import Caveat, CheckContext, Found
from pipeline.cluster.kube import name_of
from pipeline.errors import BuildFault, RigError, Unproven
from pipeline.fission.function import LEAK, cannot_show_reuse
from pipeline.model import CheckResult, Verdict

ORDER = 0
CALLS = "any"


def run(context: CheckContext) -> Iterator[Found]:
    if not context.target.functions:
        yield from _decide(context, lambda pause: _on_our_own(context, pause))
    for name in context.target.functions:
        try:
            yield from _on_existing(context, name)
        except RigError as error:
            yield CheckResult("reuse", "error", str(error), function=f"{context.namespace}/{name}")


def _on_our_own(context: CheckContext, pause: float) -> Round:
    with context.own_function(any_runtime=True) as (function, caller):
        before = accounting.out_of_pool(context, function)
        # Elsewhere, other people's calls move the executor's counters too.
        hurry = pause == PAUSE and context.target.is_disposable
        pause *= context.kube.slowness
        # On a slow machine, each further pod of a proven leak costs a minute.
        stop_early = context.plan.stop_early or context.kube.slowness > 1
        seen = observe(context, function, caller, pause, stop_early=stop_early, hurry=hurry)
        if (
            not function.names_pods
            or seen.gone
            or not all(invoke.answered and invoke.pod for invoke in seen.invokes)
        ):
            return seen
        used = {str(invoke.pod) for invoke in seen.invokes}
        unused = len(accounting.out_of_pool(context, function) - before - used)
        ambiguous = 1 < len(used) < LEAK and not unused
        return replace(
            seen,
            unused=unused,
            stuck=accounting.stuck(context, function, caller, used) if ambiguous else None,
        )


def _on_existing(context: CheckContext, name: str) -> Iterator[Found]:
    function = context.existing_function(name)
    if why := cannot_show_reuse(function, context.plan.invokes):
        raise RigError(f"{function.title} cannot show reuse: {why}.")
    yield from earlier_pods(context, function)
    if context.fission.bypasses_executor(function.raw):
        yield Caveat(
            f"The router serves {function.title}'s warm calls without asking the executor, so a pass says little "
            "of the executor. Run once without --function too."
        )
    with tidily(context, function) as rounds, context.calling(function) as caller:

        def attempt(pause: float) -> Round:
            rounds.append(observe(context, function, caller, pause, stop_early=True))
            return rounds[-1]

        found = _decide(context, attempt)
    yield from (*found, *pods_left(rounds))


def _decide(context: CheckContext, attempt: Callable[[float], Round]) -> list[Found]:
    seen = attempt(PAUSE)
    first = verdict = judge(seen, _released(context, seen))
    if first.outcome == "call-failed":
        # Before a second try, which a crash would turn into a long wait.
        context.fission.require_undisturbed(suspicious=True)
        with contextlib.suppress(BuildFault):
            context.require_answered(seen.function, seen.invokes[-1])
    if first.outcome in ("extra-pod", "call-failed"):
        context.progress.note(f"{first.reason or 'A call failed.'} Repeating with a longer pause.")
        seen = attempt(LONG_PAUSE)
        # The user's function still has the pods of the first round, so it needs no more.
        verdict = judge(seen, _released(context, seen), allowed=1 if seen.function.ours else 0)
    check = _conclude(context, seen, first, verdict)
    return [check, evidence_of(context, seen)] if check.symptom == "leak" else [check]


def _conclude(context: CheckContext, seen: Round, first: Judgement, last: Judgement) -> CheckResult:
    verdicts: dict[str, Verdict] = {"reused": "pass", "leak": "fail", "extra-pod": "fail"}
    check = CheckResult(
        "reuse",
        verdicts.get(last.outcome, "error"),
        last.reason,
        function=seen.function.title,
        pods_before=len(seen.before),
        pods=len(seen.before) + len(seen.new),
        cold_starts=seen.cold_starts,
        invokes=seen.invokes,
    )
    if (first.outcome == "call-failed") != (last.outcome == "call-failed") and last.outcome != "leak":
        reason = "A call failed in one of two rounds, so neither the build nor the cluster can be blamed."
        return replace(check, verdict="error", reason=reason)
    if last.outcome == "call-failed":
        fault = context.blame_for_failed_call(seen.function, seen.invokes[-1])
        if isinstance(fault, BuildFault):
            return replace(check, verdict="fail", reason=str(fault), symptom=fault.symptom)
        return replace(
            check, reason=str(fault), symptom=fault.symptom if isinstance(fault, Unproven) else None
        )
    symptom = last.symptom or ("leak" if check.verdict == "fail" else None)
    return unless_outage(replace(check, symptom=symptom), seen.takers)


def _released(context: CheckContext, seen: Round) -> frozenset[str]:
    if not seen.gone:
        return frozenset()
    log = "".join(context.fission.logs("executor", seen.since))
    releases = [line for line in log.splitlines() if "idle function resources" in line]
    pods = map(name_of, (*seen.before, *seen.new))
    return frozenset(pod for pod in pods if any(pod in line for line in releases))
