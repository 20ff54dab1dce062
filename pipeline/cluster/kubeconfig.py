"""One context of a kubeconfig, standing alone."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml

from pipeline.errors import UsageError
from pipeline.evidence import Json
from pipeline.text import decode

_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


def read_kubeconfig(file: Path | None, context: str | None) -> Json:
    """With no file, what kubectl would read. With no context, that of a file which the user named."""
    listed = [Path(name) for name in os.environ.get("KUBECONFIG", "").split(os.pathsep) if name]
    files = [file] if file else [path for path in listed or [Path.home() / ".kube/config"] if path.exists()]
    if not files:
        raise UsageError("There is no kubeconfig in $KUBECONFIG or ~/.kube/config. Pass --kubeconfig.")
    configs = [_read(path) for path in files]
    if not context and not (file and (context := configs[0].get("current-context"))):
        raise UsageError("No kube context is named, and the ambient one is never used. Pass --context.")
    return only_context(configs, str(context))


def only_context(configs: list[Json], context: str) -> Json:
    def entries(section: str) -> list[Json]:
        return [entry for config in configs for entry in config.get(section) or ()]

    def first(section: str, name: str | None) -> list[Json]:
        return [entry for entry in entries(section) if entry.get("name") == name][:1]

    if not (chosen := first("contexts", context)):
        known = ", ".join(sorted(str(entry.get("name")) for entry in entries("contexts"))) or "none"
        raise UsageError(f"The kubeconfig has no context {context!r}. It has: {known}.")
    names = chosen[0].get("context") or {}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": context,
        "contexts": chosen,
        "clusters": first("clusters", names.get("cluster")),
        "users": first("users", names.get("user")),
    }


@contextlib.contextmanager
def secret_folder() -> Iterator[Path]:
    """Only this user can read it, and it goes even when we are killed: that too ends the watchdog's input."""
    with (
        tempfile.TemporaryDirectory(prefix="fission-pipeline-") as folder,
        subprocess.Popen(
            ["sh", "-c", 'read -r _; rm -rf "$1"', "sh", folder],
            stdin=subprocess.PIPE,
            start_new_session=True,
        ),
    ):
        yield Path(folder)


@contextlib.contextmanager
def as_file(kubeconfig: Json) -> Iterator[Path]:
    """For a child process, in a folder that only this user can read."""
    with secret_folder() as folder:
        path = folder / "kubeconfig"
        path.touch(0o600)
        path.write_text(json.dumps(kubeconfig, default=str))
        yield path


def _read(path: Path) -> Json:
    try:
        config: Json = yaml.safe_load(decode(path.read_bytes())) or {}
        for section, key in (("clusters", "cluster"), ("users", "user")):
            for entry in config.get(section) or ():
                _anchor(entry.get(key) or {}, path.absolute().parent)
    except OSError as error:
        raise UsageError(f"Cannot read the kubeconfig {path}: {error.strerror}.") from error
    except (yaml.YAMLError, AttributeError, TypeError):
        # The parser's own message quotes the line, which may hold a credential.
        raise UsageError(f"{path} is not a kubeconfig.") from None
    return config


def _anchor(entry: Json, folder: Path) -> None:
    """A kubeconfig's paths are relative to its own folder."""
    for key in _FILE_KEYS:
        if entry.get(key):
            entry[key] = str(folder / entry[key])
    if "/" in (entry.get("exec") or {}).get("command", ""):
        entry["exec"]["command"] = str(folder / entry["exec"]["command"])
