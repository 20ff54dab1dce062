"""Every run of a task in the order that it was made, and the counts that the rule reads."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pipeline.verdict.run import WHOLE, Break, CheckRun

Side = Literal["control", "candidate"]
# The rig may spoil the control's run once. A second time, or a run of the candidate's, ends the repeats.
_CONTROL_RETRIES = 1


@dataclass(frozen=True)
class StepKey:
    """A step, or one variant of its failure."""

    step: str
    variant: str = ""


@dataclass(frozen=True)
class LedgerEntry:
    side: Side
    run: CheckRun
    aim: StepKey | None = None
    """The step that this run was made to decide."""

    def break_of(self, key: StepKey) -> Break | None:
        if self.side == "control" and (why := self.run.blocked.get(key.step)):
            # It broke before it got there, so the cause is that of its other breaks.
            others = Tally(breaks=self.run.broke)
            return Break(key.step, why, None, "doubtful" if others.doubtful else "likely", not others.down)
        return next((one for one in self.run.broke if StepKey(one.step, one.variant) == key), None)

    def tried(self, key: StepKey) -> bool:
        return not self.run.spoiled and (self.aim == key or key.step in self.run.steps)

    def held(self, key: StepKey) -> bool:
        run = self.run
        if key.step in run.steps:
            return not (self.break_of(key) or key.step in run.blocked or key.step in run.undecided)
        # It looked for a fault in a workload or a test that its side does not have.
        return (
            self.tried(key)
            and run.finished
            and not (run.blocked or any(one.step == WHOLE for one in run.broke))
        )


@dataclass(frozen=True)
class Tally:
    """One side's runs of one step."""

    runs: int = 0
    held: int = 0
    breaks: tuple[Break, ...] = ()

    @classmethod
    def of(cls, entries: Iterable[LedgerEntry], side: Side, key: StepKey) -> "Tally":
        tried = [one for one in entries if one.side == side and one.tried(key)]
        breaks = filter(None, (one.break_of(key) for one in tried))
        return cls(len(tried), sum(one.held(key) for one in tried), tuple(breaks))

    def beside(self, other: "Tally") -> "Tally":
        """Beside a side that stops serving each time, a break that leaves Fission serving is as good as a hold."""
        if not other.breaks or any(one.serving for one in other.breaks):
            return self
        down = tuple(one for one in self.breaks if not one.serving or one.certainty == "doubtful")
        return Tally(self.runs, self.held + self.broke - len(down), down)

    @property
    def broke(self) -> int:
        return len(self.breaks)

    @property
    def certain(self) -> bool:
        return any(one.certainty == "certain" for one in self.breaks)

    @property
    def doubtful(self) -> bool:
        return any(one.certainty == "doubtful" for one in self.breaks)

    @property
    def down(self) -> bool:
        return not all(one.serving for one in self.breaks)

    @property
    def plain(self) -> int:
        """The breaks with no hint of a broken cluster."""
        return sum(one.serving and one.certainty != "doubtful" for one in self.breaks)


@dataclass(frozen=True)
class Standing:
    """All that is known of one step."""

    ours: Tally
    theirs: Tally
    since: Tally
    """The control's runs since the candidate first broke it."""
    between: Tally
    """Those of them that came before the candidate's latest break."""
    halted: bool = False
    """The rig has spoiled so much that no more runs are made."""


@dataclass(frozen=True)
class CheckHistory:
    """Both sides' runs of one check."""

    entries: Sequence[LedgerEntry]

    def runs(self, side: Side) -> list[CheckRun]:
        return [one.run for one in self.entries if one.side == side]

    @property
    def spoiled(self) -> str | None:
        ours = [one.spoiled for one in self.runs("candidate") if one.spoiled]
        began = next((at for at, one in enumerate(self.entries) if one.side == "candidate"), 0)
        theirs = [one.run.spoiled for one in self.entries[began:] if one.run.spoiled]
        return ours[0] if ours else theirs[-1] if len(theirs) > _CONTROL_RETRIES else None

    def broken(self, side: Side) -> list[StepKey]:
        """The certain ones first, as they explain the others."""
        breaks = (one for run in self.runs(side) for one in run.broke)
        ranked = sorted(breaks, key=lambda one: one.certainty != "certain")
        return list(dict.fromkeys(StepKey(one.step, one.variant) for one in ranked))

    def undecided(self) -> Iterator[StepKey]:
        return map(StepKey, dict.fromkeys(step for run in self.runs("candidate") for step in run.undecided))

    def standing(self, key: StepKey) -> Standing:
        entries = self.entries
        at = [n for n, one in enumerate(entries) if one.side == "candidate" and one.break_of(key)]
        first, last = (at[0], at[-1]) if at else (len(entries), 0)
        ours = Tally.of(entries, "candidate", key)
        theirs, since, between = (
            Tally.of(some, "control", key).beside(ours)
            for some in (entries, entries[first:], entries[first:last])
        )
        return Standing(ours, theirs, since, between, bool(self.spoiled))


class Ledger:
    """It holds one candidate at a time. The control's runs stay, and serve every candidate."""

    def __init__(self) -> None:
        self._entries = defaultdict[str, list[LedgerEntry]](list)

    def add(self, check: str, side: Side, run: CheckRun, aim: StepKey | None = None) -> None:
        self._entries[check].append(LedgerEntry(side, run, aim))
        if run.control:
            self._entries[check].append(LedgerEntry("control", run.control, aim))

    def history(self, check: str) -> CheckHistory:
        return CheckHistory(tuple(self._entries[check]))

    def file_as_control(self) -> None:
        """The control's own trial is judged as a candidate with no control. Afterwards its runs change sides."""
        for entries in self._entries.values():
            entries[:] = [replace(one, side="control") for one in entries]

    def clear_candidate(self, paired: Collection[str] = ()) -> None:
        """The control's runs of a `paired` check depend on the candidate, so they go too."""
        for check, entries in self._entries.items():
            entries[:] = [one for one in entries if one.side == "control" and check not in paired]
