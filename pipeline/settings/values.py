"""The types that settings have. Each says how pydantic checks a value, and what a result may record of it."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, ValidationInfo

from pipeline.paths import user_path

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(?:\.{_LABEL})*"
_WORD = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_HTTP_TOKEN = r"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
_REGISTRY = r"(?:[A-Za-z0-9][-A-Za-z0-9.]*|\[[0-9A-Fa-f:]+\])(?::[0-9]{1,5})?"
_COMPONENT = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
_REPOSITORY = rf"(?:{_REGISTRY}/)?{_COMPONENT}(?:/{_COMPONENT})*"
_IMAGE = rf"{_REPOSITORY}(?::\w[-\w.]{{0,127}})?(?:@sha256:[0-9a-f]{{64}})?"
_LOGIN = r"(?:\w[-\w.@\\+]*@)?(?:\w[-\w.]*|\[[0-9A-Fa-f:.]+\]|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)"
_SSH = rf"{_LOGIN}|ssh://{_LOGIN}(?::[0-9]{{1,5}})?"
_SHELL_ONLY = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>&1"}
MOST_SECONDS = 86_400


class InvalidSetting(ValueError):
    """The message follows the setting's name. It quotes a value only where that cannot be a secret."""


def _matching(pattern: str, what: str, longest: int = 253, *, quote: bool = True) -> AfterValidator:
    def check(value: str) -> str:
        if len(value := value.strip()) > longest or not re.fullmatch(pattern, value, re.ASCII):
            raise InvalidSetting(f"takes {what}, not {value[:80]!r}" if quote else f"takes {what}")
        return value

    return AfterValidator(check)


def _status(value: Any) -> Any:
    if not re.fullmatch(r"[2-5][0-9][0-9]", str(value)):
        raise InvalidSetting("takes an HTTP status from 200 to 599")
    return value


def _one_line(value: Any) -> Any:
    if isinstance(value, str) and not ((value := value.strip()) and value.isprintable()):
        raise InvalidSetting("takes one line of text, which is not empty and has no invisible characters")
    return value


def repository(value: str) -> str:
    what = "a lowercase repository with no scheme or tag, such as registry.example/me/fission-bundle"
    if "@" in value:
        raise InvalidSetting(f"takes {what}, and no digest or password")
    if len(value) > 255 or not re.fullmatch(_REPOSITORY, value):
        raise InvalidSetting(f"takes {what}, not {value[:80]!r}")
    return value


def is_image(name: str) -> bool:
    return len(name) <= 460 and bool(re.fullmatch(_IMAGE, name, re.ASCII))


def _pattern(value: str) -> str:
    try:
        re.compile(value)
    except re.error as error:
        raise InvalidSetting(f"takes a regular expression, and this one has a mistake: {error.msg}") from None
    return value


def _docker_host(value: str) -> str:
    if value.startswith("ssh://"):
        raise InvalidSetting("cannot be an ssh:// address: give the target `ssh` and `ssh_docker = true`")
    if not re.fullmatch(r"(unix|tcp|https?)://\S+", value):
        raise InvalidSetting("takes an address such as unix:///var/run/docker.sock or tcp://host:2376")
    return value


def _url(value: str) -> str:
    form = "an address such as https://host/fn{route}"
    try:
        parts = urlsplit(value.replace("{route}", "/"))
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in value or not value.isprintable():
        raise InvalidSetting(f"takes {form}")
    if value.count("{route}") != 1 or re.search("[{}]", value.replace("{route}", "")):
        raise InvalidSetting(
            f"needs {{route}} once, where the trigger's path goes, and no other braces: {form}"
        )
    return value


def _split(value: Any) -> Any:
    try:
        return shlex.split(value) if isinstance(value, str) else value
    except ValueError:
        raise InvalidSetting("has a quote that is never closed, or ends in a backslash") from None


def _argument(word: str) -> str:
    if "\0" in word:
        raise InvalidSetting("holds a NUL character")
    return word


def _program_first(command: tuple[str, ...]) -> tuple[str, ...]:
    if not command or not command[0]:
        raise InvalidSetting("takes a command, and this one is empty")
    return command


