"""Do sequential calls share one pod?"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from pipeline.cluster.kube import name_of
from pipeline.errors import RigError
from pipeline.model import Check, Verdict
from pipeline.smoke.existing import tidily
from pipeline.smoke.function import cannot_show_reuse
from pipeline.smoke.judge import Judgement, judge
from pipeline.smoke.observe import LONG_PAUSE, PAUSE, Round, evidence_of, observe
from pipeline.smoke.plan import BuildFault
from pipeline.smoke.site import Site

ORDER = 0


def run(site: Site) -> Iterator[Check]:
    if not site.held.target.functions:
        yield _decide(site, lambda pause: _on_our_own(site, pause))
    for name in site.held.target.functions:
        try:
            yield _on_existing(site, name)
        except RigError as error:
            yield Check("reuse", "error", str(error), function=f"{site.namespace}/{name}")


def _on_our_own(site: Site, pause: float) -> Round:
    with site.own_function(any_runtime=True) as (function, caller):
        return observe(site, function, caller, pause, stop_early=site.plan.stop_early)


def _on_existing(site: Site, name: str) -> Check:
    function = site.existing_function(name)
    if why := cannot_show_reuse(function, site.plan.invokes):
        raise RigError(f"{function.title} cannot show reuse: {why}.")
    with tidily(site, function) as rounds, site.calling(function) as caller:

        def attempt(pause: float) -> Round:
            rounds.append(observe(site, function, caller, pause, stop_early=True))
            return rounds[-1]

        return _decide(site, attempt)


def _decide(site: Site, attempt: Callable[[float], Round]) -> Check:
    seen = attempt(PAUSE)
    first = verdict = judge(seen, _released(site, seen))
    if first.outcome == "call-failed":
        # Before a second try, which a crash would turn into a long wait.
        site.fission.require_undisturbed(suspicious=True)
        with contextlib.suppress(BuildFault):
            site.require_answered(seen.function, seen.invokes[-1])
    if first.outcome in ("extra-pod", "call-failed"):
        site.progress.note(f"{first.reason or 'A call failed.'} Repeating with a longer pause.")
        seen = attempt(LONG_PAUSE)
        # The user's function still has the pods of the first round, so it needs no more.
        verdict = judge(seen, _released(site, seen), allowed=1 if seen.function.ours else 0)
    check = _conclude(site, seen, first, verdict)
    if check.symptom == "leak":
        site.evidence.append(evidence_of(site, seen))
    return check


def _conclude(site: Site, seen: Round, first: Judgement, last: Judgement) -> Check:
    verdicts: dict[str, Verdict] = {"reused": "pass", "leak": "fail", "extra-pod": "fail"}
    check = Check(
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
        fault = site.blame_for_failed_call(seen.function, seen.invokes[-1])
        if isinstance(fault, BuildFault):
            return replace(check, verdict="fail", reason=str(fault), symptom=fault.symptom)
        return replace(check, reason=str(fault))
    return replace(check, symptom="leak") if check.verdict == "fail" else check


def _released(site: Site, seen: Round) -> frozenset[str]:
    if not seen.gone:
        return frozenset()
    log = "".join(site.fission.logs("executor", seen.since))
    releases = [line for line in log.splitlines() if "idle function resources" in line]
    pods = map(name_of, (*seen.before, *seen.new))
    return frozenset(pod for pod in pods if any(pod in line for line in releases))
