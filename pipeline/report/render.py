"""One result, in any format. Each format's module is imported only when it is asked for."""

from pathlib import Path

from pipeline.model import Result

FORMATS = ("table", "markdown", "json", "csv", "junit", "html")


def render(
    result: Result, form: str, folder: Path | None = None, width: int = 80, colour: bool = False
) -> str:
    """`folder` is the run's, where a page finds its patches and logs."""
    match form:
        case "table":
            from pipeline.report.console import to_console
            from pipeline.report.outline import outline

            return to_console(outline(result), width, colour)
        case "markdown":
            from pipeline.report.markdown import to_markdown
            from pipeline.report.outline import outline

            return to_markdown(outline(result))
        case "json":
            from pipeline.report.codec import Encoder

            return Encoder().encode(result)
        case "csv":
            from pipeline.report.spreadsheet import rows_of, to_csv

            return to_csv(rows_of(result))
        case "junit":
            from pipeline.report.junit import to_junit

            return to_junit(result)
        case "html":
            from pipeline.report.page import to_page

            return to_page(result, folder)
    raise ValueError(f"unknown format {form!r}")
