"""What is known about one function, in the terms that the rules use."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pipeline.model import Finding, Invoke, LoggedError
from pipeline.text import count

DEFAULT_IDLE_TIMEOUT = 120
# An untap takes milliseconds, and even one sent with the 5 s batch of taps has arrived by now.
UNTAP_DEADLINE = 6.0

STARTING = "Starting executor"
MISS = "Not found in Cache"
CHOOSING = "choosing pod from pool"
ADDED = "added function service"
RELEASE = "idle function resources"
CPU = "updated function cpu usage"
FAILURE = "error getting service for function"
PANIC = "http: panic serving"
RETRY = "retrying in "
# Every cold start logs these too. Nobody searches for them, so a log that lacks them was filtered.
ROUTINE_MESSAGES = ("chose pod", "calling fetcher to copy function", "specialized pod")

# What stands for an executor until a line names it.
UNKNOWN_EXECUTOR = "unknown executor of log "


@dataclass(eq=False)
class LogFile:
    """One file or stream."""

    name: str
    seen: Counter[str] = field(default_factory=Counter)
    cut_short: bool = False
    broken: str | None = None
    """Why a part of it could not be parsed."""
    unread: int = 0
    """Lines about a cold start or a release whose fields could not be read."""
    unread_example: str = ""
    components: set[str] = field(default_factory=set)
    """Those that are known to have written to it."""
    steps_forward: int = 0
    steps_back: int = 0
    untimed: int = 0
    validity_panics: int = 0
    attributed_panics: int = 0
    adds_capacity: bool = False
    """From v1.26.0 a busy router can ask for one more pod, which takes no lookup and so logs no miss."""

    @property
    def not_understood(self) -> str | None:
        if self.broken:
            return f"{self.name} could not be read in full, as {self.broken}"
        return f"{count(self.unread, 'line')} of {self.name} could not be read" if self.unread else None

    @property
    def flaw(self) -> str | None:
        """Why this file is too incomplete for a missing line to prove anything, if it is."""
        # A log that begins or ends inside a cold start lacks a few lines.
        least = max(1, self.seen[ADDED] * 0.9 - 1)
        # A cold start that fails never gets as far as the later ones.
        all_failed = self.seen[FAILURE] and not (self.seen[ADDED] or self.seen[ROUTINE_MESSAGES[-1]])
        expected = (CHOOSING,) if all_failed else (CHOOSING, *ROUTINE_MESSAGES, ADDED)
        lacking = [message for message in expected if self.seen[message] < least]
        if lacking:
            return f"{self.name} looks filtered: it lacks `{lacking[0]}` lines, which every cold start logs"
        if not self.seen[MISS]:
            return f"{self.name} may be filtered or cut: it has no `{MISS}` line"
        if self.untimed > self.steps_forward:
            return f"{self.name} has lost its timestamps"
        if self.steps_back * 2 > self.steps_forward:
            return f"{self.name} is not in the order of time"
        return None


@dataclass(slots=True, eq=False)
class ColdStart:
    """One request for a new pod. Times are in seconds since the epoch; None is "not known"."""

    at: float
    executor: str
    file: LogFile
    booted: float | None = None
    """When its executor started."""
    missed: bool | None = None
    """Whether the cache lookup before it found nothing."""
    panicked: bool | None = None
    """Whether IsValid panicked just before it."""
    refused: bool = False
    """Whether the lookup turned it down at the concurrency limit, so that no pod was sought."""
    pod: str | None = None
    pod_namespace: str | None = None
    address: str | None = None
    added: float | None = None
    released: float | None = None
    version: str | None = None
    """The Function's version that its pod was cached under."""
    cpu: str | None = None
    """Its pod's CPU sample when the next start came."""


