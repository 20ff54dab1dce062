"""Blocks as GitHub's Markdown."""

import re
from collections.abc import Iterable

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

# Markup anywhere in a line, and what GitHub would turn into a link, a formula or an emoji.
_MARKUP = re.compile(
    r"[\\`*\[\]<|~&$#@]|(?<![a-z0-9])_|_(?![a-z0-9])|(?<!-)>|:(?=//|[a-z+-][\w+-]*:)|(?<=www)\.",
    re.IGNORECASE,
)
_LINE_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(_block(block, index == 0) for index, block in enumerate(blocks)) + "\n"


def _block(block: Block, first: bool) -> str:
    match block:
        case Heading(text):
            return f"{'##' if first else '###'} {_inline(text)}"
        case Paragraph(text, warning):
            return f"> {_line(text)}" if warning else _line(text)
        case Verbatim(text):
            return _fenced(text, "")
        case Bullets(items):
            return "\n".join(
                f"- {_line(item.text)}"
                + ("\n" + _fenced("\n".join(item.quotes), "  ") if item.quotes else "")
                for item in items
            )
        case FactList(rows):
            return "\n".join(
                f"- **{label}:** {_inline(value)}" if label else f"  - {_line(value)}"
                for label, value in rows
            )
        case Table(headers, cells):
            full = ((*row[:-1], " ".join((row[-1], *block.remarks_of(at)))) for at, row in enumerate(cells))
            lines = [map(_inline, headers), ["---"] * len(headers), *(map(_inline, row) for row in full)]
            return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _inline(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _line(text: str) -> str:
    """Escapes text for the start of a line, where more characters count as markup."""
    return _LINE_START.sub(r"\1\\", _inline(text))


def _fenced(text: str, indent: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join(indent + line for line in (fence, *lines_of(text), fence))
