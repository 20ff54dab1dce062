"""Test a branch's new tip, and bisect when its verdict changed."""

import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.bisect.searching import Ends, bisect
from pipeline.bisect.span import span_between
from pipeline.bisect.state import QuestionKey, StateFile, forget_abandoned_searches, state_file
from pipeline.bisect.trials import CommitTester, try_commit
from pipeline.errors import RigError, UsageError
from pipeline.model import Night, Result, Source, Verdict
from pipeline.progress import Progress
from pipeline.report.wording import percent, short, when
from pipeline.source import history
from pipeline.source.checkout import Checkout
from pipeline.text import count

_MOST_NIGHTS = 400
_MOST_UNSENT = 10


@dataclass(frozen=True)
class Nightly:
    branch: str
    results: Path
    question: QuestionKey
    keep_runs: int = 30
    post: Callable[[str], None] | None = None

    @property
    def state(self) -> "StateFile[Nights]":
        path = state_file(self.results, "nightly", self.question, self.branch)
        return StateFile(path, Nights, "delete it to start the history again")

    def steps(self, each_commit: list[str]) -> list[str]:
        saved = self.state.load()
        steps = [f"fetch {self.branch} and try its tip"]
        if saved.nights:
            steps[0] += f", unless {short(saved.nights[-1].commit)} is still the tip and has its verdict"
        if last := saved.baseline:
            steps.append(f"if the verdict is no longer {last.verdict}, search from {short(last.commit)}")
        steps += [*each_commit, *(["post a change of state to the webhook"] if self.post else [])]
        return [*steps, f"keep the last {count(self.keep_runs, 'run')}, and prune old images and caches"]


@dataclass(frozen=True)
class Nights:
    nights: tuple[Night, ...] = ()
    baseline: Night | None = None
    """The last pass or fail whose change, if it was one, has been searched for."""
    announced: Verdict = "pass"
    unsent: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    """The folders that are ours to delete."""

    def tested(self, tip: str) -> bool:
        """An error says nothing of the tip, so the next run tries it again."""
        return bool(self.nights) and self.nights[-1].commit == tip and self.nights[-1].verdict != "error"

    def settled(self, tip: str) -> bool:
        return self.tested(tip) and (
            self.nights[-1].verdict == "untestable" or self.baseline == self.nights[-1]
        )


def nightly(
    checkout: Checkout,
    job: Nightly,
    begin: Callable[[str], AbstractContextManager[CommitTester]],
    progress: Progress,
) -> Result:
    """The result's history ends with the tip. `begin(tip)` starts a run; with nothing new there is none."""
    state = job.state
    with state.locked(f"The last nightly of {job.branch} is still running. This one changed nothing."):
        saved = state.load()
        with progress.step(f"Fetching {job.branch}"):
            tip = history.fetch_branch(checkout, job.branch)
        checkout.require_fission(tip)
        if saved.settled(tip):
            _send(job, progress)
            last = saved.nights[-1]
            idle = f"Nothing new on {job.branch} since {when(last.at)}; the run {last.run} tested this tip."
            source = Source(tip, job.branch)
            return Result("nightly", status="finished", source=source, history=saved.nights, notes=(idle,))
        with begin(tip) as tester:
            _work(tester, job, saved, tip)
            _send(job, progress)
        return tester.journal.result


def _work(tester: CommitTester, job: Nightly, saved: Nights, tip: str) -> None:
    journal, state = tester.journal, job.state
    journal.update(history=saved.nights)
    saved = replace(saved, runs=_prune(job.results, (*saved.runs, journal.result.id), job.keep_runs))
    state.save(saved)
    if not saved.tested(tip):
        saved = replace(saved, nights=(*saved.nights, _test(tester, tip))[-_MOST_NIGHTS:])
        state.save(saved)
        journal.update(history=saved.nights)
    night, baseline = saved.nights[-1], saved.baseline
    if night.verdict in ("pass", "fail"):
        if baseline is None:
            journal.note("This is the branch's first pass or fail, so there is nothing to compare it with.")
        elif baseline.verdict != night.verdict:
            night = _search(tester, baseline, night)
        # After the rig's error the baseline stays, so that the next run takes the search up again.
        baseline = baseline if journal.result.problem else night
        saved = replace(saved, nights=(*saved.nights[:-1], night), baseline=baseline)
    if job.post and (night.verdict != saved.announced or journal.result.culprit):
        message = _message(job.branch, night, saved.announced, journal.result)
        saved = replace(saved, unsent=(*saved.unsent, message)[-_MOST_UNSENT:])
    saved = replace(saved, announced=night.verdict)
    state.save(saved)
    journal.update(history=saved.nights)


