"""Files that Helm takes as chart values, and then ignores without a word."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from pipeline.errors import UsageError
from pipeline.text import decode


def require_heeded(file: Path, values: Mapping[str, Any], chart_reads: Callable[[str], bool]) -> list[str]:
    """`values` are the file as Helm reads it. Returns warnings: a candidate may add a key that its commit lacks."""
    if {"apiVersion", "kind"} <= values.keys():
        raise UsageError(f"{file} holds a {values['kind']}, not chart values. Pass only its values.")
    if line := _later_document(file):
        raise UsageError(
            f"{file} has another document at line {line}, and Helm reads only the first. Join them."
        )
    unknown = [key for key in values if not chart_reads(key)]
    for path, inner in _mappings(values, "") if len(unknown) == len(values) else ():
        if inner and all(map(chart_reads, inner)):
            raise UsageError(
                f"{file} has its values under {path}, where the chart does not look. Pass only those."
            )
    return [f"{file} sets {', '.join(unknown)}, which this commit's chart does not read."] if unknown else []


def _later_document(file: Path) -> int | None:
    # Helm has the last word on what is YAML.
    with contextlib.suppress(yaml.YAMLError):
        later = list(yaml.compose_all(decode(file.read_bytes()), yaml.BaseLoader))[1:]
        return next((one.start_mark.line + 1 for one in later if one.value), None)
    return None


def _mappings(value: Any, path: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if isinstance(value, list):
        for item in value:
            yield from _mappings(item, path)
    elif isinstance(value, Mapping):
        yield path, value
        for key, item in value.items():
            yield from _mappings(item, f"{path}.{key}".removeprefix("."))
