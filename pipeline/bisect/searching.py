"""Find the commit where a verdict changes: follow first parents, then look inside a blamed merge."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pipeline.bisect import notes
from pipeline.bisect.search.line import CommitLine, CommitOutcome, Observation
from pipeline.bisect.search.step import Narrowed, Stopped, Try, likely_range, next_step
from pipeline.bisect.span import Span, line_of, span_between, spans_inside
from pipeline.bisect.state import QuestionKey, SavedSearch, StateFile, state_file
from pipeline.bisect.trials import ATTEMPTS, CommitTester, Fault, fault_at, observations_in, try_commit
from pipeline.errors import UsageError
from pipeline.model import Commit, Culprit
from pipeline.report.wording import short
from pipeline.source import history
from pipeline.source.checkout import Checkout
from pipeline.text import count

Ending = Literal["culprit", "range", "no difference", "error"]


@dataclass(frozen=True)
class Ends:
    good: str
    bad: str
    find_fix: bool = False


class _Unfinished(Exception):
    """The search stops here, and the same command goes on from here."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


def span_of(checkout: Checkout, ends: Ends) -> Span:
    old, new = (ends.bad, ends.good) if ends.find_fix else (ends.good, ends.bad)
    if old == new:
        raise UsageError(f"--good and --bad are both {short(old)}. Name two different commits.")
    if history.is_ancestor(checkout, new, old):
        order, remedy = ("older", "drop") if ends.find_fix else ("newer", "pass")
        raise UsageError(f"--good is {order} than --bad. Swap them, or {remedy} --find-fix.")
    return span_between(checkout, old, new)


def search_state(results: Path, question: QuestionKey, ends: Ends) -> StateFile[SavedSearch]:
    path = state_file(results, "bisect", question, ends.good, ends.bad)
    return StateFile(path, SavedSearch, "delete it to start the search again")


def steps(
    checkout: Checkout, ends: Ends, results: Path, question: QuestionKey, *, restart: bool
) -> list[str]:
    commits = count(len(span_of(checkout, ends).commits) - 1, "commit")
    saved = SavedSearch() if restart else search_state(results, question, ends).load()
    return [
        *([f"go on from {count(len(saved.trials), 'saved trial')}"] if saved.trials else []),
        f"try the bad end, {short(ends.bad)}, and the good end, {short(ends.good)}",
        f"search {commits} for the first that {'passes' if ends.find_fix else 'fails'}",
    ]


def bisect(tester: CommitTester, ends: Ends, *, restart: bool = False) -> Ending:
    """The answer goes into the journal. Trials that are there already count as evidence."""
    span, journal = span_of(tester.checkout, ends), tester.journal
    results = journal.run.folder.parent
    state = search_state(results, tester.question, ends)
    with state.locked("Another run is making this same search. Wait for it to end."):
        if restart:
            state.forget()
        saved = state.load()
        earlier = (journal.run.with_logs(trial, results / Path(saved.run).name) for trial in saved.trials)
        journal.update(trials=(*earlier, *journal.result.trials))
        if saved.trials:
            tester.progress.note(f"Going on from {count(len(saved.trials), 'saved trial')}.")
        search = _Search(tester, ends, state, span)
        try:
            ending = search.run()
            # A finished search is not reused, as the cluster may have changed by the next time.
            state.forget()
        except _Unfinished as stop:
            ending = stop.ending
        journal.note(notes.cost(journal.result.trials))
        return ending


