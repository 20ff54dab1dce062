"""Which differences are harm. docs/behaviour.md says it in words."""

from dataclasses import dataclass
from typing import Any

from pipeline.behaviour.recording import EXIT, PANIC, READY, REFUSED, STATUS, TROUBLE, Moment, Sight, traces
from pipeline.model import Harm

# In the reply of our runtime, the calls that triggers have made.
HEARD = "heard"


@dataclass(frozen=True)
class Difference:
    """At `keys` within one subject."""

    keys: tuple[str, ...]
    control: Any
    candidate: Any


def harm_of(moment: Moment, found: Difference, control: Sight | None, candidate: Sight | None) -> Harm | None:
    """`control` and `candidate` are the whole subject on each side."""
    if moment.where in ("log", "api", "disk", "metric"):
        return _in_passing(moment, found)
    if not (control and candidate):
        return _of_presence(moment, control)
    if found.keys in ((TROUBLE,), (REFUSED,), (STATUS,), (READY,)):
        return _of_outcome(found, control)
    if control.kind != "sound":
        return None
    if found.keys[:1] == (HEARD,) and len(found.keys) == 2:
        return "lost" if found.candidate is None else None
    key = next((key for key in reversed(found.keys) if not key.startswith("[")), "")
    gone = traces(found.control, key) & control.given - traces(candidate.value)
    return "lost" if gone else None


def _in_passing(moment: Moment, found: Difference) -> Harm | None:
    if moment.where == "log":
        return "broken" if found.control is None and found.keys[0].startswith((PANIC, EXIT)) else None
    if moment.where == "api" and found.candidate == REFUSED:
        return "refused"
    if isinstance(found.candidate, int) and moment.leftovers:
        return "left" if found.candidate > (found.control if isinstance(found.control, int) else 0) else None
    return None


def _of_presence(moment: Moment, control: Sight | None) -> Harm | None:
    if moment.leftovers:
        return None if control else "left"
    return "broken" if control and control.kind == "sound" and moment.where == "object" else None


def _of_outcome(found: Difference, control: Sight) -> Harm | None:
    (key,) = found.keys
    before, after = (_has_worked(key, value) for value in (found.control, found.candidate))
    if key == STATUS and found.control and (found.candidate or 500) >= 500 > found.control:
        return "broken"
    if control.kind == "wrong" and after and not before and key != TROUBLE:
        return "admitted"
    if control.kind == "sound" and before and not after:
        return "refused" if key in (REFUSED, STATUS) else "broken"
    return None


def _has_worked(key: str, value: Any) -> bool:
    if key == STATUS:
        return bool(value) and value < 400
    return value is True if key == READY else value is None
