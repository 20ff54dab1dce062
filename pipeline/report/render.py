"""One result, in any format."""

from pathlib import Path

from pipeline.model import Result
from pipeline.report.codec import Encoder
from pipeline.report.console import to_console
from pipeline.report.junit import to_junit
from pipeline.report.markdown import to_markdown
from pipeline.report.outline import outline
from pipeline.report.page import to_page
from pipeline.report.spreadsheet import rows_of, to_csv

FORMATS = ("table", "markdown", "json", "csv", "junit", "html")


def render(
    result: Result, form: str, folder: Path | None = None, width: int = 80, colour: bool = False
) -> str:
    """`folder` is the run's, where a page finds its patches and logs."""
    match form:
        case "table":
            return to_console(outline(result), width, colour)
        case "markdown":
            return to_markdown(outline(result, missed_lines=True))
        case "json":
            return Encoder().encode(result)
        case "csv":
            return to_csv(rows_of(result))
        case "junit":
            return to_junit(result)
        case "html":
            return to_page(result, folder)
    raise ValueError(f"unknown format {form!r}")
