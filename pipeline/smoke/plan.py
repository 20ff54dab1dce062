"""What a smoke is asked to do, and how a check says that the build is at fault."""

from dataclasses import dataclass, field

from pipeline.target import Target


@dataclass(frozen=True)
class SmokePlan:
    checks: tuple[str, ...] = ("reuse",)
    invokes: int = 10
    command: tuple[str, ...] = ()
    stop_early: bool = False
    """Stop calling once a leak is proven. Always so for the user's own functions."""
    token: str | None = field(default=None, repr=False)

    def needs_own_function(self, target: Target) -> bool:
        return bool(set(self.checks) - {"command", "go-test", *(["reuse"] if target.functions else [])})


class BuildFault(Exception):
    """The build behaved wrongly before the check could ask its own question."""

    def __init__(self, reason: str, symptom: str) -> None:
        super().__init__(reason)
        self.symptom = symptom
