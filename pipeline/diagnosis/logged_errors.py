"""Groups the errors of a log, whatever they are, and says what to do about each group."""

import re
from collections import Counter
from dataclasses import dataclass, field

from pipeline.diagnosis.exports import COMPONENTS
from pipeline.diagnosis.facts import ADDED, CHOOSING, FAILURE, MISS, PANIC, STARTING, Denial, LogFile
from pipeline.diagnosis.records import FRAME, LogRecord, quote
from pipeline.model import LoggedError
from pipeline.text import count

NO_ENVIRONMENT = "function environment no longer exists"
NO_RESPONSE = "no response from function before timeout"
ROUTER_STARTING = "starting router"
# Each line that may be an error holds one of these. Some are logged below the level of an error.
WORDS = (
    "rror",
    "ERR",
    "fatal",
    "FATAL",
    "panic: ",
    "forbidden",
    NO_ENVIRONMENT,
    NO_RESPONSE,
    ROUTER_STARTING,
)

# Most telling first. Each kind has its sentence and its next step.
_KINDS = {
    "crash": (
        "{Who} crashed {times}.",
        "Read the code at the first frame of the stack, or at the message. "
        "`kubectl logs --previous` shows a crashed container's whole log.",
    ),
    "panic": (
        "{Who} panicked {times} and went on running.",
        "Read the code at the first frame of the stack. The work that panicked was dropped.",
    ),
    "forbidden": (
        "Kubernetes refused {requests}: {subject}.",
        "",  # It depends on the request.
    ),
    "quota": (
        "A resource quota refused {requests}.",
        "Delete the pods that have leaked, or raise the quota. `kubectl describe resourcequota` shows its use.",
    ),
    "specialization": (
        "Specialization failed {times}{functions}.",
        "The error comes from the function's pod, or from the way to it. Check the function's package and entry "
        "point, and read the logs of the fetcher and the runtime in the Environment's pods.",
    ),
    "no-ready-pod": (
        "The executor gave up waiting for a warm pod {times}{functions}.",
        "Read the events of the Environment's pool: a quota, an image that cannot be pulled or a full node "
        "keeps its pods from becoming Ready.",
    ),
    "concurrency-limit": (
        "The executor refused {requests}{functions} at the concurrency limit of {subject}.",
        "If the calls overlap, raise the Function's spec.concurrency or spec.requestsPerPod. "
        "If they do not, its pods are never marked idle, so diagnose the function on the cluster.",
    ),
    "router-timeout": (
        "The router timed out {times}{functions}, waiting for {subject}.",
        "Read the log of {subject} for the same time. The router waits as long as the Function's "
        "spec.functionTimeout, which has to cover a cold start too.",
    ),
    "environment-missing": (
        "The idle reaper reported {times} that it cannot find the Environment {subject}.",
        "If that Environment exists, the reaper does not list its namespace, and so it uses the default idle "
        "timeout there. A fork must add each new namespace to those that the reaper lists.",
    ),
    "restart": (
        "{Who} restarted {times}, with no crash in the log.",
        "`kubectl describe pod` says why, such as OOMKilled or a failed probe. A rollout looks the same.",
    ),
    "other": (
        "{Who} logged this error {times}{functions}.",
        "Search Fission's source for the message, to see what was being done when it failed.",
    ),
}
_DENIAL = re.compile(
    r'User \\*"([\w:.@/-]+)\\*" cannot (\w+) resource \\*"([\w./-]+)\\*" in API group \\*"([\w.-]*)\\*"'
    r'(?: in the namespace \\*"([\w-]+))?'
)
_LIMIT = re.compile(r"concurrency '(\d+)' limit reached")
_NO_READY_POD = ("waited too long to get a ready pod", "waiting for pod")
_TIMEOUT = re.compile("deadline exceeded|[Tt]imeout|timed out")
_EXIT = re.compile(rf"(?:{COMPONENTS}|[a-z ]+ (?:server|manager|service)) exited")
_COMPONENT = re.compile(rf"(?:^|/pkg/)({COMPONENTS})\b")
# Addresses, names of pods, ids and durations, but not an HTTP status.
_VARYING = re.compile(r"(?<!\S)(?![1-5]\d\d\b(?!\.))[^\s\d]*\d\S*")
_DIGIT = re.compile(r"[0-9]")
_ROUTER_LOOKUP = re.compile(r"\[ERR\] POST \S+/getServiceForFunction ")
_CREATING = "error creating service for function"
_SENDING = "error sending request to function"
_ROUTER_MESSAGES = (
    _SENDING,
    "error from GetServiceForFunction",
    "error getting response from function",
    "encountered non-network dial error",
)
# From v1.23.0 the first is logged as an error whenever a pool is filling. The others only save time.
_ROUTINE = frozenset(("pod not ready, pod will be checked again", "relabel pod", ADDED))

