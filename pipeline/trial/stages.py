"""The five stages. The first three need no cluster, so they run while another trial is in the last two."""

from pipeline.smoke.smoke import Outcome
from pipeline.trial.building import Builder
from pipeline.trial.deploying import Deployer
from pipeline.trial.recording import StageClock
from pipeline.trial.smoking import Smoker
from pipeline.trial.values import Prepared, Subject, Timeline


def prepare(builder: Builder, subject: Subject) -> Prepared:
    change = build = artifacts = None
    with StageClock() as clock:
        with clock.stage("apply"):
            change = builder.sources.apply(subject)
        with clock.stage("build"):
            build = builder.compile(change)
        with clock.stage("image"):
            artifacts = builder.publish(build)
    return Prepared(subject, clock.timeline, change, build, artifacts)


def examine(
    deployer: Deployer, smoker: Smoker, prepared: Prepared, *, roll: bool
) -> tuple[Timeline, Outcome | None]:
    """Without `roll`, what is deployed is smoked as it runs."""
    rollout = outcome = None
    with StageClock(prepared.timeline) as clock:
        if roll:
            with clock.stage("roll"):
                rollout = deployer.roll(prepared)
        with clock.stage("smoke"):
            outcome = smoker.smoke(prepared, rollout)
    return clock.timeline, outcome
