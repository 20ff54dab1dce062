"""The cause and the errors, from logs alone."""

import re
from collections.abc import Mapping, Sequence

from pipeline.diagnosis import saved
from pipeline.diagnosis.exports import COMPONENTS
from pipeline.diagnosis.judge import UNDETERMINED, judge
from pipeline.diagnosis.reader import MOST_FUNCTIONS, ParsedLog, Reader, is_named
from pipeline.model import Cause, LoggedError

_MOST_LISTED = 10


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


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