_MOST_SHOWN = 10
_MOST_GROUPS_OF_A_KIND = 100
_MOST_QUOTES = 3
_MOST_TRIES_AT_A_NEW_QUOTE = 30
_MOST_PROCESSES = 1000
_MOST_REMEMBERED = 100_000


@dataclass
class _Group:
    kind: str
    subject: str | Denial
    file: LogFile
    pod: str
    messages: Counter[str] = field(default_factory=Counter)
    functions: set[str] = field(default_factory=set)
    quotes: dict[str, str] = field(default_factory=dict)
    """By their lasting part, so that each quote shows something new."""

    @property
    def count(self) -> int:
        """One failure is logged by each layer that it passes through, and by some layers on every retry."""
        return self.messages[_CREATING] or self.messages[FAILURE] or max(self.messages.values())

    @property
    def component(self) -> str:
        found = _COMPONENT.search(self.pod) or _COMPONENT.search(self.file.component)
        found = found or _COMPONENT.search(" ".join(self.quotes.values()))
        return found[1] if found else ""

    def add_quote(self, text: str, most: int = _MOST_QUOTES) -> None:
        if len(self.quotes) < most:
            self.quotes.setdefault(_lasting(text), quote(text))

    def described(self) -> LoggedError:
        text, next_step = _KINDS[self.kind]
        names = sorted(self.functions)
        text = text.format(
            Who=f"The {self.component}" if self.component else "A process",
            times=times(self.count),
            requests=count(self.count, "request"),
            functions=f" for {', '.join(names[:3])}{' and others' if names[3:] else ''}" if names else "",
            subject=self.subject,
        )
        next_step, command = next_step.format(subject=self.subject), None
        if isinstance(self.subject, Denial):
            next_step, command = self.subject.remedy, self.subject.check
        return LoggedError(self.kind, self.count, text, tuple(self.quotes.values()), next_step, command)


@dataclass
class _CrashState:
    running: bool = False
    """Whether it has been seen at work since its last crash."""
    time: object = None
    last_message: str = ""
    awaits_frames: _Group | None = None


class ErrorGroups:
    def __init__(self) -> None:
        self._groups: dict[str, dict[object, _Group]] = {kind: {} for kind in _KINDS}
        self._file = LogFile("")
        self._processes: dict[str, _CrashState] = {}
        self._in_earlier_files: set[int] = set()
        self._in_this_file: set[int] = set()

    def begin(self, file: LogFile) -> None:
        self._file, self._processes = file, {}
        self._in_earlier_files |= self._in_this_file
        self._in_this_file = set()

    def see(self, record: LogRecord) -> None:
        process = self._processes.get(record.pod)
        if process is None:
            if len(self._processes) > _MOST_PROCESSES:
                self._processes.clear()
            process = self._processes[record.pod] = _CrashState()
        message = record.message
        process.time = record.time or process.time
        if message in (MISS, CHOOSING):
            process.running = True
        elif record.level == FRAME:
            _quote_frame(process, message)
        elif message in (STARTING, ROUTER_STARTING):
            if process.running:
                self._add(process, record, "restart", "", "")
            process.running = True
        elif message not in _ROUTINE and (found := _classified(record)):
            # Go prints a panic again when a handler has caught it and thrown it on.
            if not (found[0] == "crash" and process.last_message.endswith("[recovered]")):
                group = self._add(process, record, *found)
                process.awaits_frames = group if found[0] in ("crash", "panic") else None
            process.running &= found[0] != "crash"
        process.last_message = message

    def add_restarts(self, pod: str, number: int, reason: str) -> None:
        """Those that a pod's status counts, and that its present log cannot show."""
        group = self._groups["restart"].setdefault(pod, _Group("restart", "", self._file, pod))
        group.messages["status"] = number
        group.add_quote(f"{pod}: restartCount {number}, last ended as {reason}")

    def _add(
        self, process: _CrashState, record: LogRecord, kind: str, subject: str | Denial, key: str
    ) -> _Group | None:
        identity = hash((record.message, record.field("error"), process.time))
        if process.time and identity in self._in_earlier_files:
            return None
        if len(self._in_this_file) + len(self._in_earlier_files) < _MOST_REMEMBERED:
            self._in_this_file.add(identity)
        groups = self._groups[kind]
        name: object = (subject, key)
        if "{Who}" in _KINDS[kind][0]:
            # A crash of the router is not one of the executor.
            named = _COMPONENT.match(record.pod)
            name = (key, named[1] if named else (self._file.routes and self._file.component) or "executor")
        if name not in groups and len(groups) >= _MOST_GROUPS_OF_A_KIND:
            name, kind, subject, groups = None, "other", "", self._groups["other"]
        group = groups.get(name) or groups.setdefault(name, _Group(kind, subject, self._file, record.pod))
        layered = record.fields and kind not in ("crash", "panic", "other") and len(group.messages) < 20
        layer = record.message if layered else ""
        group.messages[layer] += 1
        if group.messages[layer] < _MOST_TRIES_AT_A_NEW_QUOTE:
            group.add_quote(_said(record), 1 if kind in ("crash", "panic") else _MOST_QUOTES)
        if len(group.functions) < 4 and kind != "environment-missing" and (function := _function(record)):
            group.functions.add(function)
        return group

    def described(self) -> tuple[LoggedError, ...]:
        """The most telling groups, with at least one of each kind, and then a count of the rest."""
        shown: list[LoggedError] = []
        spare, rest = _MOST_SHOWN - sum(map(bool, self._groups.values())), 0
        for groups in self._groups.values():
            first = len(shown)
            for name, group in sorted(groups.items(), key=lambda item: -item[1].count):
                if name is None or (len(shown) > first and spare <= 0):
                    rest += group.count
                else:
                    spare -= len(shown) > first
                    shown.append(group.described())
        if rest:
            text = f"The log has {count(rest, 'more error')}, with other messages."
            shown.append(LoggedError("other", rest, text, (), "Deal with those above, and look again."))
        return tuple(shown)

    @property
    def denials(self) -> tuple[Denial, ...]:
        subjects = (group.subject for group in self._groups["forbidden"].values())
        return tuple(subject for subject in subjects if isinstance(subject, Denial))

    @property
    def executor_crashes(self) -> int:
        return sum(
            group.count for group in self._groups["crash"].values() if group.component in ("executor", "")
        )


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number} times")


