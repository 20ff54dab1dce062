"""Each stage of a trial as a command of its own."""

import functools
import re

from pipeline.cli import exits
from pipeline.cli.call import Call
from pipeline.cli.consent import ask, open_cluster
from pipeline.cli.plan import (
    Input,
    describe_smoke,
    open_input,
    require_repository,
    settings_of,
    show_plan,
    smoke_plan,
)
from pipeline.cli.recording import recording
from pipeline.errors import UsageError
from pipeline.flows.building import Builder, ahead
from pipeline.flows.draft import Draft, Subject
from pipeline.flows.journal import Journal
from pipeline.flows.outcome import overall
from pipeline.flows.sources import Sources
from pipeline.flows.trial import prepare
from pipeline.image.maker import open_maker
from pipeline.text import count


def apply(call: Call) -> int:
    settings = settings_of(call)
    with open_input(call, settings, need_candidates=True) as given:
        if call.dry:
            return show_plan(
                call, [f"apply {s.name} to a copy of {given.commit[:9]}" for s in _subjects(given)]
            )
        sources = Sources(given.checkout, given.base_patches)
        with recording(call, settings, "apply", given) as journal:
            for draft in map(Draft, _subjects(given)):
                with draft.judged(), draft.at("apply"):
                    sources.apply(draft)
                _add(call, journal, draft, f"Applies, and changes {count(len(draft.files), 'file')}.")
    return exits.BY_VERDICT[overall(journal.result)]


def build(call: Call) -> int:
    settings = settings_of(call)
    target = settings.target
    require_repository(target)
    with open_input(call, settings) as given:
        subjects = _subjects(given)
        if call.dry:
            repository = target.repository or "the lab's registry"
            return show_plan(
                call, [f"build {subject.name}, and push it to {repository}" for subject in subjects]
            )
        with (
            open_cluster(call, target) as cluster,
            open_maker(cluster.target, cluster.arch, call.terminal) as maker,
            recording(call, settings, "build", given) as journal,
        ):
            builder = Builder(Sources(given.checkout, given.base_patches), maker, cluster.target)
            with ahead(functools.partial(prepare, builder), subjects) as drafts:
                maker.finish_imports()
                for draft in drafts:
                    _add(call, journal, draft, "Built and pushed.")
            journal.update(versions=journal.result.versions | maker.versions)
    return exits.BY_VERDICT[overall(journal.result)]


def roll(call: Call) -> int:
    settings, image = settings_of(call), call.required("image")
    if not re.fullmatch(r"[a-zA-Z0-9][\w.:/-]*(@sha256:[0-9a-f]{64})?", image, re.ASCII):
        raise UsageError(f"--image takes an image as `build` prints it, not {image!r}.")
    what = f"roll {image} to router and executor, and leave it there until `restore`"
    if call.dry:
        return show_plan(call, [f"on {settings.target.name}, {what}"])
    from pipeline.flows.rig import holding

    with open_cluster(call, settings.target) as cluster:
        ask(call, cluster, what, 1)
        with recording(call, settings, "roll") as journal, holding(cluster, call.terminal) as held:
            draft = Draft(Subject("image", None), image=image)
            with draft.judged(), draft.at("roll"), call.terminal.step("Rolling"):
                held.roll(image)
                held.keep()
            _add(call, journal, draft, "Router and executor run it, until `restore`.")
    return exits.BY_VERDICT[overall(journal.result)]


def smoke(call: Call) -> int:
    settings = settings_of(call)
    target, plan = settings.target, smoke_plan(call, settings.target)
    require_repository(target, plan)
    if call.dry:
        return show_plan(call, [f"on {target.name}, {describe_smoke(target, plan)}"])
    from pipeline.flows.rig import Rig, holding

    with (
        open_cluster(call, target) as cluster,
        open_maker(cluster.target, cluster.arch, call.terminal) as maker,
    ):
        ask(call, cluster, f"{describe_smoke(target, plan)}; nothing is restarted")
        with (
            recording(call, settings, "smoke", smoke=plan) as journal,
            holding(cluster, call.terminal) as held,
        ):
            rig = Rig(held, maker, plan, journal.run, call.terminal)
            journal.update(trials=(rig.finish(Draft(Subject("deployed", None)), roll=False),))
    return exits.BY_VERDICT[overall(journal.result)]


def _subjects(given: Input) -> list[Subject]:
    """With no candidate, the commit itself."""
    subjects = [Subject(patch.name, given.commit, patch) for patch in given.candidates]
    return subjects or [Subject(given.commit[:9], given.commit)]


def _add(call: Call, journal: Journal, draft: Draft, success: str) -> None:
    if not draft.verdict:
        draft.verdict, draft.reason = "pass", success
    call.terminal.detail(f"{draft.subject.name}: {draft.stage}", draft.logs.get(draft.stage, ""))
    journal.update(trials=(*journal.result.trials, draft.record(journal.run)))
