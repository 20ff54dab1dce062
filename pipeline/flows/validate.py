"""The main job: a control, then one trial for each candidate."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.errors import PipelineError
from pipeline.flows.building import Builder, ahead
from pipeline.flows.draft import Draft, Subject
from pipeline.flows.journal import Journal
from pipeline.flows.outcome import advice, against
from pipeline.flows.reach import Reach
from pipeline.flows.trial import prepare
from pipeline.progress import Progress
from pipeline.smoke.plan import SmokePlan
from pipeline.source.patches import Patch

CONTROL = "control"


@dataclass(frozen=True)
class Validation:
    commit: str
    candidates: Sequence[Patch]
    smoke: SmokePlan
    control: bool
    roll_control: bool
    """Otherwise the control is the image that is deployed, smoked as it runs."""
    keep: bool = False
    tag: str | None = None

    @property
    def subjects(self) -> list[Subject]:
        """All that is built and rolled."""
        control = [Subject(CONTROL, self.commit)] if self.control and self.roll_control else []
        return control + [Subject(patch.name, self.commit, patch) for patch in self.candidates]


def validate(job: Validation, cluster: Reach, builder: Builder, journal: Journal, progress: Progress) -> None:
    with ahead(functools.partial(prepare, builder), job.subjects) as drafts:
        # Only now, so that the first compile hides the second that these take to import.
        from pipeline.flows.release import keep
        from pipeline.flows.rig import Rig, holding

        builder.maker.finish_imports()
        with holding(cluster, progress) as held:
            rig = Rig(held, builder.maker, job.smoke, journal.run, progress, builder, _touched(job, builder))
            if job.control:
                first = (
                    next(drafts)
                    if job.roll_control
                    else _deployed(job, builder, held.workloads()[1].version.image)
                )
                journal.update(control=rig.finish(first, roll=job.roll_control))
            for draft in drafts:
                trial = against(journal.result.control, rig.finish(draft))
                journal.update(trials=(*journal.result.trials, trial))
                if job.keep and trial.verdict == "pass":
                    keep(held, builder, draft, job.tag, journal)
                elif job.keep:
                    journal.note(f"{trial.name} did not pass, so it was not kept.")
            journal.note(*advice(journal.result, control_rolled=job.roll_control))


def _deployed(job: Validation, builder: Builder, image: str) -> Draft:
    with contextlib.suppress(PipelineError):
        labels = builder.sources.labels(job.commit, None)
        if image == builder.maker.known_image(builder.base(job.commit), labels):
            return Draft(Subject(CONTROL, job.commit))
    warning = (
        f"The deployed image is not known to come from {job.commit[:7]}, so it may differ from the candidates "
        "in more than the patch. --roll-control builds the control from that commit."
    )
    return Draft(Subject(CONTROL, None), warnings=[warning])


def _touched(job: Validation, builder: Builder) -> tuple[str, ...]:
    drafts = [Draft(subject) for subject in job.subjects if subject.patch and "go-test" in job.smoke.checks]
    for draft in drafts:
        with draft.judged():
            builder.sources.apply(draft)
    return tuple(file for draft in drafts for file in draft.files)
