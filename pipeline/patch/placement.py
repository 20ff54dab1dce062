"""Where each hunk belongs in a file. There is no fuzz and no nearest match: one sure place, or a refusal."""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from pipeline.patch.diffs import Hunk, PatchConflict, split_lines

_HTML_ESCAPE = re.compile(rb"&(?:quot|amp|lt|gt|#3[49]);")
KEEP_TABS = "Pasting turns tabs into spaces, so save the patch straight to a file, or rebase it"

_MORE_CONTEXT = "Give it more lines of context"
_MOST_PLACES = 1000
_Place = TypeVar("_Place")
# Git's own rule for the line that it quotes after a hunk's numbers.
_HEADING = re.compile(rb"[A-Za-z_$]")
_FUNCTION = re.compile(rb"func (?:\([^)]*\) )?(\w+)\(")
_INSERTED_LINES = 4  # How much an edited place may have grown and still be recognised.


class HunksAlreadyApplied(Exception):
    """The file already reads as the hunks would leave it."""


@dataclass(frozen=True)
class PatchedFile:
    content: bytes
    notes: tuple[str, ...] = ()


class _IndexedFile:
    """A file's lines, indexed so that looking for a hunk does not read them all again."""

    def __init__(self, content: bytes) -> None:
        self.lines = split_lines(content)
        self.keys = _keys(self.lines)

    @cached_property
    def positions(self) -> dict[bytes, list[int]]:
        positions = defaultdict(list)
        for at, key in enumerate(self.keys):
            positions[key].append(at)
        return dict(positions)

    @cached_property
    def headings(self) -> list[int]:
        """The lines that git would quote in a hunk's header, and the end of the file."""
        return [*(at for at, key in enumerate(self.keys) if _HEADING.match(key)), len(self.keys)]

    @cached_property
    def functions(self) -> dict[bytes, bytes]:
        """How the first function of each name begins."""
        return {found[1]: found[0] for found in map(_FUNCTION.match, reversed(self.keys)) if found}

    @cached_property
    def _alphabetical(self) -> list[tuple[bytes, int]]:
        return sorted((key.strip(), at) for at, key in enumerate(self.keys))

    def beginning_with(self, start: bytes) -> list[int]:
        """The lines that begin with `start`, after any indentation."""
        first, last = (bisect.bisect(self._alphabetical, (bound, -1)) for bound in (start, start + b"\xff"))
        return sorted(at for _, at in self._alphabetical[first:last])

    def headed(self, heading: bytes) -> list[range]:
        """The lines under each heading that begins with `heading`, up to the next heading."""
        starts = (at for at in self.beginning_with(heading.rstrip()) if self.keys[at].startswith(heading))
        return [range(at + 1, self.headings[bisect.bisect(self.headings, at)] + 1) for at in starts]

    def matches(self, lines: Sequence[bytes]) -> list[int]:
        wanted = _keys(lines)
        if not wanted:
            return []
        rarest = min(range(len(wanted)), key=lambda n: len(self.positions.get(wanted[n], ())))
        starts = (at - rarest for at in self.positions.get(wanted[rarest], ()) if at >= rarest)
        return _within_limit(at for at in starts if self.keys[at : at + len(wanted)] == wanted)


def _within_limit(places: Iterable[_Place]) -> list[_Place]:
    found = list(itertools.islice(places, _MOST_PLACES + 1))
    if len(found) > _MOST_PLACES:
        raise PatchConflict(
            f"has several places that a hunk could mean, over the limit of {_MOST_PLACES:,}", _MORE_CONTEXT
        )
    return found


def patch_original(content: bytes, hunks: Sequence[Hunk]) -> PatchedFile:
    """Patches the file that the hunks were made from, by line number."""
    file = _IndexedFile(content)
    places = []
    for number, hunk in enumerate(hunks, 1):
        start, old = hunk.old_start, _keys(hunk.old)
        stated = start is not None and start <= len(file.keys) and file.keys[start : start + len(old)] == old
        places.append(start if stated else _search(file, hunk, number, numbered=False))
    return _edit(file.lines, hunks, places)


def patch_by_context(content: bytes, hunks: Sequence[Hunk], numbered: bool) -> PatchedFile:
    """Patches a file by finding each hunk's lines. Their line numbers are trusted only if `numbered`."""
    file = _IndexedFile(content)
    places = [_search(file, hunk, number, numbered) for number, hunk in enumerate(hunks, 1)]
    if numbered and any(at not in (None, hunk.old_start) for at, hunk in zip(places, hunks, strict=True)):
        return patch_by_context(content, hunks, numbered=False)
    patched = _edit(file.lines, hunks, places)
    by_number = [
        f"{label(hunk, number)} fits several places, and its line number chose"
        for number, hunk in enumerate(hunks, 1)
        if numbered and len(_under_heading(file, hunk, file.matches(hunk.old))) > 1
    ]
    return PatchedFile(patched.content, (*patched.notes, *by_number))


