"""Reads the records of Fission's logs into each function's cold starts, and into groups of errors."""

import functools
import itertools
import re
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Literal

from pipeline.diagnosis import facts, logged_errors
from pipeline.diagnosis.facts import ADDED, MISS, RETRY, ColdStart, LogFile, ReuseFacts
from pipeline.diagnosis.logged_errors import ErrorGroups
from pipeline.diagnosis.records import LogRecord, quote, read_records, time_in

# These bound the memory, whatever the log's size.
MOST_STARTS = 100
MOST_FUNCTIONS = 1000

_INSTANCE = re.compile(r'executorInstanceId\\*":\\*"(\w+)')
_MOST_PROCESSES = 1000
_NAME_LENGTH = 253
_LONGEST_MESSAGE = 10_000
# Without these, a line was not understood.
_NEEDED_FIELD = {facts.CHOOSING: "function", ADDED: "function", facts.RELEASE: "pod"}


@dataclass
class FunctionHistory:
    """One function's latest starts, and one quoted line of each kind."""

    starts: deque[ColdStart] = field(default_factory=deque)
    dropped: int = 0
    ever_missed: bool = False
    """Whether a start that has been dropped followed a miss."""
    quotes: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass
class ParsedLog:
    functions: dict[str, FunctionHistory] = field(default_factory=dict)
    """By namespace/name."""
    files: list[LogFile] = field(default_factory=list)
    forgot_functions: bool = False
    older_pods: set[str] = field(default_factory=set)
    """Names of functions that had a pod released whose cold start the log lacks."""
    quotes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    errors: ErrorGroups = field(default_factory=ErrorGroups)

    def facts_about(self, function: str | None) -> ReuseFacts:
        history = self.functions.get(function or "", FunctionHistory())
        starts = _distinct(history.starts)
        flaws = (
            *(file.not_understood for file in self.files),
            *(file.flaw for file in dict.fromkeys(start.file for start in starts)),
        )
        return ReuseFacts(
            function,
            starts,
            tuple(self.files),
            {**self.quotes, **history.quotes},
            history.dropped,
            history.ever_missed or any(start.missed for start in starts),
            (function or "").rpartition("/")[2] in self.older_pods,
            flaw=next(filter(None, flaws), None),
            errors=self.errors.described(),
            denials=self.errors.denials,
            crashes=self.errors.executor_crashes,
        )


@dataclass
class _Attribution:
    """Gives cache misses or panics, which name no function, to the cold starts that follow them.

    It sets one field of each start: True, False, or None where another function's start fits as well.
    """

    attribute: Literal["missed", "panicked"]
    usual: float
    """A start follows its line within this many seconds, as a rule."""
    latest: float
    """And within this many at worst."""
    _waiting: deque[float] = field(default_factory=lambda: deque(maxlen=1000))
    _taken: deque[tuple[float, str, ColdStart]] = field(default_factory=lambda: deque(maxlen=100))

    def offer(self, at: float) -> None:
        self._waiting.append(at)

    def withdraw(self) -> None:
        """A request ended without a cold start."""
        if self._waiting:
            self._waiting.popleft()

    def settle(self, function: str, start: ColdStart) -> None:
        while self._waiting and not 0 <= start.at - self._waiting[0] <= self.latest:
            self._waiting.popleft()
        while self._taken and not 0 <= start.at - self._taken[0][0] <= self.usual:
            self._taken.popleft()
        if self._waiting:
            self._taken.append((self._waiting.popleft(), function, start))
            setattr(start, self.attribute, True)
            return
        rivals = [other for _, owner, other in self._taken if owner != function]
        for rival in rivals:
            setattr(rival, self.attribute, None)
        setattr(start, self.attribute, None if rivals else False)


