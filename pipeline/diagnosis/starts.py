"""What is kept of a log: each function's cold starts, and how far the log can be trusted."""

from collections import Counter, deque
from dataclasses import dataclass, field

MISS = "Not found in Cache"
CHOOSING = "choosing pod from pool"
ADDED = "added function service"
RELEASE = "idle function resources"
CPU = "updated function cpu usage"
RETRY = "retrying in "
# Every cold start logs these too. Nobody searches for them, so a log that lacks them was filtered.
WITNESSES = ("chose pod", "calling fetcher to copy function", "specialized pod")

# What stands for an executor until a line names it.
UNKNOWN_EXECUTOR = "unknown executor of log "

# These bound the memory, whatever the log's size.
MOST_STARTS = 100
MOST_FUNCTIONS = 1000


@dataclass(eq=False)
class Origin:
    """One file or stream."""

    name: str
    seen: Counter[str] = field(default_factory=Counter)
    cut_short: bool = False
    steps_forward: int = 0
    steps_back: int = 0
    untimed: int = 0
    panics: int = 0
    validity_panics: int = 0
    claimed_panics: int = 0
    adds_capacity: bool = False
    """From v1.26.0 a busy router can ask for one more pod, which takes no lookup and so logs no miss."""

    @property
    def flaw(self) -> str | None:
        """Why a line's absence proves nothing here."""
        # A log that begins or ends inside a cold start lacks a few lines.
        least = max(1, self.seen[ADDED] * 0.9 - 1)
        lacking = [message for message in (CHOOSING, *WITNESSES, ADDED) if self.seen[message] < least]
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
class Start:
    """One request for a new pod. Times are in seconds since the epoch; None is "not known"."""

    at: float
    executor: str
    origin: Origin
    booted: float | None = None
    """When its executor started."""
    missed: bool | None = None
    """Whether the cache lookup before it found nothing."""
    panicked: bool | None = None
    """Whether IsValid panicked just before it."""
    pod: str | None = None
    address: str | None = None
    added: float | None = None
    released: float | None = None
    version: str | None = None
    """The Function's version that its pod was cached under."""
    cpu: str | None = None
    """Its pod's CPU sample when the next start came."""


@dataclass
class History:
    """One function's latest starts, and one quoted line of each kind."""

    starts: deque[Start] = field(default_factory=deque)
    dropped: int = 0
    ever_missed: bool = False
    """Whether a start that has been dropped followed a miss."""
    quotes: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass
class Log:
    functions: dict[str, History] = field(default_factory=dict)
    """By namespace/name."""
    origins: list[Origin] = field(default_factory=list)
    forgotten: int = 0
    """Functions dropped to stay within MOST_FUNCTIONS."""
    older_pods: set[str] = field(default_factory=set)
    """Names of functions that had a pod released whose cold start the log lacks."""
    quotes: dict[str, tuple[str, ...]] = field(default_factory=dict)


def is_named(function: str, wanted: str) -> bool:
    """`wanted` is a name, namespace/name or namespace/*."""
    namespace, _, name = function.rpartition("/")
    return wanted in (function, name, f"{namespace}/*")
