"""A trial while it is under way."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from pipeline.errors import PipelineError, RigError, Untestable
from pipeline.model import Cause, Check, PatchRecord, Stage, Trial, Verdict
from pipeline.report.store import Run
from pipeline.source.patches import Patch


@dataclass(frozen=True)
class Subject:
    """What goes into a trial. With no commit, it is whatever is deployed."""

    name: str
    commit: str | None
    patch: Patch | None = None


@dataclass
class Draft:
    subject: Subject
    stage: Stage = "apply"
    verdict: Verdict | None = None
    """Set once nothing more is to be done."""
    reason: str = ""
    tree: str = ""
    files: tuple[str, ...] = ()
    binary: str | None = None
    image: str | None = None
    checks: tuple[Check, ...] = ()
    cause: Cause | None = None
    warnings: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    cached: list[Stage] = field(default_factory=list)
    logs: dict[str, str] = field(default_factory=dict)

    @contextlib.contextmanager
    def at(self, stage: Stage) -> Iterator[None]:
        self.stage, started = stage, time.monotonic()
        try:
            yield
        finally:
            self.seconds[stage] = round(self.seconds.get(stage, 0) + time.monotonic() - started, 2)

    @contextlib.contextmanager
    def judged(self) -> Iterator[None]:
        """An error inside ends this trial, and no other."""
        try:
            yield
        except (Untestable, RigError) as error:
            self._end(error)
        except OSError as error:
            self._end(
                RigError(f"{error.strerror or error}" + (f": {error.filename}." if error.filename else "."))
            )

    def _end(self, error: PipelineError) -> None:
        self.verdict = "untestable" if isinstance(error, Untestable) else "error"
        self.reason = " ".join(str(error).split())
        if error.detail:
            self.logs[self.stage] = error.detail

    def record(self, run: Run) -> Trial:
        """Moves the logs, and copies the patch, into the run's folder."""
        subject, logs, self.logs = self.subject, self.logs, {}
        return Trial(
            subject.name,
            subject.commit,
            self.verdict or "error",
            self.stage,
            self.reason,
            patch=record_patch(run, subject.name, subject.patch) if subject.patch else None,
            binary_sha256=self.binary,
            image=self.image,
            checks=self.checks,
            cause=self.cause,
            warnings=tuple(dict.fromkeys(self.warnings)),
            seconds=self.seconds,
            cached=tuple(self.cached),
            logs={name: run.keep(subject.name, f"{name}.log", text) for name, text in logs.items()},
        )


def record_patch(run: Run, folder: str, patch: Patch) -> PatchRecord:
    return PatchRecord(patch.name, patch.sha256, run.keep(folder, "change.patch", patch.text), patch.repairs)
