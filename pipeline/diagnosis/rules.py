"""One rule per cause. A rule shows its cause, excludes it, or returns None when it cannot tell.

A cause is named on its own evidence, never because the others are excluded.
"""

from collections.abc import Callable

from pipeline.diagnosis import signs
from pipeline.diagnosis.facts import Facts
from pipeline.diagnosis.signs import UNTAP_DEADLINE, Excluded
from pipeline.diagnosis.starts import CPU, MISS, RELEASE, RETRY
from pipeline.model import Finding
from pipeline.text import count

# The reaper spares a pod that was used in the last 5 s, whatever its idle timeout.
_LEAST_IDLE = 5.0
# The router waits 1 s before it retries a request that the executor dropped.
_RETRY_DELAY = 0.9
_CPU_SAMPLING = 30.0

Answer = Finding | Excluded | None


def reuse_works(facts: Facts) -> Answer:
    live = facts.live
    if facts.repeats:
        return Excluded(f"{count(len(facts.repeats), 'cold start')} followed an earlier one")
    if live:
        if live.new_pods > 1:
            return Excluded(f"{count(live.new_pods, 'pod')} were specialized")
        if live.answered < len(live.invokes) or live.answered < live.requests_per_pod + 3:
            return None
        if live.once_only or (live.cold_starts or 0) > 1:
            return None
        return Finding(f"All {live.answered} calls were answered, with {count(live.new_pods, 'new pod')}.")
    doubt = (
        facts.flaw or facts.cut_short or len(facts.pods) < len(facts.starts) or not signs.only_restarts(facts)
    )
    # A panic that no function's cold start accounts for may be this one's.
    if doubt or not facts.starts or facts.stray_panics or facts.older_pods:
        return None
    return Finding(
        "No cold start followed another in one executor. Hits are not logged, so calls are not counted."
    )


def validity_panic(facts: Facts) -> Answer:
    if found := facts.pattern(lambda repeat: repeat.start.panicked, alone=True):
        retries = sum(origin.seen[RETRY] for origin in facts.origins)
        return Finding(
            f"A panic with IsValid in its stack came just before {signs.share(found, facts)}"
            + (f"; the router logged {count(retries, 'retry line')}." if retries else "."),
            facts.quoted("panic", RETRY),
        )
    if any(repeat.start.panicked is not False for repeat in facts.extras) and facts.validity_panics:
        return None
    if excluded := signs.no_pod_was_stranded(facts) or signs.lookups_found_a_pod(facts):
        return excluded
    # Panics in a file of their own, or stamped in another time zone, match no cold start.
    if facts.flaw or facts.unmatched_validity_panics:
        return None
    if any(origin.panics > origin.validity_panics for origin in facts.origins):
        return None
    # A panic is not JSON, so a log that went through a JSON tool looks whole without it.
    if facts.live or facts.validity_panics:
        return Excluded("no panic in IsValid precedes the extra cold starts")
    if any(repeat.gap < _RETRY_DELAY for repeat in facts.extras):
        return Excluded("no panic is logged, and cold starts came sooner than the router's retry would")
    return None


def validity_rejects(facts: Facts) -> Answer:
    rejected = signs.rejected(facts)
    if not rejected:
        return signs.nothing_was_rejected(facts)
    text = (
        f"No `{MISS}` precedes {signs.share(rejected, facts)}, so the cache had a pod and IsValid refused it"
    )
    if not facts.live:
        caveat = "That holds if no such line was removed. Only the pods show whether they were Ready."
        return Finding(f"{text}. {caveat}", facts.quoted("invalid"))
    pods = {repeat.earlier.pod for repeat in rejected}
    if len(steady := pods & facts.live.steady) * 2 > len(pods):
        return Finding(f"{text}; {len(steady)} of those pods stayed Ready.", facts.quoted("invalid"))
    return Excluded("the refused pods really are not Ready") if pods <= facts.live.unready else None


def pod_unready(facts: Facts) -> Answer:
    live = facts.live
    if not live:
        return signs.nothing_was_rejected(facts)
    if not facts.flaw and (
        found := facts.pattern(
            lambda r: r.start.missed is False and r.earlier.pod in live.unready, alone=True
        )
    ):
        return Finding(
            f"Before {signs.share(found, facts)}, IsValid refused a pod that is gone or not Ready.",
            tuple(str(repeat.earlier.pod) for repeat in found[:3]),
        )
    if facts.extras and all(repeat.earlier.pod in live.steady for repeat in facts.extras):
        return Excluded("the pods that were passed over stayed Ready")
    return signs.nothing_was_rejected(facts)


def release_lost(facts: Facts) -> Answer:
    if (
        excluded := signs.no_pod_was_stranded(facts)
        or signs.lookups_found_a_pod(facts)
        or signs.panics_explain(facts)
    ):
        return excluded
    live = facts.live
    stuck = facts.pattern(lambda repeat: signs.looked_busy(facts, repeat) and repeat.earlier.released is None)
    if not live or not stuck or live.executors > 1:
        return None
    text = f"Before {signs.share(stuck, facts)}, the cache found no free pod, though no call was running"
    if live.idle_waited and not live.retain_pods and not signs.served_again(live):
        return Finding(f"{text}. Those pods were not released after the idle timeout.")
    if (seconds := signs.passed_over_for(facts, live)) >= UNTAP_DEADLINE:
        return Finding(f"{text}. The first pod still counted as busy {seconds:.0f} s after its last call.")
    return None


