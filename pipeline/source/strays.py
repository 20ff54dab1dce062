"""Pieces of a diff in the text around it. Leaving one out would test half a patch under the whole one's name."""

import re
from dataclasses import dataclass

from pipeline.source.unwrap import BadPatch

_FENCE = re.compile(rb"[ \t]*(?:```|~~~)+ *(\w*)")
_MESSAGE = re.compile(rb"Subject:|commit [0-9a-f]{7,}")
_SHIFTED_HEADER = re.compile(rb"[ \t>]+(diff --git |@@ -\d)")
_CHANGED_CODE = re.compile(rb"[ \t>]*[-+]\t")
_CHANGED_LINE = re.compile(rb"[ \t]*(\+|-(?!-*\s*$))")


@dataclass
class Strays:
    """Is shown each line that belongs to no file's diff, in order."""

    in_diff_fence: bool = False
    in_message: bool = False
    """A commit's message may quote any diff, and git ignores it there too."""

    def check(self, line: bytes, number: int) -> None:
        if fence := _FENCE.match(line):
            self.in_diff_fence = fence[1].lower() in (b"diff", b"patch")
            self.in_message &= not self.in_diff_fence
        elif _MESSAGE.match(line):
            self.in_message = True
        elif self.in_message:
            return
        elif _SHIFTED_HEADER.match(line):
            raise BadPatch(
                f"has a diff on line {number} that is indented or quoted, unlike the rest. Align it, or remove it"
            )
        elif _CHANGED_CODE.match(line) or (self.in_diff_fence and _CHANGED_LINE.match(line)):
            raise BadPatch(
                f"has a change on line {number} that belongs to no hunk. Join it to its hunk, or remove it"
            )
