"""Reads executor and router logs, a block at a time, into each function's cold starts."""

import itertools
import re
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any, Literal

from pipeline.diagnosis import facts, lines
from pipeline.diagnosis.facts import ADDED, MISS, RETRY, UNNAMED, ColdStart, Facts, LogFile
from pipeline.text import COLOUR_CODE

# These bound the memory, whatever the log's size.
MOST_STARTS = 100
MOST_FUNCTIONS = 1000

_INSTANCE = re.compile(r'executorInstanceId\\*":\\*"(\w+)')
_MOST_PROCESSES = 1000
_NAME_LENGTH = 253


@dataclass
class FunctionHistory:
    """One function's latest starts, and one quoted line of each kind."""

    starts: deque[ColdStart] = field(default_factory=deque)
    dropped: int = 0
    ever_missed: bool = False
    """Whether a start that has been dropped followed a miss."""
    quotes: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass
class Log:
    functions: dict[str, FunctionHistory] = field(default_factory=dict)
    """By namespace/name."""
    files: list[LogFile] = field(default_factory=list)
    forgot_functions: bool = False
    older_pods: set[str] = field(default_factory=set)
    """Names of functions that had a pod released whose cold start the log lacks."""
    quotes: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def facts_about(self, function: str | None) -> Facts:
        history = self.functions.get(function or "", FunctionHistory())
        starts = _distinct(history.starts)
        return Facts(
            function,
            starts,
            tuple(self.files),
            {**self.quotes, **history.quotes},
            history.dropped,
            history.ever_missed or any(start.missed for start in starts),
            (function or "").rpartition("/")[2] in self.older_pods,
            flaw=next(filter(None, (file.flaw for file in dict.fromkeys(s.file for s in starts))), None),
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
class _Process:
    """What is remembered of one executor process while its lines are read."""

    executor: str
    booted: float | None = None
    now: float = 0.0
    zone: tzinfo = UTC
    panic: tuple[float, str] | None = None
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
        self.log = Log()
        self._wanted = wanted
        self._file = LogFile("")
        self._processes: dict[str, _Process] = {}
        self._by_pod: dict[str, tuple[FunctionHistory, ColdStart]] = {}
        self._by_address: dict[str, tuple[FunctionHistory, ColdStart]] = {}
        self._handlers: dict[str, Callable[[_Process, str], None]] = {
            "Starting executor": self._boot,
            MISS: self._miss,
            facts.CHOOSING: self._choosing,
            "relabel pod": self._relabel,
            ADDED: self._added,
            facts.RELEASE: self._release,
            "error getting service for function": self._failure,
            facts.PANIC: self._panic,
            ".IsValid(": self._validity_frame,
            facts.CPU: self._cpu,
            "Increase active requests with setValue": self._key,
            "deleting cache entry for invalid address": self._invalid,
        }

    def read(self, name: str, blocks: Iterable[str]) -> None:
        self._file = file = LogFile(name)
        self.log.files.append(file)
        self._processes = {}
        block = ""
        try:
            for number, coloured in enumerate(blocks):
                block = COLOUR_CODE.sub("", coloured) if "\x1b" in coloured else coloured
                if not number:
                    file.cut_short = lines.begins_midway(block.partition("\n")[0])
                self._block(block)
        except EOFError:
            file.cut_short = True
        file.cut_short |= lines.ends_midway(block.rpartition("\n")[2])

    def _block(self, block: str) -> None:
        seen = self._file.seen
        for message in (*facts.ROUTINE_MESSAGES, RETRY):
            seen[message] += block.count(message)
        if seen[RETRY] and RETRY not in self.log.quotes:
            self.log.quotes[RETRY] = (lines.quote(next(lines.matching(block, [RETRY]))[1]),)
        for needle, line in lines.matching(block, self._handlers):
            seen[needle] += 1
            pod = lines.pod_of(line)
            if pod not in self._processes:
                if len(self._processes) >= _MOST_PROCESSES:
                    del self._processes[next(iter(self._processes))]
                self._processes[pod] = _Process(pod or f"{facts.UNKNOWN_EXECUTOR}{len(self.log.files)}")
            self._handlers[needle](self._processes[pod], line)

    def _tick(self, process: _Process, line: str) -> float:
        time = lines.time_of(line, process.zone)
        if time is None:
            self._file.untimed += 1
            process.now += 0.001
            return process.now
        now = time.timestamp()
        self._file.steps_forward += now >= process.now
        self._file.steps_back += now < process.now
        process.now, process.zone = now, time.tzinfo or UTC
        return now

    def _boot(self, process: _Process, line: str) -> None:
        now = self._tick(process, line)
        instance = _text(lines.fields_of(line), "instanceID") or f"start at {now}"
        self._processes[lines.pod_of(line)] = _Process(
            instance, booted=now, now=now, zone=process.zone, named=True
        )

    def _miss(self, process: _Process, line: str) -> None:
        process.misses.offer(self._tick(process, line))

    def _choosing(self, process: _Process, line: str) -> None:
        self._begin(process, _function(lines.fields_of(line)), line)

    def _begin(self, process: _Process, function: str, line: str) -> ColdStart:
        history = self._history(function)
        start = ColdStart(self._tick(process, line), process.executor, self._file, process.booted)
        if not process.named and len(process.unnamed) < MOST_STARTS:
            process.unnamed.append(start)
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

    def _relabel(self, process: _Process, line: str) -> None:
        self._file.adds_capacity |= "/gp_pod.go:" in line
        if (found := _INSTANCE.search(line)) and found[1] != process.executor:
            process.executor, process.booted, process.named = found[1][:_NAME_LENGTH], None, True
            while process.unnamed:
                process.unnamed.pop().executor = process.executor

    def _added(self, process: _Process, line: str) -> None:
        fields = lines.fields_of(line)
        function = _function(fields)
        history = self._history(function)
        start = self._unfinished(history)
        if start is None:
            start = self._begin(process, function, line)
            start.missed = start.panicked = None
        start.added, start.executor = self._tick(process, line), process.executor
        start.pod, start.address = _text(fields, "pod"), _text(fields, "serviceHost")
        if start.address == process.key[0]:
            start.version = process.key[1]
        if start.pod:
            self._by_pod[start.pod] = history, start
        if start.address:
            self._by_address[start.address] = history, start
        if len(quotes := history.quotes.get(ADDED, ())) < 2:
            history.quotes[ADDED] = (*quotes, lines.quote(line))

    def _unfinished(self, history: FunctionHistory) -> ColdStart | None:
        """The latest, since an earlier one may have failed."""
        for start in reversed(history.starts):
            if start.file is not self._file:
                break
            if start.added is None:
                return start
        return None

    def _release(self, process: _Process, line: str) -> None:
        now, fields = self._tick(process, line), lines.fields_of(line)
        # A websocket's release shares the words, and is no sign of an untap.
        if "inactivity" in line:
            return
        if known := self._by_pod.get(_text(fields, "pod") or ""):
            history, start = known
            start.released = start.released or now
            history.quotes["release"] = (lines.quote(line),)
        elif len(self.log.older_pods) < MOST_FUNCTIONS:
            self.log.older_pods.add(_text(fields, "function") or UNNAMED)

    def _failure(self, process: _Process, line: str) -> None:
        fields = lines.fields_of(line)
        if name := _text(fields, "function_name"):
            # The lookup itself refused, at the function's concurrency limit. The line names no namespace.
            same = [function for function in self.log.functions if function.endswith(f"/{name}")]
            if len(same) == 1:
                self._begin(process, same[0], line)
                self.log.functions[same[0]].quotes["failure"] = (lines.quote(line),)
                return
        process.misses.withdraw()

    def _panic(self, process: _Process, line: str) -> None:
        time = lines.time_of(line, process.zone)
        process.panic = (time.timestamp() if time else process.now, line)

    def _validity_frame(self, process: _Process, line: str) -> None:
        if process.panic and "/newdeploy." not in line and "/container." not in line:
            self._file.validity_panics += 1
            process.panics.offer(process.panic[0])
            self.log.quotes["panic"] = (lines.quote(process.panic[1]), lines.quote(line))
            process.panic = None

    def _cpu(self, process: _Process, line: str) -> None:
        fields = lines.fields_of(line)
        if known := self._by_address.get(_text(fields, "address") or ""):
            history, start = known
            if start is history.starts[-1]:
                start.cpu = _text(fields, "cpuUsage")
                history.quotes["cpu"] = (lines.quote(line),)

    def _key(self, process: _Process, line: str) -> None:
        """A debug line from another goroutine: just before its pod's `added` line, or just after."""
        fields = lines.fields_of(line)
        process.key = (_text(fields, "address") or "", _text(fields, "function") or "")
        known = self._by_address.get(process.key[0])
        if known and known[1].added == process.now:
            known[1].version = known[1].version or process.key[1]

    def _invalid(self, process: _Process, line: str) -> None:
        if known := self._by_address.get(_text(lines.fields_of(line), "address") or ""):
            known[0].quotes["invalid"] = (lines.quote(line),)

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


def _text(fields: dict[str, Any], key: str) -> str | None:
    value = fields.get(key)
    return value[:_NAME_LENGTH] if isinstance(value, str) else None


def _function(fields: dict[str, Any]) -> str:
    name, namespace = _text(fields, "function"), _text(fields, "namespace")
    return f"{namespace}/{name}" if name and namespace else name or UNNAMED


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
