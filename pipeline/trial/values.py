"""What each stage of a trial hands to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pipeline.errors import PipelineError
from pipeline.image.builder import Program
from pipeline.model import Stage
from pipeline.source.patches import Patch


@dataclass(frozen=True)
class Subject:
    """What goes into a trial. With no commit, it is whatever is deployed."""

    name: str
    commit: str | None
    patch: Patch | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Change:
    """From apply: the tree to build, and the files in which it differs from what is under the patch."""

    name: str
    commit: str
    patch: Patch | None
    tree: str
    files: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Build:
    """From build. `binary` is a SHA-256."""

    change: Change
    program: Program
    binary: str
    cached: bool


@dataclass(frozen=True)
class Artifacts:
    """From image: the bundle by digest, and the components that are to run it."""

    image: str
    components: frozenset[str] = frozenset({"router", "executor"})
    cached: bool = False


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
