"""Reading a pod: is it well, and if not, whose fault is that?"""

import re
from collections.abc import Callable

from pipeline.errors import RigError
from pipeline.evidence import Json
from pipeline.waiting import wait_until

_CANNOT_START = (
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "CreateContainerConfigError",
)
# A program that dies saying one of these was failed by its surroundings.
_SURROUNDINGS = re.compile(
    r"exec format error|no space left on device|too many open files|no such host|i/o timeout"
    r"|connection refused|no route to host|network is unreachable|TLS handshake timeout|server misbehaving"
    r"|leader election lost|is forbidden"
)
# How Go's resolver says that no name server answered.
_DNS_DOWN = re.compile(r"\blookup \S+[^\n\"]{0,200}?: (i/o timeout|server misbehaving|connection refused)")
_TOLD_TO_QUIT = re.compile(r"^SIG(QUIT|ABRT):", re.MULTILINE)
_GO_CRASH = re.compile(r"^(panic|fatal error): .*", re.MULTILINE)


def terminating(pod: Json) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def ready(pod: Json) -> bool:
    conditions = pod["status"].get("conditions", ())
    return not terminating(pod) and any(c["type"] == "Ready" and c["status"] == "True" for c in conditions)


def statuses(pod: Json) -> list[Json]:
    return [*pod["status"].get("initContainerStatuses", ()), *pod["status"].get("containerStatuses", ())]


def status_of(pod: Json, container: str) -> Json:
    return next((status for status in statuses(pod) if status["name"] == container), {})


def exits(status: Json) -> int:
    """How often a container has ended."""
    state = status.get("state", {})
    down = "terminated" in state or state.get("waiting", {}).get("reason") == "CrashLoopBackOff"
    return int(status.get("restartCount", 0)) + down


def cannot_start(pod: Json) -> str | None:
    for status in statuses(pod):
        waiting = status.get("state", {}).get("waiting", {})
        if waiting.get("reason") in _CANNOT_START:
            return f"{waiting['reason']}: {waiting.get('message', status.get('image'))}"
    return None


def unschedulable(pod: Json) -> str | None:
    for condition in pod["status"].get("conditions", ()):
        if condition.get("reason") == "Unschedulable":
            return f"Unschedulable: {condition.get('message', '').rstrip('.')}."
    return None


def surroundings_failed(log: str) -> str | None:
    found = _SURROUNDINGS.search(log)
    return found[0] if found else None


def dns_failed(log: str) -> str | None:
    found = _DNS_DOWN.search(log)
    return found[0] if found else None


def explain_exit(status: Json, log: str, *, memory_limited: bool) -> tuple[bool, str]:
    """Whether the program ended by its own fault, and how it ended."""
    end = status.get("state", {}).get("terminated") or status.get("lastState", {}).get("terminated") or {}
    code, reason = end.get("exitCode", 0), end.get("reason")
    if reason == "OOMKilled":
        return memory_limited, "was killed for lack of memory"
    if reason in ("StartError", "ContainerCannotRun"):
        return False, f"could not be started: {end.get('message', reason)}"
    # Fission answers SIGTERM with a clean exit, so 0 is as much a sign of an outside signal as 137.
    if code == 0 or code >= 128 or _TOLD_TO_QUIT.search(log):
        return False, f"was stopped, with exit code {code}"
    crash = _GO_CRASH.search(log)
    lines = log.strip().splitlines()
    last_words = crash[0] if crash else "\n".join(lines[-3:])
    if cause := surroundings_failed(last_words):
        return False, f"exited with code {code} ({cause})"
    said = crash[0] if crash else lines[-1] if lines else "no output"
    return True, f"exited with code {code} ({said[:200]})"


def wait_started(read: Callable[[], Json | None], whose: str, seconds: float) -> None:
    """For a pod of our own."""

    def started() -> bool:
        if not (pod := read()):
            raise RigError(f"Someone else deleted the pod of {whose}.")
        if reason := cannot_start(pod):
            raise RigError(f"The pod of {whose} cannot start: {reason}")
        return ready(pod)

    wait_until(started, f"the pod of {whose}", seconds, 0.1)
