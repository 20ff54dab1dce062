"""The cause and the errors, from logs alone."""

import re
from collections.abc import Mapping, Sequence

from pipeline.diagnosis import components, saved
from pipeline.diagnosis.exports import COMPONENTS
from pipeline.diagnosis.facts import MISS
from pipeline.diagnosis.judge import UNDETERMINED, judge
from pipeline.diagnosis.reader import MOST_FUNCTIONS, ParsedLog, Reader, is_named
from pipeline.model import Cause, Finding, LoggedError

_MOST_LISTED = 10
_ONLY_MINOR = (
    "If this is not the fault that you see, `fission support dump` saves the other components' logs."
)


def read_logs(names: Sequence[str], function: str | None = None) -> ParsedLog:
    reader = Reader(function)
    for name in dict.fromkeys(names):
        for part in saved.contents(name):
            if isinstance(part, saved.Restarts):
                reader.log.errors.add_restarts(part.pod, part.count, part.reason)
            else:
                reader.read(part.name, part.pieces, part.pod)
    return reader.log


def errors_in(logs: Mapping[str, str]) -> tuple[LoggedError, ...]:
    """The errors in what a run saved. Fission's logs are named for their component, as `executor-2` is."""
    reader = Reader()
    for name, text in logs.items():
        if re.match(COMPONENTS, name):
            reader.read(name, [text + "\n"], pod=name)
    return reader.log.errors.described()


def explain_log(
    log: ParsedLog, function: str | None = None, fission_namespace: str = "fission"
) -> tuple[Cause, tuple[str, ...]]:
    """The cause for `function`, or for the function with the most extra pods, and notes on the others."""
    if not (log.functions or _hides_cold_starts(log)):
        return _without_cold_starts(log), ()
    names = [name for name in log.functions if function is None or is_named(name, function)]
    notes = []
    if log.forgot_functions and not function:
        notes.append(
            f"Only the {MOST_FUNCTIONS} functions seen last were kept. Name another with --function."
        )
    if not names:
        if log.functions:
            notes.append(f"The log shows cold starts of {_listed(list(log.functions))}.")
        return judge(log.facts_about(function), fission_namespace), tuple(notes)

    judged = [(judge(facts, fission_namespace), facts) for name in names for facts in [log.facts_about(name)]]
    judged.sort(
        key=lambda pair: (len(pair[1].extras), len(pair[1].repeats), pair[0].id == UNDETERMINED), reverse=True
    )
    if others := [f"{cause.function} ({cause.id})" for cause, _ in judged[1:]]:
        notes.append(f"Other functions in the log: {_listed(others)}. Choose one with --function.")
    return judged[0][0], tuple(notes)


def _hides_cold_starts(log: ParsedLog) -> bool:
    """Whether an executor's log has traces of cold starts that were not read, and no error to answer instead."""
    return not log.errors.described() and any(
        file.seen[MISS] or file.unread or (file.broken and "executor" in file.components)
        for file in log.files
    )


def _without_cold_starts(log: ParsedLog) -> Cause:
    """Such a log says nothing of reuse, so its answer is its most telling error."""
    titles = sorted({components.title(name) for file in log.files for name in file.components})
    whose = f"This is the log of the {' and the '.join(titles)}. " if titles else ""
    flaws = (file.not_understood or (file.cut_short and f"{file.name} is cut short") for file in log.files)
    evidence = tuple(Finding(f"{flaw}.") for flaw in flaws if flaw)
    if errors := log.errors.described():
        first = errors[0]
        if first.kind == "minor":
            evidence += (Finding(_ONLY_MINOR),)
        return Cause(
            UNDETERMINED,
            whose + first.text,
            evidence=evidence,
            next_step=first.next_step,
            command=first.command,
        )
    return Cause(
        UNDETERMINED,
        f"{whose}No line was recognized as an error.",
        evidence=evidence,
        next_step="Make the fault happen again, and save the logs of all of Fission's components. "
        "For a container that has restarted, add what `kubectl logs --previous` prints.",
        command="fission support dump",
    )


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
