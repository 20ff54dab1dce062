"""One rule per cause. A rule shows its cause, excludes it, or returns None when it cannot tell.

A cause is named on its own evidence, never because the others are excluded.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from pipeline.diagnosis.facts import (
    CPU,
    MISS,
    PANIC,
    RELEASE,
    RETRY,
    UNKNOWN_EXECUTOR,
    UNTAP_DEADLINE,
    Live,
    Repeat,
    ReuseFacts,
)
from pipeline.model import Finding
from pipeline.text import count

# The reaper spares a pod that was used in the last 5 s, whatever its idle timeout.
_LEAST_IDLE = 5.0
# The router waits 1 s before it retries a request that the executor dropped.
_RETRY_DELAY = 0.9
_CPU_SAMPLING = 30.0


@dataclass(frozen=True)
class Excluded:
    by: str


RuleAnswer = Finding | Excluded | None


def reuse_works(facts: ReuseFacts) -> RuleAnswer:
    live = facts.live
    if facts.repeats:
        return Excluded(f"{count(len(facts.repeats), _noun(facts))} followed an earlier one")
    if live:
        if live.new_pods > 1:
            return Excluded(f"{count(live.new_pods, 'pod')} were specialized")
        if live.answered < len(live.invokes) or live.answered < live.requests_per_pod + 3:
            return None
        if live.once_only or (live.cold_starts or 0) > 1:
            return None
        return Finding(f"All {live.answered} calls were answered, with {count(live.new_pods, 'new pod')}.")
    doubt = (
        facts.flaw
        or facts.cut_short
        or len(facts.pods) < len(facts.starts)
        or not _executors_follow_restarts(facts)
    )
    # A panic that no function's cold start accounts for may be this one's.
    if doubt or not facts.starts or facts.stray_panics or facts.crashes or facts.older_pods:
        return None
    return Finding(
        "No cold start followed another in one executor. Hits are not logged, so calls are not counted."
    )


def validity_panic(facts: ReuseFacts) -> RuleAnswer:
    if found := facts.usual_extras(lambda repeat: repeat.start.panicked, alone=True):
        retries = facts.times_logged(RETRY)
        return Finding(
            f"A panic with IsValid in its stack came just before {_share_of_extras(found, facts)}"
            + (f"; the router logged {count(retries, 'retry line')}." if retries else "."),
            facts.quoted("panic", RETRY),
        )
    if any(repeat.start.panicked is not False for repeat in facts.extras) and facts.validity_panics:
        return None
    if excluded := _no_pod_was_stranded(facts) or _lookups_found_a_pod(facts):
        return excluded
    # Panics in a file of their own, or stamped in another time zone, match no cold start.
    if facts.flaw or facts.stray_panics:
        return None
    # A panic is not JSON, so a log that went through a JSON tool looks whole without it.
    if facts.live or facts.validity_panics:
        return Excluded("no panic in IsValid precedes the extra cold starts")
    if any(repeat.gap < _RETRY_DELAY for repeat in facts.extras):
        return Excluded("no panic is logged, and cold starts came sooner than the router's retry would")
    return None


def validity_rejects(facts: ReuseFacts) -> RuleAnswer:
    # A cold start without a miss could also be onceOnly, or a router that asks for capacity.
    if facts.live:
        asked = not facts.live.once_only
    else:
        unprompted = any(file.adds_capacity for file in facts.files)
        asked = (facts.ever_missed and not unprompted) or "invalid" in facts.quotes
    rejected = facts.usual_extras(
        lambda repeat: repeat.start.missed is False and repeat.earlier.released is None
    )
    if facts.flaw or not asked or not rejected:
        return _nothing_was_rejected(facts)
    text = f"No `{MISS}` precedes {_share_of_extras(rejected, facts)}, so the cache had a pod and IsValid refused it"
    if not facts.live:
        caveat = "That holds if no such line was removed. Only the pods show whether they were Ready."
        return Finding(f"{text}. {caveat}", facts.quoted("invalid"))
    pods = {repeat.earlier.pod for repeat in rejected}
    if len(steady := pods & facts.live.steady) * 2 > len(pods):
        return Finding(f"{text}; {len(steady)} of those pods stayed Ready.", facts.quoted("invalid"))
    return Excluded("the refused pods really are not Ready") if pods <= facts.live.unready else None


def pod_unready(facts: ReuseFacts) -> RuleAnswer:
    live = facts.live
    if not live:
        return _nothing_was_rejected(facts)
    if not facts.flaw and (
        found := facts.usual_extras(
            lambda r: r.start.missed is False and r.earlier.pod in live.unready, alone=True
        )
    ):
        return Finding(
            f"Before {_share_of_extras(found, facts)}, IsValid refused a pod that is gone or not Ready.",
            tuple(str(repeat.earlier.pod) for repeat in found[:3]),
        )
    if facts.extras and all(repeat.earlier.pod in live.steady for repeat in facts.extras):
        return Excluded("the pods that were passed over stayed Ready")
    return _nothing_was_rejected(facts)


def release_lost(facts: ReuseFacts) -> RuleAnswer:
    if excluded := _no_pod_was_stranded(facts) or _no_pod_was_skipped(facts):
        return excluded
    live = facts.live
    stuck = facts.usual_extras(lambda repeat: _looked_busy(facts, repeat) and repeat.earlier.released is None)
    if not live or not stuck or live.executors > 1:
        return None
    text = f"Before {_share_of_extras(stuck, facts)}, the cache found no free pod, though no call was running"
    if live.idle_waited and not live.retain_pods and not _served_again(live):
        return Finding(f"{text}. Those pods were not released after the idle timeout.")
    if (seconds := _seconds_passed_over(facts, live)) >= UNTAP_DEADLINE:
        return Finding(f"{text}. The first pod still counted as busy {seconds:.0f} s after its last call.")
    return None


def key_changes(facts: ReuseFacts) -> RuleAnswer:
    found = facts.usual_extras(lambda r: r.rekeyed and r.start.missed and not r.start.panicked, alone=True)
    if found and not facts.flaw:
        versions = (
            f"{start.pod}: {start.version}" for start in (found[0].earlier, *(r.start for r in found[:2]))
        )
        return Finding(
            f"The Function had a new version at {_share_of_extras(found, facts)}.", tuple(versions)
        )
    if excluded := _no_pod_was_skipped(facts):
        return excluded
    known = [repeat.rekeyed for repeat in facts.extras if repeat.start.added is not None]
    if known and all(rekeyed is False for rekeyed in known):
        return Excluded("the pods were cached under one version of the Function")
    return None


def once_only(facts: ReuseFacts) -> RuleAnswer:
    if live := facts.live:
        if not live.once_only:
            return Excluded("the Function does not set onceOnly")
        return Finding("The Function sets onceOnly: true.") if live.new_pods > 1 or facts.repeats else None
    if facts.flaw or not facts.repeats:
        return None
    unasked = all(r.start.missed is False and not r.start.file.adds_capacity for r in facts.repeats)
    if unasked and len(facts.repeats) > 1 and all(r.earlier.released is not None for r in facts.repeats):
        return Finding(
            f"No `{MISS}` precedes the {len(facts.repeats)} later cold starts, yet the earlier pods stayed "
            "cached until their release: the cache was never asked.",
            facts.quoted("release"),
        )
    if facts.ever_missed or "invalid" in facts.quotes:
        return Excluded("the cache was asked for this function, which onceOnly never does")
    return None


def release_race(facts: ReuseFacts) -> RuleAnswer:
    if excluded := _no_pod_was_skipped(facts):
        return excluded
    live = facts.live
    busy = facts.usual_extras(lambda repeat: _looked_busy(facts, repeat), alone=True)
    if not live or not busy or live.executors > 1:
        return None
    if _seconds_passed_over(facts, live) >= UNTAP_DEADLINE:
        return Excluded("a pod was still passed over long after its call had ended")
    # One lost untap also stops at two pods, so the pod that was passed over must prove to be free.
    freed = _served_again(live) or all(repeat.earlier.released is not None for repeat in busy)
    if freed and live.new_pods * 2 <= live.answered:
        return Finding(
            f"Growth stopped at {live.new_pods} pods for {live.answered} calls {live.pause:g} s apart, "
            "and a pod that was passed over as busy became free again."
        )
    return None


def idle_timeout(facts: ReuseFacts) -> RuleAnswer:
    late = [repeat for repeat in facts.repeats if repeat.after_release]
    if late and not facts.extras and not facts.flaw and all(repeat.start.missed for repeat in late):
        return Finding(
            f"Each of the {count(len(late), 'later cold start')} came after the earlier pod's idle release.",
            facts.quoted("release"),
        )
    timed = not any(start.file.untimed for start in facts.starts)
    alive = [
        repeat
        for repeat in facts.extras
        if facts.would_show(RELEASE) or repeat.earlier.released or (timed and repeat.gap < _LEAST_IDLE)
    ]
    if alive and len(alive) > len(late):
        return Excluded(f"{count(len(alive), _noun(facts))} came before the earlier pod's release")
    return None


def cpu_limit(facts: ReuseFacts) -> RuleAnswer:
    live = facts.live
    if live and (
        found := facts.usual_extras(lambda r: r.start.missed and r.earlier.pod in live.over_cpu, alone=True)
    ):
        return Finding(
            f"Before {_share_of_extras(found, facts)}, the earlier pod was sampled above 85% of its CPU limit.",
            facts.quoted("cpu"),
        )
    if excluded := _no_pod_was_skipped(facts):
        return excluded
    if not any(_may_be_over_cpu(facts, repeat) for repeat in facts.extras) and facts.would_show(CPU):
        return Excluded("no CPU sample disqualified a pod that was passed over")
    times = [repeat.start.at for repeat in facts.extras if not repeat.start.file.untimed]
    if any(later - earlier < _CPU_SAMPLING / 2 for earlier, later in zip(times, times[2:], strict=False)):
        return Excluded("pods were replaced faster than their CPU use is sampled")
    return None


def split_executors(facts: ReuseFacts) -> RuleAnswer:
    if len(facts.runs) < 2:
        if facts.live.executors > 1 if facts.live else not facts.starts:
            return None
        return Excluded("one executor made all of the cold starts")
    if _executors_overlap(facts) or (facts.live and facts.live.executors > 1):
        return Finding(
            f"{len(facts.runs)} executors that ran at the same time each specialized pods for this function.",
            tuple(run[0].executor for run in facts.runs[:3]),
        )
    return (
        Excluded("each executor started after the last one's cold starts")
        if _executors_follow_restarts(facts)
        else None
    )


# Likeliest first: candidates are listed in this order.
RULES: dict[str, Callable[[ReuseFacts], RuleAnswer]] = {
    "none": reuse_works,
    "validity-panic": validity_panic,
    "validity-rejects": validity_rejects,
    "release-lost": release_lost,
    "key-changes": key_changes,
    "once-only": once_only,
    "release-race": release_race,
    "idle-timeout": idle_timeout,
    "cpu-limit": cpu_limit,
    "split-executors": split_executors,
    "pod-unready": pod_unready,
}


def _share_of_extras(found: list[Repeat], facts: ReuseFacts) -> str:
    return f"{len(found)} of {count(len(facts.extras), f'extra {_noun(facts)}')}"


def _noun(facts: ReuseFacts) -> str:
    return "pod request" if facts.refusals else "cold start"


def _no_extras(facts: ReuseFacts) -> Excluded | None:
    if facts.live and facts.live.once_only:
        return Excluded("an onceOnly function never consults the cache")
    return (
        Excluded("no pod was passed over before its release") if facts.repeats and not facts.extras else None
    )


def _no_pod_was_stranded(facts: ReuseFacts) -> Excluded | None:
    why = "each pod that was passed over was released later, so it was cached and not busy"
    return _no_extras(facts) or _if_every_extra(facts, lambda r: r.earlier.released is not None, why)


def _if_every_extra(facts: ReuseFacts, holds: Callable[[Repeat], object], why: str) -> Excluded | None:
    return Excluded(why) if facts.extras and all(map(holds, facts.extras)) else None


def _lookups_found_a_pod(facts: ReuseFacts) -> Excluded | None:
    why = f"the lookups found a pod: no `{MISS}` precedes the extra cold starts"
    return None if facts.flaw else _if_every_extra(facts, lambda repeat: repeat.start.missed is False, why)


def _no_pod_was_skipped(facts: ReuseFacts) -> Excluded | None:
    """For the causes in which a lookup passes over a cached pod."""
    why = "the lookups found an idle pod, and then IsValid panicked"
    return (
        _no_extras(facts)
        or _lookups_found_a_pod(facts)
        or _if_every_extra(facts, lambda r: r.start.panicked, why)
    )


def _nothing_was_rejected(facts: ReuseFacts) -> Excluded | None:
    why = f"the lookups found no pod to reject: `{MISS}` precedes each extra cold start"
    return _no_pod_was_stranded(facts) or _if_every_extra(facts, lambda repeat: repeat.start.missed, why)


def _may_be_over_cpu(facts: ReuseFacts, repeat: Repeat) -> bool:
    return repeat.earlier.pod in facts.live.over_cpu if facts.live else repeat.earlier.cpu not in (None, "0")


def _looked_busy(facts: ReuseFacts, repeat: Repeat) -> bool:
    """The lookup had the right key and missed, and neither a panic nor the CPU check says why."""
    same_key = repeat.rekeyed is False or (
        repeat.start.added is None and facts.live and not facts.live.written
    )
    return bool(
        not facts.flaw
        and repeat.start.missed
        and repeat.start.panicked is False
        and facts.times_logged(PANIC) == facts.validity_panics
        and same_key
        and not (facts.live and facts.live.by_others)
        and not _may_be_over_cpu(facts, repeat)
    )


def _served_again(live: Live) -> bool:
    """Whether a pod answered after a later one had."""
    turns = [pod for pod, _ in itertools.groupby(invoke.pod for invoke in live.invokes if invoke.pod)]
    return len(turns) > len(set(turns))


def never_reused(facts: ReuseFacts, live: Live) -> bool:
    """Whether each pod looked busy from the moment that it was full."""
    most = live.requests_per_pod
    return (
        len(facts.extras) > 1
        and len(facts.starts) * most >= len(live.invokes) > most
        and len(facts.pods) * most >= live.answered
        and all(_looked_busy(facts, repeat) and repeat.earlier.released is None for repeat in facts.extras)
    )


def _seconds_passed_over(facts: ReuseFacts, live: Live) -> float:
    """Seconds from the first pod's last call to the last cold start, when no pod was ever reused."""
    if not never_reused(facts, live):
        return 0.0
    most = live.requests_per_pod
    last_use, last_start = live.invokes[most - 1], live.invokes[(len(live.invokes) - 1) // most * most]
    return last_start.at - (last_use.at + last_use.seconds)


def _executors_overlap(facts: ReuseFacts) -> bool:
    """Whether an executor still acted after another's first cold start. Two files are not two executors."""
    named = [run for run in facts.runs if not run[0].executor.startswith(UNKNOWN_EXECUTOR)]
    return any(
        max(start.released or start.at for start in earlier) > later[0].at
        for earlier, later in itertools.pairwise(named)
    )


def _executors_follow_restarts(facts: ReuseFacts) -> bool:
    return not _executors_overlap(facts) and all(
        (later[0].booted or 0) >= earlier[-1].at for earlier, later in itertools.pairwise(facts.runs)
    )
