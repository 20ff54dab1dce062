"""A cluster to run trials on, and how to reach it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

LAB = "lab"


@dataclass(frozen=True)
class Timeouts:
    """In seconds."""

    build: float = 1800
    push: float = 600
    roll: float = 180
    pod: float = 90
    call: float = 40
    command: float = 900


@dataclass(frozen=True)
class Calls:
    """How to call the user's own functions. `url` is a front end's address, with `{route}` in it."""

    url: str | None = None
    method: str | None = None
    body: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    token_env: str | None = None
    token_file: Path | None = None
    token_key: str | None = None
    ca_file: Path | None = None
    insecure: bool = False


@dataclass(frozen=True)
class Target:
    name: str = LAB
    lab: bool = True

    kubeconfig: Path | None = None
    context: str | None = None
    ssh: str | None = None
    ssh_args: tuple[str, ...] = ()
    ssh_docker: bool = False

    fission_namespace: str = "fission"
    router: str = "router"
    executor: str = "executor"

    # Where the smoke runs. With `fresh_namespace`, a new one is made after each roll.
    namespace: str = "default"
    fresh_namespace: bool = False
    namespace_labels: Mapping[str, str] = field(default_factory=dict)
    namespace_annotations: Mapping[str, str] = field(default_factory=dict)
    prepare: tuple[str, ...] = ()
    cleanup: tuple[str, ...] = ()

    repository: str | None = None
    pull_repository: str | None = None
    release_repository: str | None = None
    base_image: str | None = None
    runtime_image: str | None = None
    runtime_code: Path | None = None
    runtime_pull_secret: str | None = None
    docker_host: str | None = None
    values: tuple[Path, ...] = ()

    functions: tuple[str, ...] = ()
    calls: Calls = Calls()
    timeouts: Timeouts = Timeouts()

    @property
    def makes_up_namespace(self) -> bool:
        """Whether each smoke's namespace gets a new name."""
        return self.fresh_namespace or (bool(self.prepare) and self.namespace == Target.namespace)
