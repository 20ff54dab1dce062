"""The settings that the shards of one job must share."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from pipeline.bisect.question import script_text
from pipeline.checks.plan import SmokePlan
from pipeline.checks.scenario.format import Scenario
from pipeline.model import Result
from pipeline.settings.target import LAB, Target

# Every other setting must be the same, so a new one counts without being listed.
_MAY_DIFFER = frozenset(
    (
        # These name a machine's cluster.
        *("name", "lab", "kubeconfig", "context", "ssh", "ssh_args", "ssh_docker", "calls.ca_file"),
        # These name its registry and its Docker daemon.
        *("repository", "pull_repository", "release_repository", "runtime_pull_secret", "docker_host"),
        # These cannot change a verdict.
        *("timeouts.build", "timeouts.push", "keep", "keep_failed", "shard"),
    )
)
_CREDENTIAL_HEADER = re.compile(r"auth|cookie|key|secret|token", re.IGNORECASE)
# A setting may hold a password, so its digest is made slow to guess at: about 50 ms for each try.
_HASH_ROUNDS = 100_000


def setting_digests(target: Target, smoke: SmokePlan, salt: bytes) -> dict[str, str]:
    """By the setting's name. A result records only a file's name and no secret, which is too little to compare."""
    contents = {
        name: _content(name, value)
        for name, value in _not_default(target)
        if name not in _MAY_DIFFER and name != "disposable"
    }
    if smoke.specs:
        contents["specs"] = smoke.specs.digest
    if smoke.command:
        contents["check_command"] = _command(smoke.command)
    for entry in smoke.entries:
        if isinstance(entry.body, Scenario) and entry.name not in smoke.extras:
            contents[f"checks ({entry.name})"] = entry.body.fingerprint
    return {name: _digest(content, salt) for name, content in contents.items()}


def shared_settings(result: Result, digests: Mapping[str, str] | None) -> dict[str, Any]:
    """Without digests, as in a shard of an earlier release, a file is known only by its name."""
    settings = {}
    for name, value in result.settings.items():
        if isinstance(value, Mapping) and is_dataclass(getattr(Target, name, None)):
            settings.update({f"{name}.{key}": inner for key, inner in value.items()})
        else:
            settings[name] = value
    settings["disposable"] = result.target == LAB or bool(settings.get("disposable"))
    if "calls.url" in settings:
        settings["calls.url"] = _without_host(str(settings["calls.url"]))
    return {name: value for name, value in {**settings, **(digests or {})}.items() if name not in _MAY_DIFFER}


def _not_default(settings: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    defaults = type(settings)()
    for name in (field.name for field in fields(settings)):
        if is_dataclass(value := getattr(settings, name)):
            yield from _not_default(value, f"{name}.")
        elif value != getattr(defaults, name):
            yield prefix + name, value


def _content(name: str, value: Any) -> Any:
    """The value, less what belongs to one machine: a path, a host or a credential."""
    match name:
        case "prepare" | "cleanup":
            return _command(value)
        case "calls.url":
            return _without_host(value)
        case "calls.token_file":
            return True
        case "calls.headers":
            return {key.lower(): None if _CREDENTIAL_HEADER.search(key) else value[key] for key in value}
    return value


def _without_host(url: str) -> str:
    return re.sub(r"^\w+://[^/{?]*", "", url)


def _command(words: Sequence[str]) -> list[str]:
    """With the script's text in place of `./check.sh`, or of the file in `sh check.sh`."""
    program, *arguments = words
    first = [script_text(word) or word for word in arguments[:1]]
    return [script_text(program) or Path(program).name, *first, *arguments[1:]]


def _digest(content: Any, salt: bytes) -> str:
    text = json.dumps(content, sort_keys=True, default=lambda file: file.read_bytes().hex())
    return hashlib.pbkdf2_hmac("sha256", text.encode(), salt, _HASH_ROUNDS, 8).hex()
