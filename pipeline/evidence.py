"""What a smoke saw of one function, for the diagnosis to read."""

from dataclasses import dataclass
from typing import Any

from pipeline.model import Invoke

# A Kubernetes object as the API server sends it.
Json = dict[str, Any]


@dataclass(frozen=True)
class Evidence:
    function: Json
    """The Function before the first call."""
    function_after: Json
    environment: Json
    invokes: tuple[Invoke, ...]
    pause: float
    """Seconds between one call's end and the next one's start."""
    pods_before: tuple[Json, ...]
    """The function's specialized pods."""
    pods: tuple[Json, ...]
    """Every pod specialized for it during the calls, as last seen; some may be gone by now."""
    gone: frozenset[str]
    """The names of those that are gone or terminating."""
    cold_starts: int | None
    executor_logs: tuple[str, ...]
    """One per executor pod, unfiltered, from just before the first call."""
    router_logs: tuple[str, ...]
    events: tuple[Json, ...] = ()
    """Of the function's namespace."""
    quotas: tuple[Json, ...] = ()
    by_others: int = 0
    """Calls to the function that were not ours."""
    idle_waited: bool = False
    """Whether logs and pods were read after the idle timeout had passed."""
