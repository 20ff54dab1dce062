"""The five stages. The first three need no cluster, so they run while another trial is in the last two."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from pipeline.model import CheckResult
from pipeline.trial.building import TrialBuilder
from pipeline.trial.deploying import Deployer
from pipeline.trial.recording import StageClock
from pipeline.trial.smoking import Smoker
from pipeline.trial.values import Examined, Prepared, Subject


def prepare(
    builder: TrialBuilder, subject: Subject, turn: AbstractContextManager[None] | None = None
) -> Prepared:
    change = build = artifacts = None
    with StageClock(waited=builder.images.waited) as clock:
        with clock.stage("apply"):
            change = builder.sources.apply(subject)
        with turn or nullcontext(), clock.stage("build"):
            build = builder.compile(change)
        with clock.stage("image"):
            artifacts = builder.publish(build)
    return Prepared(subject, clock.timeline, change, build, artifacts)


def examine(
    deployer: Deployer | None,
    smoker: Smoker,
    prepared: Prepared,
    control: Mapping[str, CheckResult] | None = None,
) -> Examined:
    """With no `deployer`, what is deployed is smoked as it runs."""
    placement = rollout = outcome = None
    with StageClock(prepared.timeline, smoker.images.waited) as clock:
        if deployer:
            with clock.stage("roll"):
                placement = deployer.place(prepared)
                rollout = deployer.roll(prepared, placement)
        with clock.stage("smoke"):
            outcome = smoker.smoke(prepared, rollout, control)
    return Examined(clock.timeline, placement, outcome)
