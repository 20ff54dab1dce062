"""One checker per kind of value. Each returns what the target holds, or raises `Invalid`."""

import re
import shlex
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(?:\.{_LABEL})*"
_WORD = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_HTTP_TOKEN = r"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
_REGISTRY = r"(?:[A-Za-z0-9][-A-Za-z0-9.]*|\[[0-9A-Fa-f:]+\])(?::[0-9]{1,5})?"
_COMPONENT = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
_REPOSITORY = rf"(?:{_REGISTRY}/)?{_COMPONENT}(?:/{_COMPONENT})*"
_SHELL_ONLY = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>&1"}
_MOST_SECONDS = 86_400


class Invalid(Exception):
    """The message follows the setting's name. It quotes a value only where that cannot be a secret."""


def _matching(pattern: str, value: str, what: str, longest: int = 253) -> str:
    if len(value) > longest or not re.fullmatch(pattern, value, re.ASCII):
        raise Invalid(f"takes {what}, not {value[:80]!r}")
    return value


def text(value: str) -> str:
    if not value or not value.isprintable():
        raise Invalid("takes one line of text, which is not empty")
    return value


def namespace(value: str) -> str:
    return _matching(_LABEL, value, "a name of at most 63 lowercase letters, digits and dashes", 63)


def name(value: str) -> str:
    return _matching(_SUBDOMAIN, value, "a name of lowercase letters, digits, dashes and dots")


def names(items: Sequence[str | int]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name(str(item).strip()) for item in items))


def repository(value: str) -> str:
    what = "a lowercase repository with no scheme or tag, such as registry.example/me/fission-bundle"
    if "@" in value:
        raise Invalid(f"takes {what}, and no digest or password")
    return _matching(_REPOSITORY, value, what, 255)


def image(value: str) -> str:
    pattern = rf"{_REPOSITORY}(?::\w[-\w.]{{0,127}})?(?:@sha256:[0-9a-f]{{64}})?"
    if len(value) > 460 or not re.fullmatch(pattern, value, re.ASCII):
        raise Invalid("takes an image's name, such as registry.example/me/image:1.0")
    return value


def docker_host(value: str) -> str:
    if value.startswith("ssh://"):
        raise Invalid("cannot be an ssh:// address: give the target `ssh` and `ssh_docker = true`")
    if not re.fullmatch(r"(unix|tcp|https?)://\S+", value):
        raise Invalid("takes an address such as unix:///var/run/docker.sock or tcp://host:2376")
    return value


def ssh_destination(value: str) -> str:
    user, host = (
        r"(?:\w[-\w.@\\+]*@)?",
        r"(?:\w[-\w.]*|\[[0-9A-Fa-f:.]+\]|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)",
    )
    if not re.fullmatch(rf"{user}{host}|ssh://{user}{host}(?::[0-9]{{1,5}})?", value, re.ASCII):
        raise Invalid("takes host, user@host or ssh://user@host:port; options such as -i go in ssh_args")
    return value


def words(value: str | Sequence[str]) -> tuple[str, ...]:
    try:
        found = tuple(shlex.split(value) if isinstance(value, str) else value)
    except ValueError:
        raise Invalid("has a quote that is never closed, or ends in a backslash") from None
    if any("\0" in word for word in found):
        raise Invalid("holds a NUL character")
    return found


def command(value: str | Sequence[str]) -> tuple[str, ...]:
    found = words(value)
    if not found or not found[0]:
        raise Invalid("takes a command, and this one is empty")
    if isinstance(value, str):
        # Split again with the quotes kept, since a quoted operator is an ordinary argument.
        bare = _SHELL_ONLY.intersection(re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", "_", value).split())
        if bare:
            raise Invalid(f"runs without a shell, so {min(bare)} has no meaning: wrap it in sh -c '...'")
    return found


def _pairs(value: Mapping[str, str] | Sequence[str], between: str, form: str) -> dict[str, str]:
    if isinstance(value, Mapping):
        return {key.strip(): item.strip() for key, item in value.items()}
    if not all(between in item for item in value):
        raise Invalid(f"takes {form}")
    return {key.strip(): item.strip() for key, _, item in (pair.partition(between) for pair in value)}


def annotations(value: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    found = _pairs(value, "=", "KEY=VALUE")
    for key in found:
        _matching(rf"(?:{_SUBDOMAIN}/)?{_WORD}", key, "keys such as team or example.com/team", 317)
    return found


def labels(value: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    found = annotations(value)
    for item in found.values():
        _matching(
            rf"(?:{_WORD})?", item, "values of at most 63 letters, digits, dashes, underscores and dots"
        )
    return found


def headers(value: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    found = _pairs(value, ":", "'Name: value'")
    for key, item in found.items():
        if not re.fullmatch(_HTTP_TOKEN, key):
            raise Invalid("takes header names of letters, digits and dashes")
        if not (item.isascii() and item.isprintable()):
            raise Invalid(f"takes one line of ASCII as the value of {key}")
    return found


def url(value: str) -> str:
    form = "an address such as https://host/fn{route}"
    try:
        parts = urlsplit(value.replace("{route}", "/"))
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in value or not value.isprintable():
        raise Invalid(f"takes {form}")
    if value.count("{route}") != 1 or re.search("[{}]", value.replace("{route}", "")):
        raise Invalid(f"needs {{route}} once, where the trigger's path goes, and no other braces: {form}")
    return value


def method(value: str) -> str:
    return _matching("[A-Za-z]+", value, "an HTTP method such as GET or POST", 20).upper()


def variable(value: str) -> str:
    # Not quoted back: the usual slip is to pass $TOKEN for TOKEN.
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", value):
        raise Invalid("takes the name of an environment variable, with no $ before it")
    return value


def switch(value: bool | str) -> bool:
    spelled = str(value).lower()
    if spelled not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise Invalid(f"takes true or false, not {spelled[:80]!r}")
    return spelled in ("true", "yes", "on", "1")


def seconds(value: float | str) -> float:
    try:
        number = float(value)
    except (ValueError, OverflowError):
        number = 0
    if not 0 < number <= _MOST_SECONDS:
        raise Invalid(f"takes a number of seconds above 0 and up to {_MOST_SECONDS}, not {str(value)[:80]!r}")
    return number
