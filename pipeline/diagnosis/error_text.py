"""What a line says of its error, and how much of that is quoted."""

import functools
import re

from pipeline.diagnosis.records import LogRecord

# Go wraps an error on its left, and a build fails at its end, so the end is the part to keep.
_HEAD, _TAIL = 500, 2000
_FIRST_LINES, _LAST_LINES = 4, 12
_PART_OF_A_WORD = re.compile(r"\A[^\s\\]{1,400}")
_ESCAPE = re.compile(r'\\+([nt"])')
_ESCAPED = {"n": "\n", "t": " ", '"': '"'}
# Addresses, names of pods, ids and durations, but not an HTTP status.
_VARYING = re.compile(r"(?<!\S)(?![1-5]\d\d\b(?!\.))[^\s\d]*\d\S*")
_DIGIT = re.compile(r"[0-9]")


def said(record: LogRecord) -> str:
    """The message and its cause, without the line's ids, stack trace or Function object."""
    fields = record.fields
    text = record.message.rstrip(": ")
    if status := fields.get("status_code"):
        text += f": {status}"
    for cause in (fields.get("error") or fields.get("err"), fields.get("body")):
        if cause and isinstance(cause, str):
            text += f": {cause}"
    if len(text) <= _HEAD + _TAIL:
        return text
    # Only whole words are kept, as a part of a secret could not be masked.
    head, tail = _PART_OF_A_WORD.sub("", text[:_HEAD][::-1])[::-1], _PART_OF_A_WORD.sub("", text[-_TAIL:])
    return f"{head.rstrip()} ... {tail.lstrip()}"


def quoted(text: str) -> str:
    """An error that holds a program's output, as JSON or as it is, gets that output's lines back."""
    if "\\n" in text:
        text = _ESCAPE.sub(lambda found: _ESCAPED[found[1]], text)
    lines = [line.rstrip() for line in text.strip().split("\n") if line.strip(' \r"}')]
    if len(lines) > _FIRST_LINES + _LAST_LINES + 1:
        lines[_FIRST_LINES:-_LAST_LINES] = ["..."]
    return "\n".join(lines)


@functools.lru_cache(maxsize=1000)
def lasting(text: str) -> str:
    """What stays the same when the error happens again."""
    text = text[:300]
    return _VARYING.sub("#", text) if _DIGIT.search(text) else text


def root(text: str) -> str:
    """The innermost error, which is the same in every layer that logs it."""
    return lasting(text.rstrip().rpartition(": ")[2])
