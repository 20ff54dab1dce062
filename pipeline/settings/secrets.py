"""The secrets among what the user has given us. A file that cannot be read is for its own reader to refuse."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

import yaml

from pipeline.errors import UsageError
from pipeline.settings.file import read_text
from pipeline.settings.load import Settings, recorded
from pipeline.settings.target import Target
from pipeline.settings.token import assignments, read_token

_SECRET_KEY = re.compile(
    r"(?i)(pass(word|wd|phrase)?|secret|token|credentials?|authorization|dsn"
    r"|(api|access|private|secret|signing|license)[-_]?key(_?id)?)$"
)
_NAMES_A_SECRET = re.compile(r"(?i)(existing|pull|tls)\w*secret$")
_PUBLIC_HEADER = re.compile(r"(?i)accept.*|content-.*|cache-control|host|user-agent")
_LOGIN = re.compile(r"([a-zA-Z][\w+.-]{0,30})://([^/\s:]*)(?::([^/\s]*))?@")
_URL_VARIABLES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "GOPROXY")
# What only may be a secret is taken for none when it is shorter, as `json` and `true` are.
_LEAST_HEADER, _LEAST_VALUE = 8, 6


def secrets_in(settings: Settings, environ: Mapping[str, str] = os.environ) -> set[str]:
    target, calls = settings.target, settings.target.calls
    found = set[str]()
    # A pipe can be read only once, and the smoke needs it.
    if not calls.token_file or os.path.isfile(calls.token_file):  # noqa: PTH113
        with contextlib.suppress(UsageError):
            found.add(read_token(calls, environ) or "")
    files = [*target.values, *filter(None, [calls.token_file])]
    for folder in (Path(), Path(settings.src)):
        with contextlib.suppress(OSError, ValueError):
            files += [*folder.glob("*.tfvars"), *folder.glob("*.tfvars.json"), *folder.glob(".env")]
    pairs = [pair for file in files for pair in _pairs_in(file)]
    urls = [settings.src, calls.url, target.docker_host, *map(environ.get, _URL_VARIABLES)]
    for text in filter(None, (*urls, *(value for _, value in pairs))):
        for scheme, user, password in _LOGIN.findall(text):
            # A token can stand alone in the user's place.
            alone = user if scheme.startswith("http") and len(user) >= 2 * _LEAST_HEADER else ""
            secret = f"{user}:{password}@" if 0 < len(password) < _LEAST_VALUE else password or alone
            found |= {secret, unquote(secret)}
    likely = {
        value
        for key, value in pairs
        if len(value) >= _LEAST_VALUE and _SECRET_KEY.search(key) and not _NAMES_A_SECRET.search(key)
    }
    return (found | _unrecorded(likely, target) | header_secrets(target)) - {""}


def header_secrets(target: Target) -> set[str]:
    values = (value for name, value in target.calls.headers.items() if not _PUBLIC_HEADER.fullmatch(name))
    # The credential of `Bearer ...` also turns up without its scheme.
    parts = (part for value in values for part in (value, value.rpartition(" ")[2]))
    return _unrecorded({part for part in parts if len(part) >= _LEAST_HEADER}, target)


def _unrecorded(values: set[str], target: Target) -> set[str]:
    """A header may repeat the namespace or the target's name, and the commands that we print need those."""
    public = json.dumps([target.name, recorded(target) | {"calls": None}])
    return {value for value in values if value not in public}


def _pairs_in(file: Path) -> list[tuple[str, str]]:
    """Each text of a YAML, JSON, HCL or KEY=value file, after the key that it stands under."""
    pairs: list[tuple[str, str]] = []
    with contextlib.suppress(UsageError, yaml.YAMLError, RecursionError):
        text = read_text(file, "it") if os.path.isfile(file) else ""  # noqa: PTH113
        pairs += assignments(text)
        for document in yaml.compose_all(text, yaml.SafeLoader):
            pairs += _texts(document, "", set())
    return pairs


def _texts(node: yaml.Node, key: str, seen: set[tuple[int, str]]) -> Iterator[tuple[str, str]]:
    # Aliases can make a small file endless.
    if (id(node), key) in seen:
        return
    seen.add((id(node), key))
    if isinstance(node, yaml.ScalarNode):
        yield key, node.value
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _texts(item, key, seen)
    else:
        entries = {name.value: item for name, item in node.value if isinstance(name, yaml.ScalarNode)}
        # A container's variable is `{name: ..., value: ...}`.
        variable = entries["name"].value if isinstance(entries.get("name"), yaml.ScalarNode) else "value"
        for name, item in entries.items():
            yield from _texts(item, variable if name == "value" else name, seen)