@dataclass
class _ExecutorProcess:
    """What is remembered of one executor process while its lines are read."""

    executor: str
    booted: float | None = None
    now: float = 0.0
    zone: tzinfo = UTC
    panic: tuple[float, str] | None = None
    latest: ColdStart | None = None
    key: tuple[str, str] = ("", "")
    named: bool = False
    """Whether `executor` is the id that it gave itself."""
    unnamed: list[ColdStart] = field(default_factory=list)
    """Its starts until then."""
    # A miss is logged a moment before its start, or seconds before when the API server is slow.
    misses: _Attribution = field(default_factory=lambda: _Attribution("missed", usual=0.05, latest=10))
    # The router retries after 1 s, and the panic's time is rounded down to a second.
    panics: _Attribution = field(default_factory=lambda: _Attribution("panicked", usual=2.2, latest=4))


class Reader:
    def __init__(self, wanted: str | None = None) -> None:
        """The function `wanted` is never forgotten to make room."""
        self.log = ParsedLog()
        self._wanted = wanted
        self._file = LogFile("")
        self._processes: dict[str, _ExecutorProcess] = {}
        self._by_pod: dict[str, tuple[FunctionHistory, ColdStart]] = {}
        self._by_address: dict[str, tuple[FunctionHistory, ColdStart]] = {}
        self._handlers: dict[str, Callable[[_ExecutorProcess, LogRecord], None]] = {
            facts.STARTING: self._boot,
            MISS: self._miss,
            facts.CHOOSING: self._choosing,
            "relabel pod": self._relabel,
            ADDED: self._added,
            facts.RELEASE: self._release,
            facts.FAILURE: self._failure,
            facts.PANIC: self._panic,
            ".IsValid(": self._validity_frame,
            facts.CPU: self._cpu,
            "Increase active requests with setValue": self._key,
            "deleting cache entry for invalid address": self._invalid,
            RETRY: self._retry,
        }
        self._known_words = functools.lru_cache(maxsize=100)(
            re.compile("|".join(map(re.escape, self._handlers))).search
        )

    def read(self, name: str, pieces: Iterable[str], pod: str = "") -> None:
        """`pieces` is a log's text in any form. `pod` is given where the file's name tells who wrote it."""
        self._file = file = LogFile(name)
        self.log.files.append(file)
        self.log.errors.begin(file)
        self._processes = {}
        words = {*self._handlers, *logged_errors.words()}
        # Each word costs a pass over the log, and one that holds another finds nothing more.
        words = {word for word in words if not any(other in word for other in words - {word})}
        for record in read_records(file, pieces, words):
            self._take(record._replace(pod=pod) if pod else record)
        self.log.errors.end()

    def _take(self, record: LogRecord) -> None:
        self.log.errors.see(record)
        message = record.message
        if message not in self._handlers:
            if not (known := self._known_words(message[:_LONGEST_MESSAGE])):
                return
            message = known[0]
        if message in _NEEDED_FIELD and not record.field(_NEEDED_FIELD[message]):
            self._file.unread += 1
            self._file.unread_example = self._file.unread_example or quote(record.text)
            return
        self._file.seen[message] += 1
        if record.pod not in self._processes:
            if len(self._processes) >= _MOST_PROCESSES:
                del self._processes[next(iter(self._processes))]
            self._processes[record.pod] = _ExecutorProcess(
                record.pod or f"{facts.UNKNOWN_EXECUTOR}{len(self.log.files)}"
            )
        self._handlers[message](self._processes[record.pod], record)

    def _tick(self, process: _ExecutorProcess, record: LogRecord) -> float:
        time = _time(process, record)
        if time is None:
            self._file.untimed += 1
            process.now += 0.001
            return process.now
        now = time.timestamp()
        self._file.steps_forward += now >= process.now
        self._file.steps_back += now < process.now
        process.now, process.zone = now, time.tzinfo or UTC
        return now

    def _boot(self, process: _ExecutorProcess, record: LogRecord) -> None:
        now = self._tick(process, record)
        instance = record.field("instanceID") or f"start at {now}"
        self._processes[record.pod] = _ExecutorProcess(
            instance, booted=now, now=now, zone=process.zone, named=True
        )

    def _miss(self, process: _ExecutorProcess, record: LogRecord) -> None:
        now = self._tick(process, record)
        process.misses.offer(now)
        if process.latest and process.latest.at == now and process.latest.missed is False:
            # An exporter may have swapped two lines of one millisecond.
            process.latest.missed = None

    def _choosing(self, process: _ExecutorProcess, record: LogRecord) -> None:
        self._begin(process, _function(record), record)

    def _begin(self, process: _ExecutorProcess, function: str, record: LogRecord) -> ColdStart:
        history = self._history(function)
        start = ColdStart(self._tick(process, record), process.executor, self._file, process.booted)
        if not process.named and len(process.unnamed) < MOST_STARTS:
            process.unnamed.append(start)
        process.latest = start
        process.misses.settle(function, start)
        # Only a function with a cached pod reaches IsValid.
        if history.starts and history.starts[-1].released is None:
            process.panics.settle(function, start)
            if start.panicked:
                self._file.attributed_panics += 1
                history.quotes.setdefault("panic", self.log.quotes["panic"])
        history.starts.append(start)
        if len(history.starts) > MOST_STARTS:
            history.ever_missed |= bool(history.starts[0].missed)
            self._forget(history.starts.popleft())
            history.dropped += 1
        return start

    def _relabel(self, process: _ExecutorProcess, record: LogRecord) -> None:
        self._file.adds_capacity |= "/gp_pod.go:" in record.text
        if (found := _INSTANCE.search(record.text)) and found[1] != process.executor:
            process.executor, process.booted, process.named = found[1][:_NAME_LENGTH], None, True
            while process.unnamed:
                process.unnamed.pop().executor = process.executor

    def _added(self, process: _ExecutorProcess, record: LogRecord) -> None:
        function = _function(record)
        history = self._history(function)
        _, twin = self._by_pod.get(record.field("pod") or "", (None, None))
        if twin and twin.file is self._file and record.time and record.time.timestamp() == twin.added:
            # Each copy of a line would pass for another cold start.
            self._file.broken = "it holds some lines twice. Give overlapping exports as separate files"
        start = self._unfinished(history)
        if start is None:
            start = self._begin(process, function, record)
            start.missed = start.panicked = None
        start.added, start.executor = self._tick(process, record), process.executor
        start.pod, start.address = record.field("pod"), record.field("serviceHost")
        start.pod_namespace = record.field("podNamespace")
        if start.address == process.key[0]:
            start.version = process.key[1]
        if start.pod:
            self._by_pod[start.pod] = history, start
        if start.address:
            self._by_address[start.address] = history, start
        if len(quotes := history.quotes.get(ADDED, ())) < 2:
            history.quotes[ADDED] = (*quotes, quote(record.text))

    def _unfinished(self, history: FunctionHistory) -> ColdStart | None:
        """The latest cold start that has no pod yet. An earlier one may have failed."""
        for start in reversed(history.starts):
            if start.file is not self._file:
                break
            if start.added is None and not start.refused:
                return start
        return None

    def _release(self, process: _ExecutorProcess, record: LogRecord) -> None:
        now = self._tick(process, record)
        # A websocket's release shares the words, and is no sign of an untap.
        if "inactivity" in record.text:
            return
        if known := self._by_pod.get(record.field("pod") or ""):
            history, start = known
            start.released = start.released or now
            history.quotes["release"] = (quote(record.text),)
        elif len(self.log.older_pods) < MOST_FUNCTIONS:
            self.log.older_pods.add(record.field("function") or "")

    def _failure(self, process: _ExecutorProcess, record: LogRecord) -> None:
        if name := record.field("function_name"):
            # The lookup itself refused, at the function's concurrency limit. The line names no namespace.
            same = [function for function in self.log.functions if function.endswith(f"/{name}")]
            if len(same) == 1:
                self._begin(process, same[0], record).refused = True
                self.log.functions[same[0]].quotes["failure"] = (quote(record.text),)
                return
        process.misses.withdraw()

    def _panic(self, process: _ExecutorProcess, record: LogRecord) -> None:
        time = _time(process, record)
        process.panic = (time.timestamp() if time else process.now, record.text)

    def _validity_frame(self, process: _ExecutorProcess, record: LogRecord) -> None:
        if process.panic and "/newdeploy." not in record.text and "/container." not in record.text:
            self._file.validity_panics += 1
            process.panics.offer(process.panic[0])
            self.log.quotes["panic"] = (quote(process.panic[1]), quote(record.text))
            process.panic = None

    def _cpu(self, process: _ExecutorProcess, record: LogRecord) -> None:
        if known := self._by_address.get(record.field("address") or ""):
            history, start = known
            if start is history.starts[-1]:
                start.cpu = record.field("cpuUsage")
                history.quotes["cpu"] = (quote(record.text),)

    def _key(self, process: _ExecutorProcess, record: LogRecord) -> None:
        """Reads the debug line with a pod's cache key. It comes just before or after the pod's `added` line."""
        process.key = (record.field("address") or "", record.field("function") or "")
        known = self._by_address.get(process.key[0])
        if known and known[1].added == process.now:
            known[1].version = known[1].version or process.key[1]

    def _invalid(self, process: _ExecutorProcess, record: LogRecord) -> None:
        if known := self._by_address.get(record.field("address") or ""):
            known[0].quotes["invalid"] = (quote(record.text),)

    def _retry(self, process: _ExecutorProcess, record: LogRecord) -> None:
        self.log.quotes.setdefault(RETRY, (quote(record.text),))

    def _history(self, function: str) -> FunctionHistory:
        functions = self.log.functions
        # Put back last, so that the first is the one that has been quiet longest.
        history = functions[function] = (
            functions.pop(function) if function in functions else FunctionHistory()
        )
        if len(functions) > MOST_FUNCTIONS:
            quiet = next((name for name in functions if not is_named(name, self._wanted or "")), function)
            for start in functions.pop(quiet).starts:
                self._forget(start)
            self.log.forgot_functions = True
        return history

    def _forget(self, start: ColdStart) -> None:
        for index, key in ((self._by_pod, start.pod), (self._by_address, start.address)):
            if key in index and index[key][1] is start:
                del index[key]


