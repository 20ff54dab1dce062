"""Every setting of a target, once: its key in the file, its flag, its type and its checker."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.errors import UsageError
from pipeline.settings import values

# Each description completes "... takes".
TEXT = {"type": "string", "description": "text in quotes"}
SWITCH = {"type": "boolean", "description": "true or false, without quotes"}
NUMBER = {"type": "number", "description": "a number of seconds, without quotes"}
LIST = {"type": "array", "items": TEXT, "description": 'a list such as ["a", "b"]'}
NAMES = {**LIST, "items": {**TEXT, "type": ["string", "integer"]}}
WORDS = {**LIST, "type": ["array", "string"], "description": "a list of words, or one string"}
_ENTRY = {**TEXT, "description": "text in quotes (and a key with a dot needs quotes too)"}
TABLE = {"type": "object", "additionalProperties": _ENTRY, "description": 'a table such as {key = "value"}'}


@dataclass(frozen=True)
class Field:
    key: str
    shape: Mapping[str, Any]
    check: Callable[[Any], Any]
    flag: str = ""

    @property
    def option(self) -> str:
        """Its name among a command's options, and in capitals in the environment."""
        return self.flag or self.key.rpartition(".")[2]

    def parse(self, raw: Any, origin: str) -> Any:
        try:
            return self.check(raw.strip() if isinstance(raw, str) and self.key != "calls.body" else raw)
        except values.Invalid as problem:
            raise UsageError(f"{origin} {problem}.") from None


def _path(value: str) -> Path:
    return Path(values.text(value.strip()))


FIELDS = (
    Field("kubeconfig", TEXT, _path),
    Field("context", TEXT, values.text),
    Field("ssh", TEXT, values.ssh_destination),
    Field("ssh_args", WORDS, values.words),
    Field("ssh_docker", SWITCH, values.switch),
    Field("fission_namespace", TEXT, values.namespace),
    Field("router", TEXT, values.name),
    Field("executor", TEXT, values.name),
    Field("namespace", TEXT, values.namespace),
    Field("fresh_namespace", SWITCH, values.switch),
    Field("namespace_labels", TABLE, values.labels, "namespace_label"),
    Field("namespace_annotations", TABLE, values.annotations, "namespace_annotation"),
    Field("prepare", WORDS, values.command),
    Field("cleanup", WORDS, values.command),
    Field("repository", TEXT, values.repository),
    Field("pull_repository", TEXT, values.repository),
    Field("release_repository", TEXT, values.repository),
    Field("base_image", TEXT, values.image),
    Field("runtime_image", TEXT, values.image),
    Field("runtime_code", TEXT, _path),
    Field("runtime_pull_secret", TEXT, values.name),
    Field("docker_host", TEXT, values.docker_host),
    Field("values", LIST, lambda items: tuple(map(_path, items))),
    Field("functions", NAMES, values.names, "function"),
    Field("calls.url", TEXT, values.url),
    Field("calls.method", TEXT, values.method),
    Field("calls.body", TEXT, str),
    Field("calls.headers", TABLE, values.headers, "header"),
    Field("calls.token_env", TEXT, values.variable),
    Field("calls.token_file", TEXT, _path),
    Field("calls.token_key", TEXT, values.text),
    Field("calls.ca_file", TEXT, _path),
    Field("calls.insecure", SWITCH, values.switch),
    *(
        Field(f"timeouts.{name}", NUMBER, values.seconds, f"{name}_timeout")
        for name in ("build", "push", "roll", "pod", "call", "command")
    ),
)

# What the file holds outside its targets, and the flag that names the file.
GENERAL = (
    Field("src", TEXT, values.text),
    Field("results", TEXT, _path),
    Field("default_target", TEXT, values.text, "target"),
)
SETTINGS_FILE = Field("settings", TEXT, _path)
