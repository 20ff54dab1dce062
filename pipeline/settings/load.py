"""Settings: flags, then the environment, then pipeline.toml, then defaults."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from pipeline.errors import UsageError
from pipeline.paths import user_path
from pipeline.settings import layers, rules
from pipeline.settings.file import read_settings
from pipeline.settings.layers import Given, Layer, Rank
from pipeline.settings.target import DERIVED, LAB, Calls, Target, Timeouts

DEFAULT_FILE = Path("pipeline.toml")


@dataclass(frozen=True)
class Settings:
    src: str
    results: Path
    target: Target
    file: Path | None


def load_settings(options: Mapping[str, Any], environ: Mapping[str, str] = os.environ) -> Settings:
    """`options` are a command's flags by name; None, False and [] mean unset."""
    asked = layers.from_options(options, environ)
    file = DEFAULT_FILE if os.path.lexists(DEFAULT_FILE) else None
    if "settings" in asked:
        file = _located(asked["settings"])
    general, targets = layers.from_document(read_settings(file), file) if file else ({}, {})
    for name, layer in targets.items():
        rules.check_cluster(layer, name, lab=name == LAB)
    asked = general | asked
    src, results = asked.get("src"), asked.get("results")
    return Settings(
        src=_source(src) if src else "fission-src",
        results=_located(results) if results else Path("results"),
        target=_choose(asked, {LAB: {}} | targets, file),
        file=file,
    )


def bare_target(options: Mapping[str, Any], environ: Mapping[str, str] = os.environ) -> Target:
    """The cluster that flags and the environment name, with no file read: what `init` starts from."""
    asked = layers.from_options(options, environ)
    asked.pop("default_target", None)
    return _choose(asked, {LAB: {}}, None)


def _located(entry: Given) -> Path:
    return entry.folder / user_path(entry.value)


def _source(src: Given) -> str:
    """As git tells them apart, a URL has a colon before its first slash."""
    return str(src.value if re.match(r"[^/]+:", src.value) else _located(src))


def _choose(asked: Layer, targets: Mapping[str, Layer], file: Path | None) -> Target:
    chosen = asked.get("default_target")
    if chosen and chosen.value not in targets:
        missing = "" if file else f" (there is no {DEFAULT_FILE} here; `init` writes one)"
        hint = layers.nearest(chosen.value, list(targets))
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
    parts: dict[str, dict[str, Any]] = defaultdict(dict)
    for setting in layers.OF_TARGET:
        if entry := layer.get(setting.key):
            section, _, attribute = setting.key.rpartition(".")
            # Over SSH, the kubeconfig is a path on that host.
            local = setting.key != "kubeconfig" or "ssh" not in layer
            parts[section][attribute] = setting.read(entry, locate=local)
    parts[""]["fresh_namespace"] = any(key in layer for key in rules.FRESH)
    if (named := layer.get("namespace")) and named.rank > Rank.FILE:
        parts[""]["insists_on_default"] = named.value == Target.namespace
    return Target(
        name, lab, **parts[""], calls=Calls(**parts["calls"]), timeouts=Timeouts(**parts["timeouts"])
    )


def recorded(target: Target) -> dict[str, Any]:
    """The settings that differ from the defaults, fit to be sent to a colleague."""
    record = TypeAdapter(Target).dump_python(target, mode="json", exclude=set(DERIVED), exclude_defaults=True)
    return dict(record) | ({"namespace": target.namespace} if target.insists_on_default else {})
