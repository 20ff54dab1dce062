"""The first three stages. They need no cluster, so they run while another trial is in roll and smoke."""

from contextlib import AbstractContextManager, nullcontext

from pipeline.trial.building import TrialBuilder
from pipeline.trial.recording import StageClock
from pipeline.trial.values import Prepared, Subject


def prepare(
    builder: TrialBuilder, subject: Subject, turn: AbstractContextManager[None] | None = None
) -> Prepared:
    change = build = artifacts = None
    with StageClock(waited=builder.images.waited) as clock:
        with clock.stage("apply"):
            change = builder.sources.apply(subject)
        with turn or nullcontext(), clock.stage("build"):
            change = builder.with_outlook(change)
            build = builder.compile(change)
        with clock.stage("image"):
            artifacts = builder.publish(build)
    return Prepared(subject, clock.timeline, change, build, artifacts)
