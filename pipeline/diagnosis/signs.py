"""Readings of the facts that several rules share."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from pipeline.diagnosis.facts import Facts, Live, Repeat
from pipeline.diagnosis.starts import MISS, UNKNOWN_EXECUTOR
from pipeline.text import count

# An untap takes milliseconds, and even one sent with the 5 s batch of taps has arrived by now.
UNTAP_DEADLINE = 6.0


@dataclass(frozen=True)
class Excluded:
    by: str


_NO_EXTRAS = Excluded("no pod was passed over before its release")
_FOUND = Excluded(f"the lookups found a pod: no `{MISS}` precedes the extra cold starts")
_MISSED = Excluded(f"the lookups found no pod to reject: `{MISS}` precedes each extra cold start")
_RELEASED = Excluded("each pod that was passed over was released later, so it was cached and not busy")
_PANICKED = Excluded("the lookups found an idle pod, and then IsValid panicked")
_UNCACHED = Excluded("an onceOnly function never consults the cache")


def share(found: list[Repeat], facts: Facts) -> str:
    return f"{len(found)} of {count(len(facts.extras), 'extra cold start')}"


def _no_extras(facts: Facts) -> Excluded | None:
    if facts.live and facts.live.once_only:
        return _UNCACHED
    return _NO_EXTRAS if facts.repeats and not facts.extras else None


def no_pod_was_stranded(facts: Facts) -> Excluded | None:
    if facts.extras and all(repeat.earlier.released is not None for repeat in facts.extras):
        return _no_extras(facts) or _RELEASED
    return _no_extras(facts)


def _every_extra(facts: Facts, holds: Callable[[Repeat], object]) -> bool:
    return bool(facts.extras) and all(map(holds, facts.extras))


def lookups_found_a_pod(facts: Facts) -> Excluded | None:
    return _FOUND if not facts.flaw and _every_extra(facts, lambda r: r.start.missed is False) else None


def panics_explain(facts: Facts) -> Excluded | None:
    return _PANICKED if _every_extra(facts, lambda repeat: repeat.start.panicked) else None


def cache_is_innocent(facts: Facts) -> Excluded | None:
    """For the causes in which a lookup passes over a cached pod."""
    return _no_extras(facts) or lookups_found_a_pod(facts) or panics_explain(facts)


def rejected(facts: Facts) -> list[Repeat]:
    """Cold starts without a miss, unless onceOnly, which logs none either, could explain them."""
    if facts.live:
        asked = not facts.live.once_only
    else:
        unprompted = any(origin.adds_capacity for origin in facts.origins)
        asked = (facts.ever_missed and not unprompted) or "invalid" in facts.quotes
    if facts.flaw or not asked:
        return []
    return facts.pattern(lambda repeat: repeat.start.missed is False and repeat.earlier.released is None)


def nothing_was_rejected(facts: Facts) -> Excluded | None:
    missed = _every_extra(facts, lambda repeat: repeat.start.missed)
    return no_pod_was_stranded(facts) or (_MISSED if missed else None)


def may_be_over_cpu(facts: Facts, repeat: Repeat) -> bool:
    return repeat.earlier.pod in facts.live.over_cpu if facts.live else repeat.earlier.cpu not in (None, "0")


def looked_busy(facts: Facts, repeat: Repeat) -> bool:
    """The lookup had the right key and missed, and neither a panic nor the CPU check says why."""
    same_key = repeat.rekeyed is False or (
        repeat.start.added is None and facts.live and not facts.live.written
    )
    return bool(
        not facts.flaw
        and repeat.start.missed
        and repeat.start.panicked is False
        and not any(origin.panics > origin.validity_panics for origin in facts.origins)
        and same_key
        and not (facts.live and facts.live.by_others)
        and not may_be_over_cpu(facts, repeat)
    )


def served_again(live: Live) -> bool:
    """Whether a pod answered after a later one had."""
    turns = [pod for pod, _ in itertools.groupby(invoke.pod for invoke in live.invokes if invoke.pod)]
    return len(turns) > len(set(turns))


def never_reused(facts: Facts, live: Live) -> bool:
    """Whether each pod looked busy from the moment that it was full."""
    most = live.requests_per_pod
    return (
        len(facts.extras) > 1
        and len(facts.starts) * most >= len(live.invokes) > most
        and len(facts.pods) * most >= live.answered
        and all(looked_busy(facts, repeat) and repeat.earlier.released is None for repeat in facts.extras)
    )


def passed_over_for(facts: Facts, live: Live) -> float:
    """Seconds from the first pod's last call to the last cold start, when no pod was ever reused."""
    if not never_reused(facts, live):
        return 0.0
    most = live.requests_per_pod
    last_use, last_start = live.invokes[most - 1], live.invokes[(len(live.invokes) - 1) // most * most]
    return last_start.at - (last_use.at + last_use.seconds)


def side_by_side(facts: Facts) -> bool:
    """Whether an executor still acted after another's first cold start. Two files are not two executors."""
    named = [run for run in facts.runs if not run[0].executor.startswith(UNKNOWN_EXECUTOR)]
    return any(
        max(start.released or start.at for start in earlier) > later[0].at
        for earlier, later in itertools.pairwise(named)
    )


def only_restarts(facts: Facts) -> bool:
    return not side_by_side(facts) and all(
        (later[0].booted or 0) >= earlier[-1].at for earlier, later in itertools.pairwise(facts.runs)
    )
