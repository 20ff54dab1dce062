"""What a report says, apart from how a terminal, Markdown or a page shows it. All text here is raw."""

from dataclasses import dataclass

from pipeline.text import printable


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Verbatim:
    """Commands, diffs and digests: never wrapped, so that they can be copied."""

    text: str


@dataclass(frozen=True)
class Item:
    text: str
    quotes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Bullets:
    items: tuple[Item, ...]


@dataclass(frozen=True)
class FactList:
    """Labels and their values."""

    rows: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Table:
    """The first column names a row, the last is prose, and those between are short."""

    headers: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    movable: int = 0
    """How many columns before the last may go to a second table when room is short."""
    spare: int = 0
    """How many more may follow them, when the rest would not fit even without the names."""
    remarks: tuple[tuple[str, ...], ...] = ()
    """For each row, short sentences that go under its prose."""

    def remarks_of(self, row: int) -> tuple[str, ...]:
        return self.remarks[row] if self.remarks else ()


Block = Heading | Paragraph | Verbatim | Bullets | FactList | Table


def one_line(text: str) -> str:
    """Users' text, made unable to start a line of its own."""
    return " ".join(printable(text.replace("\r\n", "\n")).split())


def lines_of(text: str) -> list[str]:
    return printable(text.replace("\r\n", "\n")).strip("\n").split("\n")
