"""The three places that a setting comes from, each read into the same form."""

import difflib
import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import Any, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from pipeline.errors import UsageError, spelled
from pipeline.settings import values
from pipeline.settings.target import DERIVED, Target

_SECONDS = f"a number of seconds above 0 and up to {values.MOST_SECONDS}, not {{}}"
# What a setting takes, by the type of pydantic's error. Its own messages quote the value, which may be a secret.
_TAKES = {
    "bool_type": "true or false, without quotes",
    "bool_parsing": "true or false, not {}",
    "float_type": "a number of seconds, without quotes",
    "float_parsing": _SECONDS,
    "greater_than": _SECONDS,
    "less_than_equal": _SECONDS,
    "tuple_type": 'a list such as ["a", "b"]',
    "dict_type": 'a table such as {{key = "value"}}',
}


class Rank(IntEnum):
    FILE = 1
    ENVIRONMENT = 2
    FLAG = 3


@dataclass(frozen=True)
class Given:
    """A setting's value. `origin` is how the user wrote its name; its paths start from `folder`."""

    value: Any
    origin: str
    rank: Rank
    folder: Path = Path()


Layer = dict[str, Given]


@dataclass(frozen=True)
class Setting:
    """`option` is its name among a command's options, and in capitals in the environment."""

    key: str
    option: str
    annotation: Any
    plain_type: Any = str

    def read(self, given: Given, *, locate: bool = False) -> Any:
        """The checked value. With `locate`, its paths are absolute and the files that it needs exist."""
        raw, in_file = given.value, given.rank == Rank.FILE
        try:
            return _adapter(self.annotation, in_file).validate_python(
                raw.strip() if isinstance(raw, str) and self.key != "calls.body" else raw,
                strict=in_file and self.plain_type in (bool, float),
                context={"in_file": in_file, "folder": given.folder if locate else None},
            )
        except ValidationError as error:
            raise UsageError(f"{given.origin} {_refusal(error)}.") from None


@functools.cache
def _adapter(annotation: Any, in_file: bool) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=ConfigDict(coerce_numbers_to_str=not in_file))


def _refusal(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    match first["loc"]:
        case (int(index), *_):
            return f"takes text in quotes as item {index + 1}"
        case (str(key), *_):
            return f"takes text in quotes as the value of {key} (and a key with a dot needs quotes too)"
    return "takes " + _TAKES.get(first["type"], "text in quotes").format(repr(str(first["input"])[:80]))


def _declared(record: Any, section: str = "") -> Iterator[Setting]:
    plain_types = get_type_hints(record)
    for field in fields(record):
        if is_dataclass(field.type):
            yield from _declared(field.type, f"{field.name}.")
        elif field.name not in DERIVED:
            flags = [note for note in getattr(field.type, "__metadata__", ()) if isinstance(note, str)]
            option = flags[0] if flags else field.name
            yield Setting(section + field.name, option, field.type, plain_types[field.name])


OF_TARGET = tuple(_declared(Target))
_TOP_OF_FILE = (
    Setting("src", "src", values.OneLine),
    Setting("results", "results", values.AnyPath),
    Setting("default_target", "target", values.OneLine),
)
_OPTIONS = (*OF_TARGET, *_TOP_OF_FILE, Setting("settings", "settings", values.AnyPath))


def require_known(names: Iterable[str]) -> None:
    """A misspelt option would leave its default in force, and so test something else."""
    known = [setting.option for setting in _OPTIONS]
    for name in names:
        if name not in known:
            raise UsageError(f"{name} is not an option; {nearest(name, known)}")


def from_options(options: Mapping[str, Any], environ: Mapping[str, str]) -> Layer:
    """The environment, with the flags over it."""
    layer = {}
    for setting in _OPTIONS:
        several = get_origin(setting.plain_type) in (tuple, Mapping)
        # These two split a string themselves, as a shell would.
        is_words = setting.annotation in (values.CommandLine, values.SshArguments)
        variable = f"FISSION_PIPELINE_{setting.option.upper()}"
        # The variable that `debug` would have is taken: it asks for tracebacks.
        if setting.option != "debug" and (text := environ.get(variable, "")).strip():
            given = Given(text, variable, Rank.ENVIRONMENT)
            if several and not is_words:
                given = replace(given, value=replace(setting, annotation=values.Words).read(given))
            layer[setting.key] = replace(given, value=setting.read(given))
        passed = options.get(setting.option)
        if passed is not None and passed is not False and passed not in ([], (), {}):
            # Python callers also pass numbers and paths, and one item for a list of one.
            if several and isinstance(passed, Path if is_words else Path | int | str):
                passed = [passed]
            given = Given(to_jsonable_python(passed, fallback=str), spelled(setting.option), Rank.FLAG)
            layer[setting.key] = replace(given, value=setting.read(given))
    return layer


def from_document(document: dict[str, Any], file: Path) -> tuple[Layer, dict[str, Layer]]:
    """What a settings file holds outside its targets, and each target by name."""
    top = {key: value for key, value in document.items() if key not in ("version", "targets")}
    general = _from_table(top, _TOP_OF_FILE, file, "")
    tables = document.get("targets", {})
    if not isinstance(tables, dict):
        raise UsageError(f"{file}: targets takes one [targets.NAME] table for each cluster.")
    return general, {name: _from_table(tables[name], OF_TARGET, file, f"targets.{name}.") for name in tables}


def _from_table(
    table: Any, settings: tuple[Setting, ...], file: Path, prefix: str, section: str = ""
) -> Layer:
    if not isinstance(table, dict):
        heading = "" if section else ", headed [targets.NAME]"
        raise UsageError(f"{file}: {(prefix + section)[:-1]} takes a table{heading}.")
    known = {s.key.removeprefix(section).partition(".")[0]: s for s in settings if s.key.startswith(section)}
    layer: Layer = {}
    for name, raw in table.items():
        where = f"{prefix}{section}{name[:80]}"
        if (setting := known.get(name)) is None:
            choices = list(known) if prefix else ["version", *known, "targets"]
            raise UsageError(f"{file}: {where} is not a setting; {_hint(name, choices)}")
        if setting.key != section + name:
            layer |= _from_table(raw, settings, file, prefix, f"{name}.")
        elif raw != [] or get_origin(setting.plain_type) is not tuple:
            value = setting.read(Given(raw, f"{file}: {where}", Rank.FILE))
            layer[setting.key] = Given(value, f"{where} in {file}", Rank.FILE, file.parent)
    return layer


def _hint(key: str, known: list[str]) -> str:
    if key in ("version", *(setting.key for setting in _TOP_OF_FILE)):
        return "it belongs at the top of the file, above every [table]."
    if key in ("token", "api_token"):
        return "keep the token out of this file, with token_env or token_file under [targets.NAME.calls]."
    for setting in OF_TARGET:
        section, dot, name = setting.key.rpartition(".")
        if key in (name, setting.option) and name not in known:
            return f"put {name} under [targets.NAME{dot}{section}]."
    return nearest(key, known)


def nearest(word: str, known: list[str]) -> str:
    """A hint for a misspelt name, to end an error message with."""
    close = difflib.get_close_matches(word.lower().replace("-", "_"), known, 1)
    close = close or [choice for choice in known if choice.startswith(word)]
    return f"did you mean {close[0]}?" if close else f"the choices are {', '.join(known)}."
