"""Where the changes of a `git diff` stand in the patched files."""

import re
from collections.abc import Sequence

from pipeline.model import Line
from pipeline.patch.file_names import unquote

_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")


def changed_lines(diff: Sequence[str]) -> dict[int, Line]:
    """By index in `diff`: each added line, and the first line of each removal that nothing replaces."""
    found: dict[int, Line] = {}
    path, number, old, new = "", 0, 0, 0
    removal: int | None = None
    for index, text in enumerate(diff):
        # Only its counts say where a hunk ends: an added line can look like a file's header.
        if old <= 0 and new <= 0:
            removal = None
            if text.startswith("+++ "):
                path = _path(text[4:])
            elif hunk := _HUNK.match(text):
                old, number, new = map(int, hunk.groups("1"))
                number += not new  # An empty side names the line before it.
        elif text.startswith("-"):
            old -= 1
            if removal is None:
                removal = index
                found[index] = Line(path, number)
        elif text.startswith("+"):
            if removal is not None:
                del found[removal]
            found[index] = Line(path, number)
            number, new, removal = number + 1, new - 1, None
        elif not text.startswith("\\"):
            number, old, new, removal = number + 1, old - 1, new - 1, None
    return found


def _path(name: str) -> str:
    """git puts a tab after a name that has a space."""
    return unquote(name.removesuffix("\t").encode()).removeprefix("b/")