def _test(tester: CommitTester, tip: str) -> Night:
    journal = tester.journal
    try:
        verdict = try_commit(tester, tip).verdict
    except RigError as error:
        # A cluster that cannot be reached is news for the history and the webhook too.
        verdict = "error"
        tester.progress.detail("Output", error.detail)
        journal.update(problem=str(error))
    subject = history.subjects(tester.checkout, [tip])[tip]
    return Night(journal.result.started, tip, verdict, journal.result.id, subject)


def _search(tester: CommitTester, baseline: Night, night: Night) -> Night:
    journal, old, tip = tester.journal, baseline.commit, night.commit
    journal.note(f"The verdict turned from {baseline.verdict} at {short(old)} to {night.verdict}.")
    if obstacle := _obstacle(tester, old, tip):
        journal.note(f"No search was made: {obstacle}")
        return night
    if not history.is_ancestor(tester.checkout, old, tip):
        journal.note(f"The branch was force-pushed: {short(old)} is no longer on it.")
    fixed = night.verdict == "pass"
    bisect(tester, Ends(tip, old, find_fix=True) if fixed else Ends(old, tip))
    if fixed and any(trial.commit == tip and trial.verdict == "fail" for trial in journal.result.trials):
        journal.note("The tip passed at first, but failed when it was run again: it counts as a fail.")
        night = replace(night, verdict="fail")
    culprit = journal.result.culprit
    return replace(night, culprit=culprit.commit if culprit else None, run=journal.result.id)


def _obstacle(tester: CommitTester, old: str, tip: str) -> str | None:
    if not history.has_commit(tester.checkout, old):
        return f"{short(old)} is no longer in the source, as after a force-push or in a shallow clone."
    if old == tip:
        return "the commit is the same, so the fault comes and goes, or lies in the cluster."
    if history.is_ancestor(tester.checkout, tip, old):
        return f"the branch was wound back from {short(old)} to an earlier commit."
    try:
        span_between(tester.checkout, old, tip)
    except UsageError as error:
        return str(error)
    return None


def _message(branch: str, night: Night, before: Verdict, result: Result) -> str:
    change = night.verdict if night.verdict == before else f"{before} -> {night.verdict}"
    lines = [f"fission-pipeline: {branch}: {change} at {short(night.commit)} {night.subject}"]
    tips = [
        trial for trial in result.trials if (trial.commit, trial.verdict) == (night.commit, night.verdict)
    ]
    lines += [trial.reason for trial in tips[-1:]]
    if culprit := result.culprit:
        verb = "Fixed" if night.verdict == "pass" else "Broken"
        lines.append(
            f"{verb} by {short(culprit.commit)} {culprit.subject} "
            f"({culprit.author}; {percent(culprit.confidence)} sure)"
        )
    elif result.suspects:
        lines.append(f"Undecided: {count(len(result.suspects), 'suspect')}.")
    return "\n".join(filter(None, [*lines, result.problem, f"Run: {result.id}"]))


def _send(job: Nightly, progress: Progress) -> None:
    saved = job.state.load()
    while job.post and saved.unsent:
        try:
            job.post(saved.unsent[0])
        except RigError as error:
            progress.warn(f"{error} The next run posts the message again.")
            return
        saved = replace(saved, unsent=saved.unsent[1:])
        job.state.save(saved)


def _prune(results: Path, runs: tuple[str, ...], keep: int) -> tuple[str, ...]:
    for folder in results.glob("*-nightly"):
        if folder.name in runs[:-keep]:
            shutil.rmtree(folder, ignore_errors=True)
    forget_abandoned_searches(results)
    return runs[-keep:]
