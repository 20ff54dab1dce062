"""What one run of a check gives: the steps that held, those that broke, and what it saw. It holds no verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pipeline.errors import BuildFault, NoAnswer, NotReady, Unproven, Untestable
from pipeline.evidence import Evidence
from pipeline.model import Invoke, Upgrade

Certainty = Literal["certain", "likely", "doubtful"]
# The only step of a check that is not divided into steps.
WHOLE = "whole"
# The check that every side runs first: its workloads start.
START = "start-up"


@dataclass(frozen=True)
class Break:
    """A step that did not hold."""

    step: str
    reason: str
    symptom: str | None
    """None when the build could not be tested at all, which makes it `untestable`."""
    certainty: Certainty = "likely"
    """Only the build can cause a certain break, such as a panic. A doubtful one came with a sign of rig trouble."""
    serving: bool = True
    """Whether Fission still answered calls. A broken cluster and a broken build look alike when it did not."""
    variant: str = ""
    """Tells apart two faults that break the same step, so that one does not excuse the other."""
    after: str | None = None
    """The check that provoked it, which a repeat must run first."""

    def about(self, what: str) -> "Break":
        return replace(self, reason=f"{what}: {self.reason}")

    @classmethod
    def of(cls, step: str, error: BuildFault | Unproven | Untestable) -> "Break":
        reason = " ".join(str(error).split())
        if isinstance(error, Unproven):
            return cls(step, reason, error.symptom, "doubtful", serving=False)
        if isinstance(error, BuildFault):
            return cls(step, reason, error.symptom, serving=not isinstance(error, NoAnswer))
        return (
            cls(step, reason, None, serving=False)
            if isinstance(error, NotReady)
            else cls(step, reason, None, "certain")
        )


@dataclass(frozen=True)
class Observations:
    """The first five go into the result's fields of the same names."""

    function: str | None = None
    pods_before: int | None = None
    pods: int | None = None
    cold_starts: int | None = None
    invokes: tuple[Invoke, ...] = ()
    warnings: tuple[str, ...] = ()
    outputs: Mapping[str, str] = field(default_factory=dict)
    """Texts to save with the trial, by name."""
    logs: Mapping[str, str] = field(default_factory=dict)
    """What each workload logged during the run."""
    leak: Evidence | None = None
    upgrade: Upgrade | None = None
    ran: frozenset[str] = frozenset()
    """The parts that the check itself ran, such as the CLI."""
    tested: frozenset[str] = frozenset()
    """The files of the checkout that Go compiled into tests that passed."""


@dataclass(frozen=True)
class CheckRun:
    summary: str = ""
    """What to say of the steps that held. Empty when the check found nothing to test."""
    held: frozenset[str] = frozenset()
    broke: tuple[Break, ...] = ()
    blocked: Mapping[str, str] = field(default_factory=dict)
    """The steps that could not run, each with the reason."""
    undecided: Mapping[str, str] = field(default_factory=dict)
    """The steps that ran and need more samples, each with the reason."""
    absent: Mapping[str, str] = field(default_factory=dict)
    """The steps for a feature that this Fission does not have, each with the reason."""
    spoiled: str | None = None
    """How the rig is known to have spoiled the run, which then says nothing about the build."""
    finished: bool = True
    """False when it stopped before its last step."""
    saw: Observations = Observations()
    control: "CheckRun | None" = None
    """The control's run, from a check that runs both sides itself."""

    @property
    def steps(self) -> set[str]:
        """All that it came to."""
        return {*self.held, *self.blocked, *self.undecided, *(one.step for one in self.broke)}


def held(summary: str, **saw: Any) -> CheckRun:
    return CheckRun(summary, frozenset({WHOLE}), saw=Observations(**saw))


def broke(reason: str, symptom: str | None, certainty: Certainty = "likely", **saw: Any) -> CheckRun:
    return CheckRun(broke=(Break(WHOLE, reason, symptom, certainty),), saw=Observations(**saw))


def spoiled(reason: str, **saw: Any) -> CheckRun:
    return CheckRun(spoiled=reason, finished=False, saw=Observations(**saw))
