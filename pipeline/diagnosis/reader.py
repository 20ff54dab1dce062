"""Reads executor and router logs, a block at a time, into each function's cold starts."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any

from pipeline.diagnosis import lines
from pipeline.diagnosis.claims import Claims
from pipeline.diagnosis.saved import Damaged
from pipeline.diagnosis.starts import (
    ADDED,
    CHOOSING,
    CPU,
    MISS,
    MOST_FUNCTIONS,
    MOST_STARTS,
    RELEASE,
    RETRY,
    UNKNOWN_EXECUTOR,
    WITNESSES,
    History,
    Log,
    Origin,
    Start,
    is_named,
)
from pipeline.text import COLOUR_CODE

UNNAMED = "(unnamed)"

_INSTANCE = re.compile(r'executorInstanceId\\*":\\*"(\w+)')
_MOST_STREAMS = 1000
_NAME_LENGTH = 253


@dataclass
class _Stream:
    """One executor process."""

    executor: str
    booted: float | None = None
    now: float = 0.0
    zone: tzinfo = UTC
    panic: tuple[float, str] | None = None
    key: tuple[str, str] = ("", "")
    named: bool = False
    """Whether `executor` is the id that it gave itself."""
    unnamed: list[Start] = field(default_factory=list)
    """Its starts until then."""
    # A miss is logged a moment before its start, or seconds before when the API server is slow.
    misses: Claims = field(default_factory=lambda: Claims("missed", usual=0.05, latest=10))
    # The router retries after 1 s, and the panic's time is rounded down to a second.
    panics: Claims = field(default_factory=lambda: Claims("panicked", usual=2.2, latest=4))


class Reader:
    def __init__(self, wanted: str | None = None) -> None:
        """The function `wanted` is never forgotten to make room."""
        self.log = Log()
        self._wanted = wanted
        self._origin = Origin("")
        self._streams: dict[str, _Stream] = {}
        self._by_pod: dict[str, tuple[History, Start]] = {}
        self._by_address: dict[str, tuple[History, Start]] = {}
        self._handlers: dict[str, Callable[[_Stream, str], None]] = {
            "Starting executor": self._boot,
            MISS: self._miss,
            CHOOSING: self._choosing,
            "relabel pod": self._relabel,
            ADDED: self._added,
            RELEASE: self._release,
            "error getting service for function": self._failure,
            "http: panic serving": self._panic,
            ".IsValid(": self._validity_frame,
            CPU: self._cpu,
            "Increase active requests with setValue": self._key,
            "deleting cache entry for invalid address": self._invalid,
        }

    def read(self, name: str, blocks: Iterable[str]) -> None:
        self._origin = origin = Origin(name)
        self.log.origins.append(origin)
        self._streams = {}
        block = ""
        try:
            for number, block in enumerate(blocks):
                if not number:
                    origin.cut_short = lines.begins_midway(COLOUR_CODE.sub("", block.partition("\n")[0]))
                self._block(COLOUR_CODE.sub("", block) if "\x1b" in block else block)
        except Damaged:
            origin.cut_short = True
        origin.cut_short |= lines.ends_midway(COLOUR_CODE.sub("", block.rpartition("\n")[2]))

    def _block(self, block: str) -> None:
        seen = self._origin.seen
        for message in (*WITNESSES, RETRY):
            seen[message] += block.count(message)
        if seen[RETRY] and RETRY not in self.log.quotes:
            self.log.quotes[RETRY] = (lines.quote(next(lines.matching(block, [RETRY]))[1]),)
        for needle, line in lines.matching(block, self._handlers):
            seen[needle] += 1
            pod = lines.pod_of(line)
            if pod not in self._streams:
                if len(self._streams) >= _MOST_STREAMS:
                    del self._streams[next(iter(self._streams))]
                self._streams[pod] = _Stream(pod or f"{UNKNOWN_EXECUTOR}{len(self.log.origins)}")
            self._handlers[needle](self._streams[pod], line)

    def _tick(self, stream: _Stream, line: str) -> float:
        time = lines.time_of(line, stream.zone)
        if time is None:
            self._origin.untimed += 1
            stream.now += 0.001
            return stream.now
        now = time.timestamp()
        self._origin.steps_forward += now >= stream.now
        self._origin.steps_back += now < stream.now
        stream.now, stream.zone = now, time.tzinfo or UTC
        return now

    def _boot(self, stream: _Stream, line: str) -> None:
        now = self._tick(stream, line)
        instance = _text(lines.fields_of(line), "instanceID") or f"start at {now}"
        self._streams[lines.pod_of(line)] = _Stream(
            instance, booted=now, now=now, zone=stream.zone, named=True
        )

    def _miss(self, stream: _Stream, line: str) -> None:
        stream.misses.offer(self._tick(stream, line))
        if MISS not in self.log.quotes:
            self.log.quotes[MISS] = (lines.quote(line),)

    def _choosing(self, stream: _Stream, line: str) -> None:
        self._begin(stream, _function(lines.fields_of(line)), line)

    def _begin(self, stream: _Stream, function: str, line: str) -> Start:
        history = self._history(function)
        start = Start(self._tick(stream, line), stream.executor, self._origin, stream.booted)
        if not stream.named and len(stream.unnamed) < MOST_STARTS:
            stream.unnamed.append(start)
        stream.misses.settle(function, start)
        # Only a function with a cached pod reaches IsValid.
        if history.starts and history.starts[-1].released is None:
            stream.panics.settle(function, start)
            if start.panicked:
                self._origin.claimed_panics += 1
                history.quotes.setdefault("panic", self.log.quotes["panic"])
        history.starts.append(start)
        if len(history.starts) > MOST_STARTS:
            history.ever_missed |= bool(history.starts[0].missed)
            self._forget(history.starts.popleft())
            history.dropped += 1
        return start

    def _relabel(self, stream: _Stream, line: str) -> None:
        self._origin.adds_capacity |= "/gp_pod.go:" in line
        if (found := _INSTANCE.search(line)) and found[1] != stream.executor:
            stream.executor, stream.booted, stream.named = found[1][:_NAME_LENGTH], None, True
            while stream.unnamed:
                stream.unnamed.pop().executor = stream.executor

    def _added(self, stream: _Stream, line: str) -> None:
        fields = lines.fields_of(line)
        function = _function(fields)
        history = self._history(function)
        start = self._unfinished(history)
        if start is None:
            start = self._begin(stream, function, line)
            start.missed = start.panicked = None
        start.added, start.executor = self._tick(stream, line), stream.executor
        start.pod, start.address = _text(fields, "pod"), _text(fields, "serviceHost")
        if start.address == stream.key[0]:
            start.version = stream.key[1]
        if start.pod:
            self._by_pod[start.pod] = history, start
        if start.address:
            self._by_address[start.address] = history, start
        if len(quotes := history.quotes.get(ADDED, ())) < 2:
            history.quotes[ADDED] = (*quotes, lines.quote(line))

    def _unfinished(self, history: History) -> Start | None:
        """The latest, since an earlier one may have failed."""
        for start in reversed(history.starts):
            if start.origin is not self._origin:
                break
            if start.added is None:
                return start
        return None

    def _release(self, stream: _Stream, line: str) -> None:
        now, fields = self._tick(stream, line), lines.fields_of(line)
        # A websocket's release shares the words, and is no sign of an untap.
        if "inactivity" in line:
            return
        if known := self._by_pod.get(_text(fields, "pod") or ""):
            history, start = known
            start.released = start.released or now
            history.quotes["release"] = (lines.quote(line),)
        elif len(self.log.older_pods) < MOST_FUNCTIONS:
            self.log.older_pods.add(_text(fields, "function") or UNNAMED)

    def _failure(self, stream: _Stream, line: str) -> None:
        fields = lines.fields_of(line)
        if name := _text(fields, "function_name"):
            # The lookup itself refused, at the function's concurrency limit. The line names no namespace.
            same = [function for function in self.log.functions if function.endswith(f"/{name}")]
            if len(same) == 1:
                self._begin(stream, same[0], line)
                self.log.functions[same[0]].quotes["failure"] = (lines.quote(line),)
                return
        stream.misses.withdraw()

    def _panic(self, stream: _Stream, line: str) -> None:
        self._origin.panics += 1
        time = lines.time_of(line, stream.zone)
        stream.panic = (time.timestamp() if time else stream.now, line)

    def _validity_frame(self, stream: _Stream, line: str) -> None:
        if stream.panic and "/newdeploy." not in line and "/container." not in line:
            self._origin.validity_panics += 1
            stream.panics.offer(stream.panic[0])
            self.log.quotes["panic"] = (lines.quote(stream.panic[1]), lines.quote(line))
            stream.panic = None

    def _cpu(self, stream: _Stream, line: str) -> None:
        fields = lines.fields_of(line)
        if known := self._by_address.get(_text(fields, "address") or ""):
            history, start = known
            if start is history.starts[-1]:
                start.cpu = _text(fields, "cpuUsage")
                history.quotes["cpu"] = (lines.quote(line),)

    def _key(self, stream: _Stream, line: str) -> None:
        """A debug line from another goroutine: just before its pod's `added` line, or just after."""
        fields = lines.fields_of(line)
        stream.key = (_text(fields, "address") or "", _text(fields, "function") or "")
        known = self._by_address.get(stream.key[0])
        if known and known[1].added == stream.now:
            known[1].version = known[1].version or stream.key[1]

    def _invalid(self, stream: _Stream, line: str) -> None:
        if known := self._by_address.get(_text(lines.fields_of(line), "address") or ""):
            known[0].quotes["invalid"] = (lines.quote(line),)

    def _history(self, function: str) -> History:
        functions = self.log.functions
        # Put back last, so that the first is the one that has been quiet longest.
        history = functions[function] = functions.pop(function) if function in functions else History()
        if len(functions) > MOST_FUNCTIONS:
            quiet = next((name for name in functions if not is_named(name, self._wanted or "")), function)
            for start in functions.pop(quiet).starts:
                self._forget(start)
            self.log.forgotten += 1
        return history

    def _forget(self, start: Start) -> None:
        for index, key in ((self._by_pod, start.pod), (self._by_address, start.address)):
            if key in index and index[key][1] is start:
                del index[key]


def _text(fields: dict[str, Any], key: str) -> str | None:
    value = fields.get(key)
    return value[:_NAME_LENGTH] if isinstance(value, str) else None


def _function(fields: dict[str, Any]) -> str:
    name, namespace = _text(fields, "function"), _text(fields, "namespace")
    return f"{namespace}/{name}" if name and namespace else name or UNNAMED