@dataclass(frozen=True)
class Denial:
    """A request that Kubernetes forbade. Its parts hold no character that a shell would act on."""

    user: str
    verb: str
    resource: str
    group: str
    namespace: str | None

    def __str__(self) -> str:
        return f"{self.user} may not {self.verb} {self._what}"

    @property
    def _what(self) -> str:
        group = f" of the API group {self.group}" if self.group else ""
        return f"{self.resource}{group} " + (
            f"in the namespace {self.namespace}" if self.namespace else "across the cluster"
        )

    @property
    def remedy(self) -> str:
        # An informer lists and then watches, so granting one verb only gets the other refused.
        verbs = "list and watch" if self.verb in ("list", "watch") else self.verb
        role = "Role" if self.namespace else "ClusterRole"
        return f"Grant {verbs} on {self._what} to {self.user}, in a {role} that is bound to it."

    @property
    def check(self) -> str:
        resource, _, part = self.resource.partition("/")
        what = (
            resource + (f".{self.group}" if self.group else "") + (f" --subresource={part}" if part else "")
        )
        where = f"--namespace={self.namespace}" if self.namespace else "--all-namespaces"
        return f"kubectl auth can-i {self.verb} {what} {where} --as={self.user}"


@dataclass(frozen=True)
class Repeat:
    """A cold start that came after the one before it had finished, in the same executor."""

    earlier: ColdStart
    start: ColdStart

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
    once_only: bool
    requests_per_pod: int
    retain_pods: int
    idle_timeout: int
    idle_waited: bool
    written: bool
    """Whether the Function changed during the calls."""
    by_others: int
    """Calls that someone else made meanwhile, which may have kept pods busy."""
    cold_starts: int | None
    steady: frozenset[str]
    """Pods that have been Ready ever since they were chosen."""
    unready: frozenset[str]
    """Pods that are not Ready, or were removed by something other than the idle reaper."""
    over_cpu: frozenset[str]
    consequences: tuple[Finding, ...]

    @property
    def answered(self) -> int:
        return sum(invoke.answered for invoke in self.invokes)


@dataclass(frozen=True)
class ReuseFacts:
    function: str | None
    starts: tuple[ColdStart, ...]
    files: tuple[LogFile, ...] = ()
    quotes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    dropped: int = 0
    ever_missed: bool = False
    """Whether the cache was ever seen to be asked for this function."""
    older_pods: bool = False
    """Whether the function had pods before the log begins."""
    flaw: str | None = None
    """Why a line's absence proves nothing."""
    live: Live | None = None
    errors: tuple[LoggedError, ...] = ()
    denials: tuple[Denial, ...] = ()
    crashes: int = 0
    """Of the executor."""

    @cached_property
    def runs(self) -> list[list[ColdStart]]:
        """The starts of each executor process. A new process has an empty cache."""
        runs: dict[str, list[ColdStart]] = {}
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
    def pods(self) -> list[ColdStart]:
        return [start for start in self.starts if start.added is not None]

    @property
    def refusals(self) -> int:
        return sum(start.refused for start in self.starts)

    @cached_property
    def overlapping(self) -> int:
        """How many cold starts were under way at the same time as another."""
        found: set[ColdStart] = set()
        for run in self.runs:
            last = None
            for start in (start for start in run if start.added is not None):
                if last and start.at < (last.added or 0):
                    found |= {last, start}
                last = max(last or start, start, key=lambda one: one.added or 0)
        return len(found)

    @property
    def cut_short(self) -> bool:
        return any(start.file.cut_short for start in self.starts)

    def would_show(self, message: str) -> bool:
        """Whether such lines would be there. People drop the noisy ones from a log that is otherwise whole."""
        return not self.flaw and bool(self.live or self.times_logged(message))

    def times_logged(self, message: str) -> int:
        return sum(file.seen[message] for file in self.files)

    @property
    def validity_panics(self) -> int:
        return sum(file.validity_panics for file in self.files)

    @property
    def stray_panics(self) -> int:
        """Panics that no cold start of any function followed."""
        return self.times_logged(PANIC) - sum(file.attributed_panics for file in self.files)

    def usual_extras(self, holds: Callable[[Repeat], object], alone: bool = False) -> list[Repeat]:
        """The extras for which `holds` is true, if some executor has two or more and they are its majority.

        With `alone`, one is enough when it is the only extra.
        """
        found = [repeat for repeat in self.extras if holds(repeat)]
        totals = Counter(repeat.start.executor for repeat in self.extras)
        counts = Counter(repeat.start.executor for repeat in found)
        usual = any(count >= 2 and count * 2 > totals[executor] for executor, count in counts.items())
        return found if usual or (alone and len(self.extras) == 1) else []

    def quoted(self, *kinds: str) -> tuple[str, ...]:
        return tuple(line for kind in kinds for line in self.quotes.get(kind, ()))
