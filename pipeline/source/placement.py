"""Where each hunk belongs in a file. There is no fuzz and no nearest match: one sure place, or a refusal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.source.diffs import Hunk, Misfit, split_lines

# Git's own rule for the line that it quotes after a hunk's numbers.
_HEADING = re.compile(rb"[A-Za-z_$]")
_FUNCTION = re.compile(rb"func (?:\([^)]*\) )?(\w+)\(")
_INSERTED_LINES = 4  # How much an edited place may have grown and still be recognised.


class AlreadyThere(Exception):
    """The file already reads as the hunks would leave it."""


@dataclass(frozen=True)
class Patched:
    content: bytes
    notes: tuple[str, ...] = ()


def patch_original(content: bytes, hunks: Sequence[Hunk]) -> Patched:
    """For the very file that the hunks were made from, where a line number is enough."""
    lines = split_lines(content)
    keys = _keys(lines)
    places = []
    for number, hunk in enumerate(hunks, 1):
        start, old = hunk.old_start, _keys(hunk.old)
        stated = start is not None and start <= len(keys) and keys[start : start + len(old)] == old
        places.append(start if stated else _search(keys, hunk, number, numbered=False))
    return _edit(lines, hunks, places)


def patch_by_context(content: bytes, hunks: Sequence[Hunk], numbered: bool) -> Patched:
    """For any other file. Unless `numbered`, it is known to differ, and line numbers prove nothing."""
    lines = split_lines(content)
    keys = _keys(lines)
    places = [_search(keys, hunk, number, numbered) for number, hunk in enumerate(hunks, 1)]
    if numbered and any(at not in (None, hunk.old_start) for at, hunk in zip(places, hunks, strict=True)):
        return patch_by_context(content, hunks, numbered=False)
    patched = _edit(lines, hunks, places)
    by_number = [
        f"{label(hunk, number)} fits several places, and its line number chose"
        for number, hunk in enumerate(hunks, 1)
        if numbered and len(_under_heading(keys, hunk, _matches(keys, _keys(hunk.old)))) > 1
    ]
    return Patched(patched.content, (*patched.notes, *by_number))


def context_is_unique(content: bytes, hunks: Sequence[Hunk]) -> bool:
    keys = _keys(split_lines(content))
    return all(len(_matches(keys, _keys(hunk.old))) == 1 for hunk in hunks)


def label(hunk: Hunk, number: int) -> str:
    return f"hunk {number}" if hunk.old_start is None else f"hunk {number} (line {hunk.old_start + 1})"


def _keys(lines: Sequence[bytes]) -> list[bytes]:
    """Lines are compared without their line ends, which a patch often loses or gains on its way."""
    return [line.removesuffix(b"\n").removesuffix(b"\r") for line in lines]


def _matches(keys: list[bytes], wanted: list[bytes]) -> list[int]:
    size = len(wanted)
    return [at for at, key in enumerate(keys) if size and key == wanted[0] and keys[at : at + size] == wanted]


def _search(keys: list[bytes], hunk: Hunk, number: int, numbered: bool) -> int | None:
    """The hunk's one place; None if its result is there already."""
    old, new, name = _keys(hunk.old), _keys(hunk.new), label(hunk, number)
    if not old:
        if not keys:
            return 0
        raise Misfit(
            f"cannot take {name}, which has no context, as it is not the version that the patch names"
        )
    before = _under_heading(keys, hunk, _matches(keys, old))
    after = _under_heading(keys, hunk, _matches(keys, new)) if new != old else []
    # With context on one side only, the old lines also match within the new, or the other way about.
    before = [at for at in before if not any(0 <= at - other <= len(new) - len(old) for other in after)]
    after = [at for at in after if not any(0 <= at - other <= len(old) - len(new) for other in before)]
    if not before and not after:
        raise Misfit(_difference(keys, hunk, name))
    if not before:
        return None
    if len(before) == 1 and not after:
        rival = _nearer_likeness(keys, hunk, before[0])
        if rival is None:
            return before[0]
        raise Misfit(
            f"fits {name} only at line {before[0] + 1}, but it may mean the changed code at {rival + 1}"
        )
    if numbered and hunk.old_start in before:
        return hunk.old_start
    if numbered and hunk.new_start in after:
        return None
    places = ", ".join(str(at + 1) for at in sorted(before + after)[:5])
    raise Misfit(f"has several places that {name} could mean, at lines {places}")


