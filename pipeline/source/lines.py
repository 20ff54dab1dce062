"""The lines of Go that a change touches, and which of them ran."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pipeline.model import Line
from pipeline.source.checkout import Checkout
from pipeline.source.modes import tokens

_HUNK = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_DIRECTIVE = re.compile(rb"(?m)^\s*//(?:go:| ?\+build).*")
# A template's comment, with the white space that its dashes trim.
_TRIMMING = re.compile(rb"(?s)(?:\s*\{\{-\s+|\{\{\s*)/\*(?:(?!\*/).)*\*/(?:\s+-\}\}\s*|\s*\}\})")
_COMMENT = re.compile(rb"(?m)^[ \t]*#(?!\s*(?:syntax|escape)=|.*\{\{).*")
# Go's own positions: a line and a byte in it, both counted from 1.
Position = tuple[int, int]
# From a statement's end to the inside of the `;{}` that manifests/mark_statements.go puts there.
_INTO_MARK = 2


@dataclass(frozen=True)
class Edit:
    """A changed line, and where its code starts. For a removal, where the code around the gap is."""

    line: Line
    at: tuple[Position, ...]
    removal: bool = False


@dataclass(frozen=True)
class Edits:
    all: tuple[Edit, ...] = ()
    same_shape: bool = True
    """Only names, comments or spacing changed, which may leave the binary as it was."""


@dataclass(frozen=True)
class CoverageBlock:
    """Statements that run together, as Go's coverage counts them."""

    path: str
    start: Position
    end: Position
    ran: bool


def edits_between(checkout: Checkout, old: str, new: str) -> Edits:
    records = iter(checkout.store.git("diff-tree", "-r", "-M", "-z", old, new).records)
    edits, same_shape = list[Edit](), True
    for about in records:
        _, mode, before, after, status = about.split()
        path = [next(records) for _ in range(2 if status[0] in "RC" else 1)][-1]
        if (
            not path.endswith(".go")
            or path.endswith("_test.go")
            or path.startswith("vendor/")
            or mode[:3] != "100"
        ):
            continue
        before = checkout.store.add_blob(b"") if status == "A" else before
        was, now = (_code_by_line(checkout.store.blob(blob)) for blob in (before, after))
        same_shape &= _shape(was) == _shape(now)
        edits += _edits(path, checkout.store.git("diff", "-U0", "--text", before, after).out, was, now)
    return Edits(tuple(edits), same_shape)


def changes_only_comments(path: str, old: bytes, new: bytes) -> bool:
    """Of Go, YAML, a template or a Dockerfile. A directive to the compiler or to Docker is no comment."""

    def code(source: bytes) -> list[object]:
        if path.endswith(".go"):
            lines = ([word for _, word in line] for line in _code_by_line(source).values())
            return [*lines, *_DIRECTIVE.findall(source)]
        return [line for line in _COMMENT.sub(b"", _TRIMMING.sub(b"", source)).splitlines() if line.strip()]

    return bool(re.search(r"\.(go|ya?ml|tpl)$|Dockerfile", path)) and code(old) == code(new)


def sort_out(edits: Iterable[Edit], blocks: Iterable[CoverageBlock]) -> tuple[list[Line], list[Line]]:
    """The lines that ran, and those that did not. A line outside every block is neither."""
    by_file = defaultdict[str, list[CoverageBlock]](list)
    for block in sorted(blocks, key=lambda block: (block.start, block.ran)):
        by_file[block.path].append(block)
    ran: dict[Line, bool] = {}
    for edit in edits:
        own = by_file[edit.line.path]
        for at in edit.at:
            index = bisect_right(own, at, key=lambda block: block.start)
            holding = [block for block in own[max(index - 1, 0) : index] if at < block.end]
            # A function's first line, or a case, has its code before the block that it opens.
            opened = [
                block for block in own[index : index + 1] if block.start[0] == at[0] and not edit.removal
            ]
            if found := holding or opened:
                ran[edit.line] = any(block.ran for block in own if block.start == found[0].start)
                break
    return [line for line in ran if ran[line]], [line for line in ran if not ran[line]]


def _code_by_line(source: bytes) -> dict[int, list[tuple[int, str]]]:
    """Each token under the line that it starts on, with its column."""
    text, lines = source.decode("latin-1"), defaultdict[int, list[tuple[int, str]]](list)
    starts = [0, *(found.end() for found in re.finditer("\n", text))]
    for token in tokens(text):
        line = bisect_right(starts, token.start())
        lines[line].append((token.start() - starts[line - 1] + 1, token[0]))
    return dict(lines)


def _shape(lines: dict[int, list[tuple[int, str]]]) -> list[str]:
    return ["_" if word.isidentifier() else word for line in lines.values() for _, word in line]


def _after(line: int, column: int, token: str) -> Position:
    """Just past a line's last token, which may be a raw string of several lines."""
    *above, last = token.split("\n")
    return line + len(above), (1 if above else column) + len(last) + _INTO_MARK


def _edits(
    path: str, diff: bytes, was: dict[int, list[tuple[int, str]]], now: dict[int, list[tuple[int, str]]]
) -> Iterator[Edit]:
    with_code = list(now)
    for hunk in _HUNK.findall(diff):
        old_start, old_count, start, count = (int(number or 1) for number in hunk)
        removed = [word for line in range(old_start, old_start + old_count) for _, word in was.get(line, ())]
        added = [line for line in range(start, start + count) if line in now]
        if removed == [word for line in added for _, word in now[line]]:
            continue
        for line in added:
            if columns := [column for column, word in now[line] if word not in "})]," and word != "else"]:
                yield Edit(Line(path, line), ((line, columns[0]),))
        if not added:
            following = start + (count or 1)
            gap = bisect_right(with_code, following - 1)
            # A removal counts as run only if the statement above it finished.
            before = [_after(line, *now[line][-1]) for line in with_code[max(gap - 1, 0) : gap]]
            after = [(line, now[line][0][0]) for line in with_code[gap : gap + 1]]
            yield Edit(Line(path, following), (*before, *after), removal=True)