def patch_passages(content: bytes, hunks: Sequence[Hunk]) -> PatchedFile:
    """For an assistant's edits, each of which must quote a passage that the file has exactly once."""
    file = _IndexedFile(content)
    return _edit(file.lines, hunks, [_find_passage(file, hunk) for hunk in hunks])


def context_is_unique(content: bytes, hunks: Sequence[Hunk]) -> bool:
    file = _IndexedFile(content)
    return all(len(file.matches(hunk.old)) == 1 for hunk in hunks)


def label(hunk: Hunk, number: int) -> str:
    return f"hunk {number}" if hunk.old_start is None else f"hunk {number} (line {hunk.old_start + 1})"


def _keys(lines: Sequence[bytes]) -> list[bytes]:
    """Lines are compared without their line ends, which a patch often loses or gains on its way."""
    return [line.removesuffix(b"\n").removesuffix(b"\r") for line in lines]


def _search(file: _IndexedFile, hunk: Hunk, number: int, numbered: bool) -> int | None:
    """The hunk's one place; None if its result is there already."""
    name = label(hunk, number)
    if not hunk.old:
        if not file.keys:
            return 0
        raise PatchConflict(
            f"cannot take {name}, which has no context, as it is not the version that the patch names"
        )
    before, after = _apart(
        hunk, *(_under_heading(file, hunk, file.matches(side)) for side in (hunk.old, hunk.new))
    )
    if not before and not after:
        raise _difference(file, hunk, name)
    if not before:
        return None
    if len(before) == 1 and not after:
        rival = _nearer_likeness(file, hunk, before[0])
        if rival is None:
            return before[0]
        raise PatchConflict(
            f"fits {name} only at line {before[0] + 1}, but it may mean the changed code at {rival + 1}"
        )
    if numbered and hunk.old_start in before:
        return hunk.old_start
    if numbered and hunk.new_start in after:
        return None
    raise PatchConflict(_several(name, before + after))


def _find_passage(file: _IndexedFile, hunk: Hunk) -> int | None:
    first = next((line.strip() for line in hunk.old or hunk.new if line.strip()), b"")
    name = f"the edit at {first[:60].decode(errors='replace')!r}"
    if not hunk.old:
        if hunk.at_end or not file.keys:
            return len(file.keys)
        raise PatchConflict(f"cannot take {name}, which quotes no line of the file", _MORE_CONTEXT)
    before, after = _apart(hunk, _anchored(file, hunk, hunk.old), _anchored(file, hunk, hunk.new))
    if len(before) > 1:
        raise PatchConflict(_several(name, before), _MORE_CONTEXT)
    if not before and len(after) != 1:
        raise _difference(file, hunk, name)
    return before[0] if before else None


def _anchored(file: _IndexedFile, hunk: Hunk, lines: list[bytes]) -> list[int]:
    """The matches that reach below each of the edit's `@@` lines, and lie in the function if one names a function."""
    places = [at for at in file.matches(lines) if not hunk.at_end or at + len(lines) == len(file.keys)]
    below = -1
    for anchor in filter(None, hunk.heading.split(b"\n")):
        below = next((at for at in file.beginning_with(anchor) if at > below), len(file.keys))
    places = [at for at in places if at + len(lines) > below]
    return _under_heading(file, hunk, places) if hunk.heading.startswith(b"func ") else places


def _apart(hunk: Hunk, before: list[int], after: list[int]) -> tuple[list[int], list[int]]:
    """Drops a match of the old lines that lies within a match of the new, and the reverse."""
    if _keys(hunk.old) == _keys(hunk.new):
        return before, []

    def outside(places: list[int], others: list[int], slack: int) -> list[int]:
        return [at for at in places if bisect.bisect_left(others, at - slack) >= bisect.bisect(others, at)]

    growth = len(hunk.new) - len(hunk.old)
    before = outside(before, after, growth)
    return before, outside(after, before, -growth)


def _several(name: str, places: list[int]) -> str:
    return f"has several places that {name} could mean, at lines {', '.join(str(at + 1) for at in sorted(places)[:5])}"


