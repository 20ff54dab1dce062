"""What one run of a variation saw, and what of its input can be recognised in that."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pipeline.model import Where

# Fission must take a sound input and turn away a wrong one. It may do either with an odd one.
InputKind = Literal["sound", "odd", "wrong"]
# The keys of a sight that say how a step ended. Where one differs, the rest follows from it.
TROUBLE, REFUSED, STATUS = "trouble", "refused", "status"
READY = "ready"
# The subject that says whether a step could be carried out.
STEP = "the step"
PANIC, EXIT = "panic", "exit"
_MARKER = re.compile(r"given[a-z0-9-]*")


@dataclass(frozen=True)
class Moment:
    """A step at which something was recorded. One that a side did not come to is not compared."""

    where: Where
    title: str = ""
    """Empty for what is gathered over a whole variation."""
    leftovers: bool = False
    """What is there should have gone, or stopped."""


@dataclass(frozen=True)
class Sight:
    value: Any
    kind: InputKind = "sound"
    given: frozenset[str] = frozenset()
    """The `traces` of the input that led to it."""


@dataclass(frozen=True)
class Recording:
    sights: Mapping[Moment, Mapping[str, Sight]] = field(default_factory=dict)
    """By subject. A moment with one subject leaves its name empty."""
    absent: str | None = None
    """What this Fission lacks, if that is why nothing ran."""

    @property
    def troubles(self) -> dict[str, str]:
        """The steps that could not be carried out, each with the reason."""
        steps = ((moment.title, sights.get(STEP)) for moment, sights in self.sights.items())
        return {
            title: str(sight.value.get(TROUBLE) or sight.value[REFUSED])
            for title, sight in steps
            if sight and sight.value and sight.kind == "sound"
        }

    def has(self, where: Where, subject: str, path: str) -> bool:
        """Of what is gathered over the whole variation."""
        sight = self.sights.get(Moment(where), {}).get(subject)
        return bool(sight and path in sight.value)


def traces(value: Any, key: str = "") -> frozenset[str]:
    """Each key with its value, and wherever they stand, the words that start with `given` and the numbers in 7."""
    return frozenset(_traces(value, key.lower()))


def _traces(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _traces(item, str(name).lower())
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _traces(item, key)
    elif value not in (None, ""):
        yield f"{key}={json.dumps(value, default=str)}"
        if isinstance(value, str):
            yield from _MARKER.findall(value)
        if re.fullmatch(r"\d*7", str(value)):
            yield str(value)
