"""Blocks as text for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len, chop_cells
from tabulate import tabulate

from pipeline.report.blocks import (
    Block,
    Bullets,
    FactList,
    Heading,
    Paragraph,
    Table,
    Verbatim,
    lines_of,
    one_line,
)
from pipeline.report.wording import ALREADY, PARTIAL

_BOLD, _DIM, _RED, _GREEN, _YELLOW, _MAGENTA = "1", "2", "31", "32", "33", "35"
_WORD_STYLES = {
    "pass": _GREEN,
    PARTIAL: _YELLOW,
    ALREADY: _DIM,
    "fixes": f"{_BOLD};{_GREEN}",
    "fail": _RED,
    "regresses": f"{_BOLD};{_RED}",
    "untestable": _YELLOW,
    "error": _MAGENTA,
    "unreadable": _MAGENTA,
}
_GAP = 2
# tabulate keeps this much room beside a header.
_HEADER_PADDING = 2
# Narrower than these, names and sentences turn into ribbons.
_LEAST_NAME = 16
_LEAST_PROSE = 40


def to_console(blocks: Iterable[Block], width: int, colour: bool) -> str:
    screen = _Screen(max(width, _LEAST_PROSE), colour)
    lines: list[str] = []
    previous: Block | None = None
    for block in blocks:
        joined = isinstance(previous, Heading) and not isinstance(block, Heading | Table)
        joined |= isinstance(previous, Paragraph) and isinstance(block, Verbatim)
        if previous and not joined:
            lines.append("")
        lines += screen.lines(block)
        previous = block
    return "".join(line.rstrip() + "\n" for line in lines)


def _wrap(text: str, width: int) -> list[str]:
    """Unlike textwrap, this counts the cells that wide characters take, and keeps a digest whole."""
    lines = [""]
    for word in one_line(text).split():
        whole = cell_len(word) <= width or "@sha256:" in word
        for piece in [word] if whole else chop_cells(word, width):
            if lines[-1] and cell_len(lines[-1]) + 1 + cell_len(piece) > width:
                lines.append("")
            lines[-1] += f" {piece}" if lines[-1] else piece
    return lines


@dataclass(frozen=True)
class _Screen:
    width: int
    colour: bool

    def lines(self, block: Block) -> Iterator[str]:
        match block:
            case Heading(text):
                yield from (self._styled(line, _BOLD) for line in _wrap(text, self.width))
            case Paragraph(text, warning):
                yield from (
                    self._styled(line, _YELLOW if warning else "") for line in _wrap(text, self.width)
                )
            case Verbatim(text):
                yield from (f"  {line}" for line in lines_of(text))
            case Bullets(items):
                for item in items:
                    yield from self._hanging("- ", item.text)
                    for quote in (line for text in item.quotes for line in lines_of(text)):
                        yield self._styled(f"  | {quote}", _DIM)
            case FactList(rows):
                room = max(len(label) for label, _ in rows) + _GAP
                for label, value in rows:
                    yield from self._hanging(label.ljust(room), value)
            case Table():
                yield from self._table(block)

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style and text else text

    def _hanging(self, lead: str, text: str) -> Iterator[str]:
        for index, line in enumerate(_wrap(text, self.width - len(lead))):
            yield (" " * len(lead) if index else lead) + line

    def _table(self, table: Table) -> Iterator[str]:
        grid = [[one_line(cell) for cell in row] for row in (table.headers, *table.rows)]
        widths = [
            max(len(head) + _HEADER_PADDING, *map(cell_len, cells))
            for head, *cells in zip(*grid, strict=True)
        ]
        middle = list(range(1, len(widths) - 1))
        groups = [middle]
        movable = table.movable
        fixed = sum(widths[at] + _GAP for at in middle[: len(middle) - movable])
        if len(table.headers[0]) + _HEADER_PADDING + fixed > self.width:
            movable += table.spare
        if movable and widths[0] + sum(widths[at] + _GAP for at in middle) > self.width:
            groups = [middle[:-movable], []]
            for column in middle[-movable:]:
                wanted = sum(widths[at] + _GAP for at in (*groups[-1], column))
                if groups[-1] and min(widths[0], _LEAST_NAME) + wanted > self.width:
                    groups.append([])
                groups[-1].append(column)
        for index, columns in enumerate(groups):
            if index:
                yield ""
            part = [[row[0], *(row[at] for at in columns), "" if index else row[-1]] for row in grid]
            room = self.width - sum(widths[at] + _GAP for at in columns)
            remarks = [() if index else table.remarks_of(row) for row in range(len(table.rows))]
            yield from self._rows(part, remarks, room, widths[0], widths[-1])

    def _rows(
        self, grid: Sequence[list[str]], remarks: Sequence[Sequence[str]], room: int, names: int, prose: int
    ) -> Iterator[str]:
        """`room` is what the short columns leave. A name or a sentence that needs more gets its own lines."""
        headers, *rows = grid
        prose_room = room - names - _GAP
        prose = max([prose, *(cell_len(remark) for said in remarks for remark in said)])
        beside = bool(headers[-1]) and prose_room >= min(prose, _LEAST_PROSE)
        sentences = [
            [
                line
                for text in (row[-1], *said)
                for line in _wrap(text, prose_room if beside else self.width - 4)
            ]
            for row, said in zip(rows, remarks, strict=True)
        ]
        # tabulate counts characters, not cells, so it lays out blanks as wide as the names.
        cells = [
            [
                " " * (cell_len(row[0]) if cell_len(row[0]) <= room else 0),
                *(self._styled(cell, _WORD_STYLES.get(cell, "")) or "-" for cell in row[1:-1]),
                *(sentence[:1] if beside else []),
            ]
            for row, sentence in zip(rows, sentences, strict=True)
        ]
        head, rule, *body = tabulate(
            cells, headers if beside else headers[:-1], disable_numparse=True, preserve_whitespace=True
        ).split("\n")
        yield self._styled(head, _BOLD)
        yield rule
        indent = " " * (rule.rfind(" ") + 1 if beside else 4)
        for row, line, sentence in zip(rows, body, sentences, strict=True):
            if cell_len(row[0]) <= room:
                yield row[0] + line[cell_len(row[0]) :]
            else:
                yield from _wrap(row[0], self.width)
                yield line
            yield from (indent + rest for rest in sentence[1 if beside else 0 :] if rest)