def _time(process: _ExecutorProcess, record: LogRecord) -> datetime | None:
    """A time that names no zone is taken to be in that of the process's other lines."""
    time = record.time or time_in(record.stamp)
    return time if time is None or time.tzinfo else time.replace(tzinfo=process.zone)


def _function(record: LogRecord) -> str:
    name, namespace = record.field("function") or "", record.field("namespace")
    return f"{namespace}/{name}" if namespace else name


def is_named(function: str, wanted: str) -> bool:
    """`wanted` is a name, namespace/name or namespace/*."""
    namespace, _, name = function.rpartition("/")
    return wanted in (function, name, f"{namespace}/*")


def _distinct(starts: Iterable[ColdStart]) -> tuple[ColdStart, ...]:
    """In order of time. Files may overlap; of two copies, keep the one from the better file."""
    kept: dict[tuple[str | None, float], ColdStart] = {}
    for start in starts:
        key = (start.pod, 0.0 if start.pod else start.at)
        other = kept.setdefault(key, start)
        if other.file is start.file:
            # One pod can be specialized twice where a container takes many functions.
            kept[key if other is start else (start.pod, start.at)] = start
        else:
            better, worse = (start, other) if other.file.flaw else (other, start)
            better.released = better.released or worse.released
            kept[key] = better
    ordered = sorted(kept.values(), key=lambda start: start.at)
    # A log that was rotated in the middle of a cold start has its two halves in two files.
    halves = {
        first
        for first, second in itertools.pairwise(ordered)
        if first.added is None and second.file is not first.file and second.added == second.at
    }
    return tuple(start for start in ordered if start not in halves)
