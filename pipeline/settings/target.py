"""A cluster to run trials on, and how to reach it.

Every field but those in DERIVED is a setting, which can come from pipeline.toml, the environment or a command's
options. A string in its annotation names its flag, where that is not the field's own name.
"""

from dataclasses import dataclass, field, fields, replace
from typing import Annotated

from pipeline.settings import values as takes

LAB = "lab"
DERIVED = frozenset({"name", "lab", "insists_on_default"})


@dataclass(frozen=True)
class Timeouts:
    build: Annotated[takes.Timeout, "build_timeout"] = 1800
    push: Annotated[takes.Timeout, "push_timeout"] = 600
    roll: Annotated[takes.Timeout, "roll_timeout"] = 180
    pod: Annotated[takes.Timeout, "pod_timeout"] = 90
    call: Annotated[takes.Timeout, "call_timeout"] = 40
    command: Annotated[takes.Timeout, "command_timeout"] = 900

    def stretched(self, times: int) -> "Timeouts":
        """Multiplies the default timeouts. Those that the user has set stay as they are."""
        usual = (one.name for one in fields(self) if getattr(self, one.name) == one.default)
        return replace(self, **{name: getattr(self, name) * times for name in usual})


@dataclass(frozen=True)
class Calls:
    """How to call the user's own functions. `url` is a front end's address, with `{route}` in it."""

    url: takes.Url | None = None
    method: takes.Method | None = None
    body: takes.Secret | None = None
    headers: Annotated[takes.CallHeaders, "header"] = field(default_factory=dict, repr=False)
    token_env: takes.Variable | None = None
    token_file: takes.AnyPath | None = None
    token_key: takes.OneLine | None = None
    ca_file: takes.File | None = None
    insecure: bool = False
    expect_status: takes.HttpStatus | None = None
    expect_body: takes.Secret | None = None


@dataclass(frozen=True)
class Target:
    name: str = LAB
    lab: bool = True

    kubeconfig: takes.AnyPath | None = None
    context: takes.OneLine | None = None
    ssh: takes.SshDestination | None = None
    ssh_args: takes.SshArguments = ()
    ssh_docker: bool = False

    disposable: bool = False
    roll: takes.Roll = "default"
    fission_namespace: takes.Namespace = "fission"
    router: takes.ObjectName = "router"
    executor: takes.ObjectName = "executor"

    # Where the smoke runs. With `fresh_namespace`, a new one is made after each roll.
    namespace: takes.Namespace = "default"
    insists_on_default: bool = False
    """Whether a flag or a variable names `default`. A file's does not count, as `init` writes that by itself."""
    fresh_namespace: bool = False
    namespace_labels: Annotated[takes.Labels, "namespace_label"] = field(default_factory=dict)
    namespace_annotations: Annotated[takes.Annotations, "namespace_annotation"] = field(default_factory=dict)
    prepare: takes.CommandLine = ()
    cleanup: takes.CommandLine = ()

    repository: takes.Repository | None = None
    pull_repository: takes.Repository | None = None
    release_repository: takes.Repository | None = None
    base_image: takes.Image | None = None
    runtime_image: takes.Image | None = None
    runtime_code: takes.File | None = None
    runtime_pull_secret: takes.ObjectName | None = None
    environment_spec: takes.File | None = None
    docker_host: takes.DockerHost | None = None
    values: tuple[takes.File, ...] = ()
    debug: bool = False

    specs: takes.FileOrFolder | None = None
    upstream_tests: takes.RegularExpression | None = None
    functions: Annotated[takes.ObjectNames, "function"] = ()
    calls: Calls = Calls()
    timeouts: Timeouts = Timeouts()

    @property
    def is_disposable(self) -> bool:
        """Whether it serves nobody, so that we may replace its Fission. `lab` means only that we start it."""
        return self.lab or self.disposable

    @property
    def rolls_whole(self) -> bool:
        """Whether the fetcher, and workloads other than router and executor, may be rolled."""
        return self.is_disposable or self.roll == "all"

    @property
    def needs_consent(self) -> bool:
        return not self.lab

    @property
    def makes_up_namespace(self) -> bool:
        """Whether each smoke's namespace gets a new name."""
        return self.fresh_namespace or (bool(self.prepare) and not self._names_namespace)

    @property
    def follows_chart_namespace(self) -> bool:
        """Whether the smoke leaves `default` where that is not served. Consent to a live run names one namespace."""
        return self.is_disposable and not (self._names_namespace or self.makes_up_namespace)

    @property
    def _names_namespace(self) -> bool:
        return self.namespace != Target.namespace or self.insists_on_default
