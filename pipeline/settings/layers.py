"""The three places that a setting comes from, each read into the same form."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import Any

from pipeline.paths import user_path
from pipeline.settings import values
from pipeline.settings.fields import FIELDS, GENERAL, LIST, NAMES, SETTINGS_FILE, TABLE, Field

_ALL = (*FIELDS, *GENERAL, SETTINGS_FILE)


class Rank(IntEnum):
    FILE = 1
    ENVIRONMENT = 2
    FLAG = 3


@dataclass(frozen=True)
class Given:
    """A checked value. `origin` is how the user wrote its name; its paths start from `folder`."""

    value: Any
    origin: str
    rank: Rank
    folder: Path = Path()

    def located(self, path: str | Path) -> Path:
        return self.folder / user_path(path)


Layer = dict[str, Given]


def from_flags(options: Mapping[str, Any]) -> Layer:
    layer = {}
    for field in _ALL:
        raw = options.get(field.option)
        if raw is not None and raw is not False and raw not in ([], ()):
            origin = "--" + field.option.replace("_", "-")
            layer[field.key] = Given(field.parse(raw, origin), origin, Rank.FLAG)
    return layer


def from_environment(environ: Mapping[str, str]) -> Layer:
    layer = {}
    for field in _ALL:
        origin = f"FISSION_PIPELINE_{field.option.upper()}"
        raw: Any = environ.get(origin, "")
        if raw.strip():
            if field.shape in (LIST, NAMES, TABLE):
                raw = replace(field, check=values.words).parse(raw, origin)
            layer[field.key] = Given(field.parse(raw, origin), origin, Rank.ENVIRONMENT)
    return layer


def from_table(table: Mapping[str, Any], fields: tuple[Field, ...], file: Path, prefix: str = "") -> Layer:
    layer = {}
    for field in fields:
        section, _, name = field.key.rpartition(".")
        raw = (table.get(section, {}) if section else table).get(name)
        if raw is not None and raw != []:
            origin = f"{prefix}{field.key} in {file}"
            layer[field.key] = Given(field.parse(raw, origin), origin, Rank.FILE, file.parent)
    return layer


def is_git_url(src: str) -> bool:
    """As git tells them apart: a colon before the first slash."""
    return re.match(r"[^/]+:", src) is not None