def key_changes(facts: Facts) -> Answer:
    found = facts.pattern(lambda r: r.rekeyed and r.start.missed and not r.start.panicked, alone=True)
    if found and not facts.flaw:
        versions = (
            f"{start.pod}: {start.version}" for start in (found[0].earlier, *(r.start for r in found[:2]))
        )
        return Finding(f"The Function had a new version at {signs.share(found, facts)}.", tuple(versions))
    if excluded := signs.cache_is_innocent(facts):
        return excluded
    known = [repeat.rekeyed for repeat in facts.extras if repeat.start.added is not None]
    if known and all(rekeyed is False for rekeyed in known):
        return Excluded("the pods were cached under one version of the Function")
    return None


def once_only(facts: Facts) -> Answer:
    if live := facts.live:
        if not live.once_only:
            return Excluded("the Function does not set onceOnly")
        return Finding("The Function sets onceOnly: true.") if live.new_pods > 1 or facts.repeats else None
    if facts.flaw or not facts.repeats:
        return None
    unasked = all(r.start.missed is False and not r.start.origin.adds_capacity for r in facts.repeats)
    if unasked and len(facts.repeats) > 1 and all(r.earlier.released is not None for r in facts.repeats):
        return Finding(
            f"No `{MISS}` precedes the {len(facts.repeats)} later cold starts, yet the earlier pods stayed "
            "cached until their release: the cache was never asked.",
            facts.quoted("release"),
        )
    if facts.ever_missed or "invalid" in facts.quotes:
        return Excluded("the cache was asked for this function, which onceOnly never does")
    return None


def release_race(facts: Facts) -> Answer:
    if excluded := signs.cache_is_innocent(facts):
        return excluded
    live = facts.live
    busy = facts.pattern(lambda repeat: signs.looked_busy(facts, repeat), alone=True)
    if not live or not busy or live.executors > 1:
        return None
    if signs.passed_over_for(facts, live) >= UNTAP_DEADLINE:
        return Excluded("a pod was still passed over long after its call had ended")
    # One lost untap also stops at two pods, so the pod that was passed over must prove to be free.
    freed = signs.served_again(live) or all(repeat.earlier.released is not None for repeat in busy)
    if freed and live.new_pods * 2 <= live.answered:
        return Finding(
            f"Growth stopped at {live.new_pods} pods for {live.answered} calls {live.pause:g} s apart, "
            "and a pod that was passed over as busy became free again."
        )
    return None


def idle_timeout(facts: Facts) -> Answer:
    late = [repeat for repeat in facts.repeats if repeat.after_release]
    if late and not facts.extras and not facts.flaw and all(repeat.start.missed for repeat in late):
        return Finding(
            f"Each of the {count(len(late), 'later cold start')} came after the earlier pod's idle release.",
            facts.quoted("release"),
        )
    timed = not any(start.origin.untimed for start in facts.starts)
    alive = [
        repeat
        for repeat in facts.extras
        if facts.logs(RELEASE) or repeat.earlier.released or (timed and repeat.gap < _LEAST_IDLE)
    ]
    if alive and len(alive) > len(late):
        return Excluded(f"{count(len(alive), 'cold start')} came before the earlier pod's release")
    return None


def cpu_limit(facts: Facts) -> Answer:
    live = facts.live
    if live and (
        found := facts.pattern(lambda r: r.start.missed and r.earlier.pod in live.over_cpu, alone=True)
    ):
        return Finding(
            f"Before {signs.share(found, facts)}, the earlier pod was sampled above 85% of its CPU limit.",
            facts.quoted("cpu"),
        )
    if excluded := signs.cache_is_innocent(facts):
        return excluded
    if not any(signs.may_be_over_cpu(facts, repeat) for repeat in facts.extras) and facts.logs(CPU):
        return Excluded("no CPU sample disqualified a pod that was passed over")
    times = [repeat.start.at for repeat in facts.extras if not repeat.start.origin.untimed]
    if any(later - earlier < _CPU_SAMPLING / 2 for earlier, later in zip(times, times[2:], strict=False)):
        return Excluded("pods were replaced faster than their CPU use is sampled")
    return None


def split_executors(facts: Facts) -> Answer:
    if len(facts.runs) < 2:
        if facts.live.executors > 1 if facts.live else not facts.starts:
            return None
        return Excluded("one executor made all of the cold starts")
    if signs.side_by_side(facts) or (facts.live and facts.live.executors > 1):
        return Finding(
            f"{len(facts.runs)} executors that ran at the same time each specialized pods for this function.",
            tuple(run[0].executor for run in facts.runs[:3]),
        )
    return (
        Excluded("each executor started after the last one's cold starts")
        if signs.only_restarts(facts)
        else None
    )


# Likeliest first: candidates are listed in this order.
RULES: dict[str, Callable[[Facts], Answer]] = {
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
