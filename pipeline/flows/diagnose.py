"""Diagnose on a cluster: call a function, judge what was seen, and look again where that can decide."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from pipeline.cluster.kube import name_of
from pipeline.diagnosis.explain import facts_of, idle_timeout
from pipeline.diagnosis.facts import DEFAULT_IDLE_TIMEOUT, UNTAP_DEADLINE, Facts
from pipeline.diagnosis.judge import UNDETERMINED, judge, late_call_would_help, waiting_would_help
from pipeline.errors import RigError
from pipeline.evidence import Evidence
from pipeline.model import Cause, Finding
from pipeline.smoke.caller import Caller
from pipeline.smoke.existing import tidily
from pipeline.smoke.function import Function, not_pooled
from pipeline.smoke.observe import Round, evidence_of, observe
from pipeline.smoke.plan import BuildFault
from pipeline.smoke.site import Site
from pipeline.waiting import TimedOut, wait_until

# These show in the log and the pods, whoever made the calls and whether or not they overlapped.
_PLAIN_WITHOUT_CALLS = ("validity-panic", "validity-rejects", "once-only")
# The reaper spares a pod for 5 s after its last use, and takes a moment to delete it.
_RELEASE_SLACK = 7


@dataclass
class Inquiry:
    site: Site
    pause: float
    may_wait: Callable[[int], bool]
    """Whether to wait this many seconds for idle pods to be released."""
    logs: dict[str, str] = field(default_factory=dict)
    """What the diagnosis read, by file name."""

    def run(self) -> Cause:
        try:
            names = self.site.held.target.functions
            return self._on_existing(self.site.existing_function(names[0])) if names else self._on_our_own()
        except BuildFault as fault:
            raise RigError(f"Cannot diagnose reuse. {fault}") from None

    def _on_our_own(self) -> Cause:
        # Long enough to outlast a call and a pause, and short enough to wait out.
        idle = int(self.site.held.target.timeouts.call + self.pause) + 1
        with self.site.own_function(idle, any_runtime=True) as (function, caller):
            return self._inquire(function, caller, [], "")

    def _on_existing(self, function: Function) -> Cause:
        if why := not_pooled(function):
            raise RigError(f"{function.title} cannot show reuse: {why}.")
        if not self.site.held.target.calls.url:
            return self._by_one_way(function, at_router=True)
        front = self._by_one_way(function, at_router=False)
        try:
            direct = self._by_one_way(function, at_router=True)
        except (BuildFault, RigError) as error:
            return _with(front, Finding(f"Calls straight at the router gave nothing to compare. {error}"))
        return _compared(front, direct)

    def _by_one_way(self, function: Function, *, at_router: bool) -> Cause:
        site = self.site
        with contextlib.ExitStack() as stack:
            rounds = stack.enter_context(tidily(site, function))
            try:
                caller = stack.enter_context(site.calling(function, at_router=at_router))
            except RigError as error:
                return self._without_calls(function, error)
            return self._inquire(function, caller, rounds, "" if at_router else "-front-end")

    def _inquire(self, function: Function, caller: Caller, rounds: list[Round], way: str) -> Cause:
        site = self.site
        with site.progress.step(f"Calling {function.title}{' through the front end' if way else ''}"):
            rounds.append(seen := observe(site, function, caller, self.pause, stop_early=not function.ours))
        if not seen.answered:
            raise site.blame_for_failed_call(function, seen.invokes[-1])
        facts = self._facts(evidence_of(site, seen), way)
        if judge(facts).id == UNDETERMINED and late_call_would_help(facts):
            with site.progress.step("Calling again, when even a late untap has arrived"):
                time.sleep(UNTAP_DEADLINE)
                # Enough to fill a pod, so that the last call shows whether the earlier pods are free.
                more = replace(site.plan, invokes=function.raw["spec"].get("requestsPerPod") or 1)
                rounds.append(
                    observe(replace(site, plan=more), function, caller, self.pause, stop_early=False)
                )
            seen = _joined(seen, rounds[-1])
            facts = self._facts(evidence_of(site, seen), way)
        seconds = self._seconds_to_release(function)
        if judge(facts).id == UNDETERMINED and waiting_would_help(facts) and self.may_wait(seconds):
            facts = self._facts(self._after_idling(seen, seconds), way)
        try:
            site.fission.require_undisturbed(suspicious=False)
        except BuildFault as crash:
            return _with(judge(facts), Finding(str(crash)))
        return judge(facts)

    def _facts(self, evidence: Evidence, way: str) -> Facts:
        facts = facts_of(evidence)
        if facts.flaw:
            # A function whose cached pod is refused at once logs no miss; an earlier one vouches for the log.
            evidence = replace(evidence, executor_logs=self.site.fission.logs("executor", {}))
            facts = facts_of(evidence)
        for role, logs in (("executor", evidence.executor_logs), ("router", evidence.router_logs)):
            for number, log in enumerate(logs, 1):
                self.logs[f"{role}{way}{f'-{number}' if number > 1 else ''}.log"] = log
        return facts

    def _seconds_to_release(self, function: Function) -> int:
        idle, fission = idle_timeout(function.raw), self.site.fission
        if not fission.serves(function.namespace):
            # The reaper reads idle timeouts only from the namespaces that it knew at start-up.
            idle = max(idle, DEFAULT_IDLE_TIMEOUT)
        return idle + fission.reaper_interval + _RELEASE_SLACK

    def _after_idling(self, seen: Round, seconds: int) -> Evidence:
        site, new = self.site, frozenset(map(name_of, seen.new))

        def left() -> frozenset[str]:
            return new & set(map(name_of, site.pods_of(seen.function)))

        with (
            site.progress.step(f"Waiting up to {seconds} s for idle pods to go"),
            contextlib.suppress(TimedOut),
        ):
            wait_until(lambda: not left(), "their release", seconds, 1)
        return replace(evidence_of(site, replace(seen, gone=seen.gone | (new - left()))), idle_waited=True)

    def _without_calls(self, function: Function, obstacle: RigError) -> Cause:
        """A leak that has filled the quota leaves no room to call, but it has left its pods and its log."""
        pods = tuple(self.site.pods_of(function))
        past = Round(function, self.pause, (), (), pods, frozenset(), 0, 0, None, since={})
        cause = judge(self._facts(replace(evidence_of(self.site, past), cold_starts=None), "-earlier"))
        if cause.id not in _PLAIN_WITHOUT_CALLS:
            raise obstacle
        return _with(cause, Finding(f"This rests on earlier calls, as none could be made now. {obstacle}"))


def _joined(first: Round, second: Round) -> Round:
    latest = {name_of(pod): pod for pod in (*first.new, *second.before, *second.new)}
    present = set(map(name_of, (*second.before, *second.new))) - second.gone
    new = tuple(latest[name_of(pod)] for pod in (*first.new, *second.new))
    return replace(
        first,
        invokes=first.invokes + second.invokes,
        new=new,
        gone=frozenset(map(name_of, new)) - present,
        cold_starts=first.cold_starts + second.cold_starts,
        routed=first.routed + second.routed,
        after=second.after,
    )


def _compared(front: Cause, direct: Cause) -> Cause:
    """The front end's cause is the one that the user meets, unless only the router's way shows one."""
    remark = f"Through the front end: {front.id}. Straight at the router: {direct.id}."
    if front.id not in ("none", UNDETERMINED):
        if direct.id == front.id:
            remark += " The front end plays no part."
        elif direct.id == "none":
            remark += " So the front end brings it about."
        return _with(front, Finding(remark))
    return _with(front if direct.id in ("none", UNDETERMINED) else direct, Finding(remark))


def _with(cause: Cause, finding: Finding) -> Cause:
    return replace(cause, evidence=(*cause.evidence, finding))