class _Search:
    def __init__(self, tester: CommitTester, ends: Ends, state: StateFile[SavedSearch], span: Span) -> None:
        self.tester, self.ends, self.state, self.span = tester, ends, state, span
        self.journal = tester.journal
        self.deadline = tester.clock() + tester.budget
        # The fork of a merged branch stands for its merge: no commit of the branch made that change.
        self.stand_ins: dict[str, str] = {}
        self.line = self._enter(span)

    def run(self) -> Ending:
        step = self._settle(self.line, self.tester.confidence)
        if isinstance(step, Stopped):
            return self._stopped(self.line, step)
        before, commit = self._pair(self.line, step.faulty)
        if step.faulty - step.clean == 1 and commit == self.span.fork:
            self.journal.update(suspects=())
            self.journal.note(notes.parted(before, commit))
            return "no difference"
        return self._blame(self.line, step, 1.0)

    def _blame(self, line: CommitLine, step: Narrowed, within: float) -> Ending:
        """`within` is the confidence that the culprit is on this line at all."""
        if step.faulty - step.clean > 1:
            self._suspect(line, step.clean, step.faulty)
            self.journal.note(notes.hidden(line, step, self.journal.result.trials))
            return "range"
        before, commit = self._pair(line, step.faulty)
        if not (sides := spans_inside(self.tester.checkout, before, commit)):
            return self._name(line, before, commit, within * step.confidence)
        # This line and the branch share the allowed chance of error.
        wanted = self.tester.confidence / within
        surer = self._settle(line, math.sqrt(wanted))
        if isinstance(surer, Stopped):
            return self._stopped(line, surer)
        if (surer.clean, surer.faulty) != (step.clean, step.faulty):
            return self._blame(line, surer, within)
        confidence = within * surer.confidence
        for number, side in enumerate(sides):
            self.tester.progress.note(f"{short(commit)} is a merge; looking inside it.")
            inner = self._enter(side)
            share = self.tester.confidence / confidence
            inside = self._settle(inner, share ** (1 / (len(sides) - number)))
            if isinstance(inside, Stopped):
                return self._stopped(inner, inside)
            if self._suspects(inner, inside.clean, inside.faulty) != (commit,):
                self.journal.note(notes.came_with(commit))
                return self._blame(inner, inside, confidence)
            confidence *= inside.confidence
        self.journal.note(notes.merge_itself(commit))
        return self._name(line, before, commit, confidence)

    def _settle(self, line: CommitLine, confidence: float) -> Narrowed | Stopped:
        while isinstance(step := next_step(line, self._seen(), confidence), Try):
            low, high = likely_range(line, self._seen(), confidence)
            self._suspect(line, low, high)
            if self.tester.clock() >= self.deadline:
                self.journal.note(notes.out_of_time(self.tester.budget))
                raise _Unfinished("range")
            self.tester.progress.note(notes.going_to(step, high - low))
            self.tester.expected[:] = self._after(line, step.commit, confidence)
            trial = try_commit(self.tester, step.commit)
            self.state.save(SavedSearch(self.journal.run.id, self.journal.result.trials))
            if trial.verdict == "error":
                self.journal.update(problem=notes.rig_failed(trial, ATTEMPTS))
                raise _Unfinished("error")
        return step

    def _after(self, line: CommitLine, commit: str, confidence: float) -> list[str]:
        """The commits that would be tried next, if this one is clean and if it is faulty."""
        outcomes: tuple[CommitOutcome, ...] = ("clean", "faulty")
        steps = (next_step(line, [*self._seen(), Observation(commit, one)], confidence) for one in outcomes)
        return list(
            dict.fromkeys(one.commit for one in steps if isinstance(one, Try) and one.commit != commit)
        )

    def _enter(self, span: Span) -> CommitLine:
        """Lists the span's commits in the result, a branch's just before its merge."""
        listed, merge = list(self.journal.result.commits), span.commits[-1]
        known = [entry.commit for entry in listed]
        subjects = history.subjects(self.tester.checkout, span.commits)
        at = known.index(merge) if known else 0
        if known and span.fork:
            self.stand_ins[span.fork] = merge
        new = {*span.commits} - {*known}
        listed[at:at] = [Commit(commit, subjects[commit]) for commit in span.commits if commit in new]
        self.journal.update(commits=tuple(listed))
        line = line_of(self.tester, span, find_fix=self.ends.find_fix)
        self.tester.progress.note(notes.size(line))
        return line

    def _fault(self) -> Fault | None:
        return fault_at(self.line.groups[-1], self.journal.result.trials)

    def _seen(self) -> list[Observation]:
        return observations_in(self.journal.result.trials, self._fault())

    def _pair(self, line: CommitLine, position: int) -> tuple[str, str]:
        """The two commits where `position` begins, the older first."""
        clean, faulty = line.groups[position - 1][-1], line.groups[position][0]
        return (faulty, clean) if self.ends.find_fix else (clean, faulty)

    def _suspects(self, line: CommitLine, low: int, high: int) -> tuple[str, ...]:
        commits = {self._pair(line, position)[1] for position in range(low + 1, high + 1)}
        if line is not self.line:
            commits = {self.stand_ins.get(commit, commit) for commit in commits}
        return tuple(entry.commit for entry in self.journal.result.commits if entry.commit in commits)

    def _suspect(self, line: CommitLine, low: int, high: int) -> None:
        if (suspects := self._suspects(line, low, high)) != self.journal.result.suspects:
            self.journal.update(suspects=suspects)

    def _stopped(self, line: CommitLine, step: Stopped) -> Ending:
        self.journal.note(notes.stopped(step, self.journal.result.trials, self._fault()))
        if line is self.line and step.why in ("same build", "bad end passes", "good end fails"):
            self.journal.update(suspects=())
            return "no difference"
        self._suspect(line, 0, line.last)
        return "range"

    def _name(self, line: CommitLine, before: str, commit: str, confidence: float) -> Ending:
        about = history.describe(self.tester.checkout, commit)
        culprit = Culprit(commit, confidence, about.subject, about.author, before, about.files)
        self.journal.update(culprit=culprit, suspects=())
        self.journal.note(
            *notes.caveats(line, commit if self.ends.find_fix else before, self._seen(), self._fault()),
            notes.to_try(self.tester, commit, self.ends.bad, find_fix=self.ends.find_fix),
        )
        return "culprit"