def _difference(file: _IndexedFile, hunk: Hunk, name: str) -> PatchConflict:
    if file.matches(hunk.old):
        return PatchConflict(f"fits {name} only outside the function that its header names")
    whole, part = (
        b"\n".join([b"", *(b"".join(line.split()) for line in side), b""]) for side in (file.keys, hunk.old)
    )
    if part in whole:
        return PatchConflict(f"differs in tabs or spaces from what {name} expects", KEEP_TABS)
    if _HTML_ESCAPE.search(part) and not _HTML_ESCAPE.search(whole):
        return PatchConflict(
            f"lacks the HTML escapes that {name} has", "Save the raw patch, and not its web page"
        )
    return PatchConflict(f"differs from what {name} expects")


def _nearer_likeness(file: _IndexedFile, hunk: Hunk, found: int) -> int | None:
    """A place nearer the hunk's line number that has all but one of its lines.

    When the code that a hunk means has been edited, an untouched twin of it is the only exact match.
    """
    telling = {key for key in _keys(hunk.old) if len(key.strip()) > 2}
    stated, size = hunk.old_start, len(hunk.old)
    if stated is None or len(telling) < 3:
        return None
    reach, span = abs(found - stated), size + _INSERTED_LINES
    areas = [
        range(max(area.start, stated - reach + 1), min(area.stop, stated + reach))
        for area in _areas(file, hunk)
    ]
    # Such a place has one of any two of the lines, so only the surroundings of the two rarest are looked at.
    rarest = sorted((file.positions[key] for key in telling), key=len)[:2]
    nearby = (
        range(max(clue - span + 1, area.start), min(clue + 1, area.stop))
        for area in areas
        for clues in rarest
        for clue in clues[bisect.bisect_left(clues, area.start) : bisect.bisect_left(clues, area.stop + span)]
        if not 0 <= clue - found < size
    )
    for at in sorted({at for starts in _within_limit(nearby) for at in starts}):
        if file.keys[at] in telling:
            window = range(at, min(at + span, len(file.keys)))
            there = {file.keys[n] for n in window if not 0 <= n - found < size}
            if len(telling - there) <= 1:
                return at
    return None


def _under_heading(file: _IndexedFile, hunk: Hunk, places: list[int]) -> list[int]:
    areas = _areas(file, hunk) if places else []
    return [at for at in places if any(at in area for area in areas)]


def _areas(file: _IndexedFile, hunk: Hunk) -> list[range]:
    """Where a hunk may begin: in the function that its header names, or else anywhere."""
    anywhere = [range(len(file.keys))]
    heading = hunk.heading.strip().partition(b"\n")[0].partition(b"{")[0]
    if not _HEADING.match(heading):
        return anywhere
    # The parameters may have changed, and a method's name comes after its receiver.
    if name := _FUNCTION.match(heading):
        heading = name[0]
        if not file.headed(heading):
            # A receiver may be misquoted. With no function of that name at all, any match is in another.
            heading = file.functions.get(name[1], heading)
    elif not file.headed(heading):
        return anywhere
    # Where the hunk begins at a function of its own, the heading names only the one above, which may move.
    context_above = itertools.takewhile(lambda line: line.startswith(b" "), hunk.lines)
    if any(line.startswith(b" func ") for line in context_above) or any(
        line.startswith(heading) for line in hunk.old
    ):
        return anywhere
    return file.headed(heading)


def _edit(lines: list[bytes], hunks: Sequence[Hunk], places: Sequence[int | None]) -> PatchedFile:
    found = sorted((at, number) for number, at in enumerate(places) if at is not None)
    if not found:
        raise HunksAlreadyApplied
    if None in places:
        number = places.index(None)
        raise PatchConflict(f"already has {label(hunks[number], number + 1)}, but not the rest")
    result: list[bytes] = []
    notes, done = [], 0
    for at, number in found:
        hunk, name = hunks[number], label(hunks[number], number + 1)
        if hunk.old_start != at:
            notes.append(f"{name} went to line {at + 1}")
        theirs, ours = b"".join(hunk.old), b"".join(lines[at : at + len(hunk.old)])
        ending = None if (b"\r\n" in theirs) == (b"\r\n" in ours) else b"\r\n" if b"\r\n" in ours else b"\n"
        if ending:
            notes.append("the added lines took the file's line ends")
        position = at
        for line in hunk.lines:
            if not line.startswith(b" "):
                if position < done:
                    raise PatchConflict(f"would have {name} overlap another hunk")
                result += lines[done:position]
                done = position + line.startswith(b"-")
            if line.startswith(b"+"):
                result.append(re.sub(rb"\r?\n", ending, line[1:]) if ending else line[1:])
            else:
                position += 1
    result += lines[done:]
    # A last line without a newline needs one when lines now follow it.
    whole = [line if line.endswith(b"\n") else line + b"\n" for line in result[:-1]]
    return PatchedFile(b"".join(whole + result[-1:]), tuple(dict.fromkeys(notes)))
