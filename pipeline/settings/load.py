"""Settings: flags, then the environment, then pipeline.toml, then defaults."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pipeline.errors import UsageError
from pipeline.settings import layers, rules
from pipeline.settings.fields import FIELDS, GENERAL
from pipeline.settings.file import nearest, read_settings
from pipeline.settings.layers import Given, Layer, Rank
from pipeline.target import LAB, Calls, Target, Timeouts

DEFAULT_FILE = Path("pipeline.toml")


@dataclass(frozen=True)
class Settings:
    src: str
    results: Path
    target: Target
    file: Path | None


def load_settings(options: Mapping[str, Any], environ: Mapping[str, str] = os.environ) -> Settings:
    """`options` are a command's flags by name; None, False and [] mean unset."""
    asked = layers.from_environment(environ) | layers.from_flags(options)
    file = DEFAULT_FILE if DEFAULT_FILE.is_symlink() or DEFAULT_FILE.exists() else None
    if "settings" in asked:
        file = asked["settings"].located(asked["settings"].value)
    targets: dict[str, Layer] = {LAB: {}}
    if file:
        document = read_settings(file)
        asked = layers.from_table(document, GENERAL, file) | asked
        for name, table in document.get("targets", {}).items():
            targets[name] = layers.from_table(table, FIELDS, file, f"targets.{name}.")
            rules.check_cluster(targets[name], name, lab=name == LAB)
    src, results = asked.get("src"), asked.get("results")
    return Settings(
        src=_source(src) if src else "fission-src",
        results=results.located(results.value) if results else Path("results"),
        target=_choose(asked, targets, file),
        file=file,
    )


def bare_target(options: Mapping[str, Any], environ: Mapping[str, str] = os.environ) -> Target:
    """The cluster that flags and the environment name, with no file read: what `init` starts from."""
    asked = layers.from_environment(environ) | layers.from_flags(options)
    asked.pop("default_target", None)
    return _choose(asked, {LAB: {}}, None)


def _source(src: Given) -> str:
    return str(src.value if layers.is_git_url(src.value) else src.located(src.value))


def _choose(asked: Layer, targets: Mapping[str, Layer], file: Path | None) -> Target:
    chosen = asked.get("default_target")
    if chosen and chosen.value not in targets:
        missing = "" if file else f" (there is no {DEFAULT_FILE} here; `init` writes one)"
        hint = nearest(chosen.value, targets)
        raise UsageError(f"{chosen.origin} names {chosen.value}, which is no target{missing}; {hint}")
    places = [asked[key] for key in ("context", "ssh") if key in asked]
    place = max(places, key=lambda entry: entry.rank, default=None)
    if chosen and place and chosen.rank == place.rank:
        raise UsageError(f"{chosen.origin} and {place.origin} each choose a cluster; drop one.")
    if place and (not chosen or place.rank > chosen.rank):
        return _build(place.value, asked, lab=False)
    name = chosen.value if chosen else LAB
    # A variable left in the shell must not send a target that a flag names to another cluster.
    if chosen and chosen.rank == Rank.FLAG:
        stale = [key for key in ("context", "ssh", "kubeconfig") if key in asked]
        asked = {key: entry for key, entry in asked.items() if key not in stale or entry.rank == Rank.FLAG}
    return _build(name, targets[name] | asked, lab=name == LAB)


def _build(name: str, given: Layer, *, lab: bool) -> Target:
    layer = rules.reconciled(given)
    rules.check_cluster(layer, name, lab=lab)
    parts: dict[str, dict[str, Any]] = {"": {}, "calls": {}, "timeouts": {}}
    for key in (field.key for field in FIELDS if field.key in layer):
        section, _, attribute = key.rpartition(".")
        parts[section][attribute] = _with_paths(key, layer[key], remote="ssh" in layer)
    parts[""]["fresh_namespace"] = rules.wants_fresh_namespace(layer)
    return Target(
        name, lab, **parts[""], calls=Calls(**parts["calls"]), timeouts=Timeouts(**parts["timeouts"])
    )


def _with_paths(key: str, entry: Given, *, remote: bool) -> Any:
    """Paths become absolute, since tools run in other folders."""
    value = entry.value
    if key == "kubeconfig" and remote:
        return value
    if key in ("kubeconfig", "calls.token_file"):
        return entry.located(value).absolute()
    if key in ("runtime_code", "calls.ca_file"):
        return _existing(entry, value)
    if key == "values":
        return tuple(_existing(entry, path) for path in value)
    if key in ("prepare", "cleanup") and "/" in value[0]:
        return (str(entry.located(value[0]).absolute()), *value[1:])
    if key == "ssh_args":
        before = ("", *value)
        return tuple(
            str(entry.located(word).absolute()) if flag in ("-i", "-F") and word != "none" else word
            for flag, word in zip(before, value, strict=False)
        )
    return value


def _existing(entry: Given, path: Path) -> Path:
    found = entry.located(path)
    if not os.path.isfile(found):  # noqa: PTH113  Path.is_file raises for a name that is too long.
        raise UsageError(f"{entry.origin} names {found}, which is not a file; check its path.")
    return found.absolute()


def recorded(target: Target) -> dict[str, Any]:
    """The settings that differ from the defaults, fit to be sent to a colleague."""
    return {key: value for key, value in _changed(target, Target()).items() if key not in ("name", "lab")}


def _changed(ours: Any, defaults: Any) -> dict[str, Any]:
    pairs = ((field.name, getattr(ours, field.name)) for field in fields(ours))
    return {key: _public(key, value) for key, value in pairs if value != getattr(defaults, key)}


def _public(key: str, value: Any) -> Any:
    if isinstance(value, Calls | Timeouts):
        return _changed(value, type(value)())
    if key in ("body", "ssh_args"):
        return "(not recorded)"
    if key == "headers":
        return sorted(value)
    if key in ("prepare", "cleanup"):
        # Arguments may hold anything.
        return Path(value[0]).name
    if key in ("url", "docker_host"):
        parts = urlsplit(value)
        path = Path(parts.path).name if parts.scheme == "unix" else parts.path
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
    if isinstance(value, tuple):
        return [_public("", item) for item in value]
    if isinstance(value, Mapping):
        return dict(value)
    return value.name if isinstance(value, Path) else value
