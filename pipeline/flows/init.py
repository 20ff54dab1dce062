"""The text of a first pipeline.toml. What was found is set; what is the user's choice is a comment."""

import contextlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from pipeline.cluster.survey import Survey
from pipeline.errors import UsageError
from pipeline.paths import user_path
from pipeline.settings import values
from pipeline.settings.file import VERSION
from pipeline.settings.load import DEFAULT_FILE
from pipeline.settings.target import LAB, Target
from pipeline.text import count

_MOST_NAMESPACES = 10
_EXAMPLE = "registry.example/me/fission-bundle"

_OWN_FUNCTIONS = """\
# Smoke your own functions of that namespace in place of ours, through your front end.
# functions = ["88"]
# calls.url = "https://host/fn{route}"
# calls.token_file = "terraform.tfvars"
# calls.ca_file = "front-end.crt"

# Seconds that router and executor may take to roll.
# timeouts.roll = 180"""


@dataclass(frozen=True)
class NewSettings:
    target: str
    file: Path
    text: str


def checked(target: Target, name: str | None, file: str | Path | None, *, dry: bool) -> tuple[str, Path]:
    """The new target's name, and the file to write."""
    name, file = (name or "").strip(), user_path(file or DEFAULT_FILE)
    if target.lab:
        raise UsageError("Name the cluster with --context or --ssh. The lab needs no settings.")
    if name == LAB or not name.isprintable():
        raise UsageError(f"--target names the new target, and {name!r} cannot be used. Choose another.")
    if os.path.lexists(file) and not dry:
        raise UsageError(f"{file} exists, and is never overwritten. --dry prints the new one, to copy from.")
    return name or target_name(target), file


def create(file: Path, text: str) -> None:
    try:
        file.touch(exist_ok=False)
    except OSError as error:
        raise UsageError(f"Cannot write {file}: {error.strerror}. Name another with --settings.") from None
    try:
        file.write_text(text, encoding="utf-8")
    except OSError:
        file.unlink()
        raise


def target_name(target: Target) -> str:
    """Short enough to type, though a cloud's context can be a whole resource name."""
    last = re.split("[/@]", target.name.rstrip("/"))[-1]
    name = re.sub(r"[^A-Za-z0-9_]+", "-", last).strip("-")
    return name if name not in ("", LAB) else "cluster"


def settings_text(name: str, target: Target, found: Survey) -> str:
    key = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _toml(name)
    sections = [
        [
            "# Settings of fission-pipeline. Flags outrank them, and paths start at this file.",
            f"version = {VERSION}",
        ],
        ["# Your Fission checkout, or a git URL.", '# src = "fission-src"'],
        ["# Without this, a command with no --target runs in the lab.", f"# default_target = {_toml(name)}"],
        [f"[targets.{key}]", *_access(target), *_fission(target, found)],
        _images(target, found),
        _namespaces(found),
        [_OWN_FUNCTIONS],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")


def _set(**settings: object) -> list[str]:
    return [f"{key} = {_toml(value)}" for key, value in settings.items() if value]


def _access(target: Target) -> list[str]:
    lines = _set(ssh=target.ssh, ssh_args=target.ssh_args)
    if target.ssh:
        lines.append("# The kubeconfig and the context are those of that host.")
    return lines + _set(kubeconfig=target.kubeconfig, context=target.context)


def _fission(target: Target, found: Survey) -> list[str]:
    if not (found.router and found.executor):
        return [
            "# No router and executor were found. `install` adds Fission to a development cluster.",
            *_set(fission_namespace=target.fission_namespace),
        ]
    return _set(
        fission_namespace=found.executor.namespace, router=found.router.name, executor=found.executor.name
    )


def _repository(name: str | None, suffix: str = "") -> str | None:
    """None unless the name is valid as a setting. It comes from the cluster, so it may be anything."""
    with contextlib.suppress(values.InvalidSetting):
        return name and values.repository(name + suffix)
    return None


def _images(target: Target, found: Survey) -> list[str]:
    image = found.executor.version.image if found.executor else ""
    deployed = _repository(re.sub(r"(:[\w.-]+)?(@.*)?$", "", image))
    local, for_nodes = (
        _repository(host, "/fission-bundle") for host in (found.registry, found.registry_for_nodes)
    )
    on_host = bool(target.ssh and local and not (target.repository or target.docker_host))
    lines = ["# Candidates are pushed here, and the nodes must be able to pull them."]
    if target.repository:
        lines += _set(repository=target.repository)
    elif local:
        lines.append("# This is the local registry that the cluster advertises.")
        lines += _set(repository=local, pull_repository=for_nodes != local and for_nodes)
    else:
        lines.append(f'# repository = "{deployed or _EXAMPLE}-candidates"')
    if deployed:
        lines += ["# Where --tag puts a release. The deployed image is from here."]
        lines += [f"# release_repository = {_toml(deployed)}"]
    if target.ssh and not target.docker_host:
        lines += [
            "# Build and push with the SSH host's Docker.",
            f"{'' if on_host else '# '}ssh_docker = true",
        ]
    return lines + _set(base_image=target.base_image, docker_host=target.docker_host)


def _namespaces(found: Survey) -> list[str]:
    listed = list(found.namespaces.items())[:_MOST_NAMESPACES]
    first = "default" if "default" in found.namespaces or not listed else listed[0][0]
    lines = ["# Where the smoke runs. A fault may show in some namespaces alone, so choose one that has it."]
    lines += [f"#   {_toml(name)}: {count(functions, 'function')} seen" for name, functions in listed]
    if len(found.namespaces) > len(listed):
        lines.append(f"#   and {len(found.namespaces) - len(listed)} more")
    return lines + _set(namespace=first)
