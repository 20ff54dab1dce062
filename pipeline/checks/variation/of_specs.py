"""The user's specs as a variation, so that the control says which replies and objects are right."""

from collections.abc import Iterator, Sequence

from pipeline.behaviour.recording import STATUS, Recording
from pipeline.checks.plan import SmokePlan
from pipeline.checks.variation.format import PREFIX, Look, Variation, VariationStep, VariedCall
from pipeline.text import count

NAME = f"{PREFIX}specs"


def variation_of_specs(plan: SmokePlan) -> Variation:
    assert plan.specs
    # A status that the user expects may well be an error.
    meant = [step.call for one in plan.scenarios for step in one.steps if step.expect.status is not None]
    calls = [
        VariationStep.model_construct(
            title=title,
            input="odd" if any(call is one for one in meant) else "sound",
            call=VariedCall.model_construct(**{**dict(call), "at_once": 0}),
        )
        for title, call in plan.requests.items()
    ]
    return Variation.model_construct(
        version=1,
        about=f"Your specs are applied, and get {count(len(calls), 'request')}.",
        guards=("*",),
        live=True,
        # A route of theirs may take every path.
        alone=True,
        untried="" if calls else "their functions, as they have no HTTP trigger.",
        shared=plan.specs.digest,
        steps=(
            VariationStep.model_construct(title="applying the specs", specs=True),
            *calls,
            VariationStep.model_construct(title="with your specs", look=Look()),
        ),
    )


def unanswered(control: Sequence[Recording], candidate: Sequence[Recording]) -> Iterator[str]:
    """A route that fails on both sides differs in nothing, and must not pass for tried."""
    for moment, sights in control[-1].sights.items():
        if moment.where == "reply" and sights[""].kind == "sound":
            statuses = [
                run.sights[moment][""].value[STATUS] for run in (*candidate, *control) if moment in run.sights
            ]
            if len(set(statuses)) == 1 and (statuses[0] or 500) >= 400:
                got = statuses[-1] or "no reply"
                yield f"{NAME}: {moment.title}, which gets {got} on both sides. A scenario can give it a request."
