"""Giving a Go file's diff its tabs back, after a terminal or a chat has turned them into spaces."""

import re
from dataclasses import replace

from pipeline.patch.diffs import FileDiff, Hunk

# The widths of a line's first tab and of the others. On a terminal, the diff's sign takes one column of the first.
_WIDTHS = ((2, 2), (4, 4), (8, 8), (1, 2), (3, 4), (7, 8))
_COMMENT_OR_STRING = re.compile(
    rb"""//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*`""", re.DOTALL
)


def with_tabs(diff: FileDiff) -> list[FileDiff]:
    """The diff with tabs restored, once for each likely tab width. Only for Go, where indentation has no meaning."""
    if not diff.path.endswith((".go", "go.mod")):
        return []
    readings = (tuple(_retab(hunk, *widths) for hunk in diff.hunks) for widths in _WIDTHS)
    return [replace(diff, hunks=hunks) for hunks in dict.fromkeys(readings) if hunks != diff.hunks]


def _retab(hunk: Hunk, first: int, other: int) -> Hunk:
    def retab(line: bytes) -> bytes:
        text = line[1:].lstrip(b" ")
        tabs, spaces = divmod(len(line) - 1 - len(text) - first, other)
        return line if tabs < 0 else line[:1] + b"\t" * (tabs + 1) + b" " * spaces + text

    return replace(hunk, lines=tuple(map(retab, hunk.lines)))


def raw_strings(source: bytes) -> set[bytes]:
    """The strings of several lines, in which indentation is data."""
    return {text for text in _COMMENT_OR_STRING.findall(source) if text.startswith(b"`") and b"\n" in text}