def _difference(keys: list[bytes], hunk: Hunk, name: str) -> str:
    old = _keys(hunk.old)
    if _matches(keys, old):
        return f"fits {name} only outside the function that its header names"
    if _matches([b"".join(key.split()) for key in keys], [b"".join(key.split()) for key in old]):
        return f"differs in tabs or spaces from what {name} expects"
    return f"differs from what {name} expects"


def _nearer_likeness(keys: list[bytes], hunk: Hunk, found: int) -> int | None:
    """A place nearer the hunk's line number that has all but one of its lines.

    When the code that a hunk means has been edited, an untouched twin of it is the only exact match.
    """
    telling = {key for key in _keys(hunk.old) if len(key.strip()) > 2}
    stated, size = hunk.old_start, len(hunk.old)
    if stated is None or len(telling) < 3:
        return None
    reach = abs(found - stated)
    for at in range(max(stated - reach + 1, 0), min(stated + reach, len(keys))):
        if keys[at] not in telling:
            continue
        window = range(at, min(at + size + _INSERTED_LINES, len(keys)))
        there = {keys[n] for n in window if not 0 <= n - found < size}
        if len(telling - there) <= 1 and _under_heading(keys, hunk, [at]):
            return at
    return None


def _under_heading(keys: list[bytes], hunk: Hunk, places: list[int]) -> list[int]:
    """Drop the places outside the function that the header names."""
    heading = hunk.heading.strip().partition(b"{")[0]
    # The parameters may have changed, and a method's name comes after its receiver.
    if name := _FUNCTION.match(heading):
        heading = name[0]
    if not any(key.startswith(heading) for key in keys):
        # A receiver may be misquoted. With no function of that name at all, any match is in another.
        namesakes = (
            found[0] for found in map(_FUNCTION.match, keys) if found and name and found[1] == name[1]
        )
        heading = next(namesakes, heading if name else b"")
    if not _HEADING.match(heading):
        return places

    def under(at: int) -> bool:
        above = next((keys[n] for n in range(at - 1, -1, -1) if _HEADING.match(keys[n])), b"")
        return any(line.startswith(heading) for line in (above, *_keys(hunk.old)))

    # Where the hunk begins at a function of its own, the heading names only the one above, which may move.
    first_change = next(n for n, line in enumerate(hunk.lines) if not line.startswith(b" "))
    if any(line.startswith(b" func ") for line in hunk.lines[:first_change]):
        return places
    return [at for at in places if under(at)]


def _edit(lines: list[bytes], hunks: Sequence[Hunk], places: Sequence[int | None]) -> Patched:
    found = sorted((at, number) for number, at in enumerate(places) if at is not None)
    if not found:
        raise AlreadyThere
    if None in places:
        number = places.index(None)
        raise Misfit(f"already has {label(hunks[number], number + 1)}, but not the rest")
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
                    raise Misfit(f"would have {name} overlap another hunk")
                result += lines[done:position]
                done = position + line.startswith(b"-")
            if line.startswith(b"+"):
                result.append(re.sub(rb"\r?\n", ending, line[1:]) if ending else line[1:])
            else:
                position += 1
    result += lines[done:]
    # A last line without a newline needs one when lines now follow it.
    whole = [line if line.endswith(b"\n") else line + b"\n" for line in result[:-1]]
    return Patched(b"".join(whole + result[-1:]), tuple(dict.fromkeys(notes)))
