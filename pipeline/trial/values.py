"""What each stage of a trial hands to the next."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.cluster.workloads import Version
from pipeline.errors import PipelineError
from pipeline.image.builder import Program
from pipeline.model import Lines, Stage
from pipeline.patch.patches import Patch
from pipeline.settings.target import Target
from pipeline.source.components import BUILDER, BUNDLE, CHART, CRDS, FETCHER, Footprint, Layout
from pipeline.source.lines import Edit
from pipeline.trial.charts import ChartChange
from pipeline.trial.dockerfiles import DockerfileChange
from pipeline.verdict.reach import Demands

CONTROL = "control"


@dataclass(frozen=True)
class Scope:
    """How much of a candidate a run deploys and measures. By default, the bundle alone."""

    fetcher: bool = False
    install: bool = False
    """The chart, the CRDs and the builder too."""
    every_workload: bool = False
    """Also those that the change does not reach."""
    lines: bool = False
    tests: Callable[[Footprint], bool] = lambda _: False
    """Whether a check will read this change's source, so that it is tested even if nothing runs it."""
    runs_cli: Callable[[Footprint], bool] = lambda _: False
    """Whether a check will run this change's CLI, so that it is built."""
    demands: Demands = field(default_factory=Demands)

    @property
    def beside_bundle(self) -> tuple[str, ...]:
        """The other components that are deployed."""
        return (FETCHER, BUILDER, CHART, CRDS) if self.install else (FETCHER,) if self.fetcher else ()

    @classmethod
    def of(cls, target: Target, *, release: bool = False) -> "Scope":
        # A release gives its image to every workload, so where we may, every one is tried with it.
        every_workload = target.roll == "all" or (release and target.is_disposable)
        return cls(target.rolls_whole, target.is_disposable, every_workload)


@dataclass(frozen=True)
class Subject:
    """What goes into a trial. With no commit, it is whatever is deployed."""

    name: str
    commit: str | None
    patch: Patch | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outlook:
    """What is known of a candidate's files before any build."""

    chart: ChartChange = field(default_factory=ChartChange)
    running: frozenset[str] = frozenset()
    """The parts that the target can run with its usual values."""
    inert: frozenset[str] = frozenset()
    """The files that need no trying: only their comments changed, or they are gone."""
    dockerfiles: DockerfileChange = field(default_factory=DockerfileChange)


@dataclass(frozen=True)
class Change:
    """From apply: the tree to build, and the files in which it differs from what is under the patch."""

    name: str
    commit: str
    patch: Patch | None
    tree: str
    files: tuple[str, ...]
    warnings: tuple[str, ...]
    folder: Callable[[], AbstractContextManager[Path]]
    layout: Layout
    footprint: Footprint | None = None
    """None for a bare commit."""
    outlook: Outlook = field(default_factory=Outlook)


@dataclass(frozen=True)
class Build:
    """From build: each program to deploy, by name. `binary` is the bundle's SHA-256."""

    change: Change
    programs: Mapping[str, Program]
    changed: frozenset[str]
    """The programs that differ from the control's."""
    edits: tuple[Edit, ...] | None
    """The lines to count, if any are counted."""
    binary: str
    cached: bool
    not_compiled: tuple[str, ...] = ()
    """The changed Go files that no built program compiles. Tests and deleted files are not among them."""
    nested_packages: Mapping[str, str] = field(default_factory=dict)
    """The folder of each compiled package of another module in the tree, by import path."""


@dataclass(frozen=True)
class Artifacts:
    """From image: each program's image, by digest."""

    images: Mapping[str, str]
    cached: bool = False

    @property
    def image(self) -> str:
        return self.images[BUNDLE]


@dataclass(frozen=True)
class Placement:
    """From the first half of roll: what each workload is to run, and how much of the change that covers."""

    versions: Mapping[str, Version]
    restart: frozenset[str]
    deployed: tuple[str, ...] = ()
    not_deployed: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    own_chart: bool = False
    """The candidate's chart or CRDs are installed, which starts every workload."""
    workloads: frozenset[str] = frozenset()
    """With its own chart, the names of the workloads that it has."""
    control_workloads: frozenset[str] = frozenset()
    """With its own chart, those of the control's."""


@dataclass(frozen=True)
class Timeline:
    """The last stage reached, the time in each, and the error that ended the trial, if one did."""

    stage: Stage = "apply"
    seconds: Mapping[str, float] = field(default_factory=dict)
    error: PipelineError | None = None


@dataclass(frozen=True)
class Prepared:
    """The half of a trial that needs no cluster. A stage that was not reached has left None."""

    subject: Subject
    timeline: Timeline = Timeline()
    change: Change | None = None
    build: Build | None = None
    artifacts: Artifacts | None = None


@dataclass
class Footage:
    """From roll and smoke: what is known of a side beside its checks' runs. It fills up as they run."""

    placement: Placement | None = None
    image: str | None = None
    """What the executor ran."""
    logs: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    lines: Lines | None = None
