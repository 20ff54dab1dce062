"""What is known about one function, in the terms that the rules use."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pipeline.diagnosis.starts import History, Log, Origin, Start
from pipeline.model import Finding, Invoke

DEFAULT_IDLE_TIMEOUT = 120


@dataclass(frozen=True)
class Repeat:
    """A cold start that came after the one before it had finished, in the same executor."""

    earlier: Start
    start: Start

    @property
    def after_release(self) -> bool:
        return self.earlier.released is not None and self.earlier.released <= self.start.at

    @property
    def gap(self) -> float:
        return self.start.at - (self.earlier.added or self.earlier.at)

    @property
    def rekeyed(self) -> bool | None:
        if self.earlier.version is None or self.start.version is None:
            return None
        return self.earlier.version != self.start.version


@dataclass(frozen=True)
class Live:
    """What only a cluster shows. Our own calls are known not to overlap."""

    invokes: tuple[Invoke, ...]
    pause: float
    new_pods: int
    executors: int
    once_only: bool = False
    requests_per_pod: int = 1
    retain_pods: int = 0
    idle_timeout: int = DEFAULT_IDLE_TIMEOUT
    idle_waited: bool = False
    written: bool = False
    """Whether the Function changed during the calls."""
    by_others: int = 0
    """Calls that someone else made meanwhile, which may have kept pods busy."""
    cold_starts: int | None = None
    steady: frozenset[str] = frozenset()
    """Pods that have been Ready ever since they were chosen."""
    unready: frozenset[str] = frozenset()
    """Pods that are not Ready, or were removed by something other than the idle reaper."""
    over_cpu: frozenset[str] = frozenset()
    consequences: tuple[Finding, ...] = ()

    @property
    def answered(self) -> int:
        return sum(invoke.answered for invoke in self.invokes)


@dataclass(frozen=True)
class Facts:
    function: str | None
    starts: tuple[Start, ...]
    origins: tuple[Origin, ...] = ()
    quotes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    dropped: int = 0
    stray_panics: int = 0
    """Panics that no cold start of any function followed."""
    ever_missed: bool = False
    """Whether the cache was ever seen to be asked for this function."""
    older_pods: bool = False
    """Whether the function had pods before the log begins."""
    flaw: str | None = None
    """Why a line's absence proves nothing."""
    live: Live | None = None

    @cached_property
    def runs(self) -> list[list[Start]]:
        """The starts of each executor process. A new process has an empty cache."""
        runs: dict[str, list[Start]] = {}
        for start in self.starts:
            runs.setdefault(start.executor, []).append(start)
        return list(runs.values())

    @cached_property
    def repeats(self) -> list[Repeat]:
        """Overlapping cold starts are left out: concurrent calls need a pod each."""
        return [
            Repeat(earlier, start)
            for run in self.runs
            for earlier, start in itertools.pairwise(run)
            if earlier.added is not None and earlier.added <= start.at
        ]

    @cached_property
    def extras(self) -> list[Repeat]:
        """The repeats that passed over a pod that had not been released."""
        return [repeat for repeat in self.repeats if not repeat.after_release]

    @property
    def pods(self) -> list[Start]:
        return [start for start in self.starts if start.added is not None]

    @property
    def cut_short(self) -> bool:
        return any(start.origin.cut_short for start in self.starts)

    def logs(self, message: str) -> bool:
        """Whether such lines would be there. People drop the noisy ones from a log that is otherwise whole."""
        return not self.flaw and bool(self.live or any(origin.seen[message] for origin in self.origins))

    @property
    def validity_panics(self) -> int:
        return sum(origin.validity_panics for origin in self.origins)

    @property
    def unmatched_validity_panics(self) -> int:
        return self.validity_panics - sum(origin.claimed_panics for origin in self.origins)

    def pattern(self, holds: Callable[[Repeat], object], alone: bool = False) -> list[Repeat]:
        """The extras for which `holds`, if they are two or more, and most of some executor's.

        With `alone`, one is enough when it is the only extra.
        """
        found = [repeat for repeat in self.extras if holds(repeat)]
        totals = Counter(repeat.start.executor for repeat in self.extras)
        counts = Counter(repeat.start.executor for repeat in found)
        usual = any(count >= 2 and count * 2 > totals[executor] for executor, count in counts.items())
        return found if usual or (alone and len(self.extras) == 1) else []

    def quoted(self, *kinds: str) -> tuple[str, ...]:
        return tuple(line for kind in kinds for line in self.quotes.get(kind, ()))


def from_log(log: Log, function: str | None) -> Facts:
    history = log.functions.get(function or "", History())
    starts = _distinct(history.starts)
    return Facts(
        function,
        starts,
        tuple(log.origins),
        {**log.quotes, **history.quotes},
        history.dropped,
        sum(origin.panics - origin.claimed_panics for origin in log.origins),
        history.ever_missed or any(start.missed for start in starts),
        (function or "").rpartition("/")[2] in log.older_pods,
        flaw=next(filter(None, (origin.flaw for origin in dict.fromkeys(s.origin for s in starts))), None),
    )


def _distinct(starts: Iterable[Start]) -> tuple[Start, ...]:
    """In order of time. Files may overlap; of two copies, keep the one from the better file."""
    kept: dict[tuple[str | None, float], Start] = {}
    for start in starts:
        key = (start.pod, 0.0 if start.pod else start.at)
        other = kept.setdefault(key, start)
        if other.origin is start.origin:
            # One pod can be specialized twice where a container takes many functions.
            kept[key if other is start else (start.pod, start.at)] = start
        else:
            better, worse = (start, other) if other.origin.flaw else (other, start)
            better.released = better.released or worse.released
            kept[key] = better
    ordered = sorted(kept.values(), key=lambda start: start.at)
    # A log that was rotated in the middle of a cold start has its two halves in two files.
    halves = {
        first
        for first, second in itertools.pairwise(ordered)
        if first.added is None and second.origin is not first.origin and second.added == second.at
    }
    return tuple(start for start in ordered if start not in halves)
