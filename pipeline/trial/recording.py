"""Timing a trial's stages, and turning their values into the Trial that a result holds."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Self

from pipeline.checks.runner import Outcome
from pipeline.diagnosis.offline import errors_in
from pipeline.errors import RigError, Untestable, explained
from pipeline.model import Stage, Trial
from pipeline.report.journal import record_patch
from pipeline.report.store import ResultFolder
from pipeline.trial.building import NothingNew
from pipeline.trial.values import Examined, Placement, Prepared, Timeline


class StageClock:
    """An error inside its block ends this trial, and no other."""

    def __init__(self, earlier: Timeline | None = None, waited: Callable[[], float] = float) -> None:
        """`waited` counts the seconds that went to other trials, which are left out."""
        self.timeline = earlier or Timeline()
        self._now: Callable[[], float] = lambda: time.monotonic() - waited()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if isinstance(error, Untestable | RigError | OSError):
            self.timeline = replace(self.timeline, error=explained(error))
            return True
        return False

    @contextlib.contextmanager
    def stage(self, stage: Stage) -> Iterator[None]:
        started, seconds = self._now(), self.timeline.seconds
        try:
            yield
        finally:
            spent = round(seconds.get(stage, 0) + self._now() - started, 2)
            self.timeline = Timeline(stage, {**seconds, stage: spent})


def record(run: ResultFolder, prepared: Prepared, examined: Examined) -> Trial:
    """Also saves the logs and the patch in the run's folder. An error outranks the outcome."""
    subject, change, build, artifacts = prepared.subject, prepared.change, prepared.build, prepared.artifacts
    timeline, outcome, placement = examined.timeline, examined.outcome, examined.placement
    if not placement:
        # Before a roll, only what no part holds is known to stay out.
        footprint, nothing = change and change.footprint, isinstance(timeline.error, NothingNew)
        outside = footprint.outside(() if nothing else change.layout.files) if change and footprint else ()
        placement = Placement({}, frozenset(), not_deployed=outside)
    outcome = outcome or Outcome("error", "")
    if error := timeline.error:
        outcome = replace(
            outcome,
            verdict="untestable" if isinstance(error, Untestable) else "error",
            reason=" ".join(str(error).split()),
            logs={**outcome.logs, **({timeline.stage: error.detail} if error.detail else {})},
        )
    cached: dict[Stage, object] = {"build": build and build.cached, "image": artifacts and artifacts.cached}
    return Trial(
        subject.name,
        subject.commit,
        outcome.verdict,
        timeline.stage,
        outcome.reason,
        patch=record_patch(run, subject.name, subject.patch) if subject.patch else None,
        binary_sha256=build.binary if build else None,
        image=artifacts.image if artifacts else outcome.image,
        checks=outcome.checks,
        cause=outcome.cause,
        warnings=tuple(
            dict.fromkeys(
                [
                    *subject.warnings,
                    *(change.warnings if change else ()),
                    *placement.warnings,
                    *outcome.warnings,
                ]
            )
        ),
        seconds=dict(timeline.seconds),
        cached=tuple(stage for stage, was in cached.items() if was),
        logs={name: run.keep(subject.name, f"{name}.log", text) for name, text in outcome.logs.items()},
        deployed=placement.deployed,
        not_deployed=placement.not_deployed,
        lines=outcome.lines,
        errors=errors_in(outcome.telling_logs) if outcome.verdict == "fail" else (),
    )