def _classified(record: LogRecord) -> tuple[str, str | Denial, str] | None:
    """An error's kind, its subject, and what else tells its group from others of that kind."""
    message = record.message
    if PANIC in message:
        return "panic", "", _lasting(message.partition(PANIC)[2].partition(": ")[2])
    if message.startswith(("panic: ", "fatal error: ")) or record.level == "fatal":
        return "crash", "", _lasting(message)
    if message.startswith(NO_ENVIRONMENT):
        return "environment-missing", record.field("environment") or "of a function", ""
    if message.startswith(NO_RESPONSE):
        return "router-timeout", "the function", ""
    if record.level == "debug":
        return None
    failed = record.level in ("error", "dpanic", "panic") or "error" in record.fields
    return _kind_of_failure(record) if failed or message == _SENDING or "is forbidden" in message else None


def _kind_of_failure(record: LogRecord) -> tuple[str, str | Denial, str]:
    message, said = record.message, _said(record)
    if "exceeded quota" in said or "failed quota" in said:
        return "quota", "", ""
    if found := _DENIAL.search(said):
        return "forbidden", Denial(found[1], found[2], found[3], found[4], found[5]), ""
    if found := _LIMIT.search(said):
        return "concurrency-limit", found[1], ""
    if any(words in said for words in _NO_READY_POD):
        return "no-ready-pod", "", ""
    # Go wraps an error on its left, so its end is the same in every layer.
    root = _lasting(said.rstrip().rpartition(": ")[2])
    if message in (_CREATING, FAILURE) or (record.field("url") or "").endswith("/specialize"):
        return "specialization", "", root
    if (message in _ROUTER_MESSAGES or _ROUTER_LOOKUP.match(message)) and _TIMEOUT.search(said):
        at_executor = "service for function" in said or "ServiceForFunction" in said
        return "router-timeout", "the executor" if at_executor else "the function", ""
    if "Observed a panic" in message or _EXIT.match(message):
        return "panic" if "panic" in message else "crash", "", root
    return "other", "", f"{_lasting(message)} {root}"


def _quote_frame(process: _CrashState, frame: str) -> None:
    """The first function of Fission's own in a stack, and its place."""
    if (group := process.awaits_frames) and "/pkg/" in frame and not re.search(r"k8s\.io/|/pkg/mod/", frame):
        function, place = frame.rpartition("(")[0], frame.partition(" +0x")[0]
        if len(group.quotes) < 5:
            group.quotes.setdefault(function or place, quote(function or place))
        if not function:
            process.awaits_frames = None


def _said(record: LogRecord) -> str:
    """The message and its error, without the line's ids, stack trace or Function object."""
    error = record.field("error", 4000) or record.field("err", 4000)
    return f"{record.message[:4000]}: {error}" if error else record.message[:4000]


def _lasting(text: str) -> str:
    text = text[:300]
    return _VARYING.sub("#", text) if _DIGIT.search(text) else text


def _function(record: LogRecord) -> str | None:
    """The router logs a function as its whole object, or as its metadata."""
    value = record.fields.get("function_name") or record.fields.get("function")
    if isinstance(value, dict):
        metadata = value.get("metadata", value)
        value = metadata.get("name") if isinstance(metadata, dict) else None
    return value[:253] if isinstance(value, str) else None