def _without_shell(value: Any) -> Any:
    if isinstance(value, str):
        # Split again with the quotes kept, since a quoted operator is an ordinary argument.
        bare = _SHELL_ONLY.intersection(re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", "_", value).split())
        if bare:
            raise InvalidSetting(
                f"runs without a shell, so {min(bare)} has no meaning: wrap it in sh -c '...'"
            )
    return value


def _pairs(between: str, form: str) -> BeforeValidator:
    """Outside the file, a table is written as a list of pairs."""

    def split(value: Any, info: ValidationInfo[Any]) -> Any:
        if not isinstance(value, list | tuple) or info.context["in_file"]:
            return value
        if not all(between in str(pair) for pair in value):
            raise InvalidSetting(f"takes {form}")
        return dict(str(pair).split(between, 1) for pair in value)

    return BeforeValidator(split)


def _header_values(headers: Mapping[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not (value.strip().isascii() and value.strip().isprintable()):
            raise InvalidSetting(f"takes one line of ASCII as the value of {name}")
    return {name: value.strip() for name, value in headers.items()}


def _locating(step: Callable[[Any, Path], Any]) -> AfterValidator:
    """A step that makes paths absolute, since tools run in other folders. Only the chosen target takes it."""
    return AfterValidator(
        lambda value, info: step(value, folder) if (folder := info.context["folder"]) else value
    )


def _absolute(path: str | Path, folder: Path) -> Path:
    return (folder / user_path(path)).absolute()


def _existing(path: Path, folder: Path) -> Path:
    found = folder / user_path(path)
    if not os.path.isfile(found):  # noqa: PTH113  Path.is_file raises for a name that is too long.
        raise InvalidSetting(f"names {found}, which is not a file; check its path")
    return found.absolute()


def _present(path: Path, folder: Path) -> Path:
    if not os.path.exists(found := folder / user_path(path)):  # noqa: PTH110
        raise InvalidSetting(f"names {found}, which is not there; check its path")
    return found.absolute()


def _locate_program(command: tuple[str, ...], folder: Path) -> tuple[str, ...]:
    return (str(_absolute(command[0], folder)), *command[1:]) if "/" in command[0] else command


def _locate_ssh_files(arguments: tuple[str, ...], folder: Path) -> tuple[str, ...]:
    return tuple(
        str(_absolute(word, folder)) if flag in ("-i", "-F") and word != "none" else word
        for flag, word in zip(("", *arguments), arguments, strict=False)
    )


def _public_address(address: str) -> str:
    parts = urlsplit(address)
    path = Path(parts.path).name if parts.scheme == "unix" else parts.path
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"


_NOT_RECORDED = PlainSerializer(lambda secret: "(not recorded)")

OneLine = Annotated[str, AfterValidator(_one_line)]
Secret = Annotated[str, _NOT_RECORDED]
Timeout = Annotated[float, Field(gt=0, le=MOST_SECONDS)]

Namespace = Annotated[str, _matching(_LABEL, "a name of at most 63 lowercase letters, digits and dashes", 63)]
HttpStatus = Annotated[int, BeforeValidator(_status)]
Roll = Annotated[str, _matching("default|all", "default or all")]
ObjectName = Annotated[str, _matching(_SUBDOMAIN, "a name of lowercase letters, digits, dashes and dots")]
ObjectNames = Annotated[
    tuple[Annotated[ObjectName, BeforeValidator(lambda name: str(name) if type(name) is int else name)], ...],
    AfterValidator(lambda names: tuple(dict.fromkeys(names))),
]
_Key = Annotated[str, _matching(rf"(?:{_SUBDOMAIN}/)?{_WORD}", "keys such as team or example.com/team", 317)]
_Label = Annotated[
    str, _matching(f"(?:{_WORD})?", "values of at most 63 letters, digits, dashes, underscores and dots")
]
Labels = Annotated[Mapping[_Key, _Label], _pairs("=", "KEY=VALUE")]
Annotations = Annotated[Mapping[_Key, Annotated[str, AfterValidator(str.strip)]], _pairs("=", "KEY=VALUE")]

Repository = Annotated[str, AfterValidator(repository)]
Image = Annotated[
    str, _matching(_IMAGE, "an image's name, such as registry.example/me/image:1.0", 460, quote=False)
]
DockerHost = Annotated[str, AfterValidator(_docker_host), PlainSerializer(_public_address)]

Url = Annotated[str, AfterValidator(_url), PlainSerializer(_public_address)]
Method = Annotated[
    str, _matching("[A-Za-z]+", "an HTTP method such as GET or POST", 20), AfterValidator(str.upper)
]
_Header = Annotated[str, _matching(_HTTP_TOKEN, "header names of letters, digits and dashes", quote=False)]
CallHeaders = Annotated[
    Mapping[_Header, str],
    _pairs(":", "'Name: value'"),
    AfterValidator(_header_values),
    PlainSerializer(lambda headers: sorted(headers.keys())),
]
# Not quoted back: the usual slip is to pass $TOKEN for TOKEN.
Variable = Annotated[
    str, _matching(r"[A-Za-z_]\w*", "the name of an environment variable, with no $ before it", quote=False)
]

_Path = Annotated[Path, BeforeValidator(_one_line), PlainSerializer(lambda path: path.name)]
AnyPath = Annotated[_Path, _locating(_absolute)]
File = Annotated[_Path, _locating(_existing)]
FileOrFolder = Annotated[_Path, _locating(_present)]
RegularExpression = Annotated[OneLine, AfterValidator(_pattern)]

Words = Annotated[tuple[Annotated[str, AfterValidator(_argument)], ...], BeforeValidator(_split)]
CommandLine = Annotated[
    Words,
    BeforeValidator(_without_shell),
    AfterValidator(_program_first),
    _locating(_locate_program),
    # Its arguments may hold anything.
    PlainSerializer(lambda command: Path(command[0]).name),
]
SshArguments = Annotated[Words, _locating(_locate_ssh_files), _NOT_RECORDED]
_SSH_FORMS = "host, user@host or ssh://user@host:port; options such as -i go in ssh_args"
SshDestination = Annotated[str, _matching(_SSH, _SSH_FORMS, 1000, quote=False)]
