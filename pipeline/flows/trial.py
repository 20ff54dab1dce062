"""A trial: a commit plus patches goes in, a verdict with evidence comes out.

The first half needs no cluster, so it can run while another trial is in the second.
"""

from typing import TYPE_CHECKING

from pipeline.flows.building import Builder
from pipeline.flows.draft import Draft, Subject

if TYPE_CHECKING:
    from pipeline.flows.rig import Rig


def prepare(builder: Builder, subject: Subject) -> Draft:
    draft = Draft(subject)
    with draft.judged():
        with draft.at("apply"):
            builder.sources.apply(draft)
            program = builder.bundle(draft)
        try:
            with draft.at("build"):
                builder.compile(draft, program)
            with draft.at("image"):
                builder.publish(draft, program)
        finally:
            builder.maker.discard(program)
    return draft


def examine(rig: "Rig", draft: Draft, *, roll: bool = True) -> Draft:
    if draft.verdict:
        return draft
    with draft.judged():
        if roll:
            with draft.at("roll"):
                rig.roll(draft)
        with draft.at("smoke"):
            rig.smoke(draft)
    return draft
