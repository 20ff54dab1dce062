"""The `validate` and `demo` commands."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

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
from pipeline.errors import RigError, UsageError
from pipeline.flows import validate as flow
from pipeline.flows.building import Builder
from pipeline.flows.outcome import overall
from pipeline.flows.sources import Sources
from pipeline.image.maker import open_maker
from pipeline.model import Result
from pipeline.sample import sample_patch, write_sample
from pipeline.settings.load import Settings
from pipeline.target import Target
from pipeline.text import count

_DEMO = {"live-read": "pass", "generation": "fail", "typo": "untestable"}


def validate(call: Call) -> int:
    result = _validate(call, settings_of(call))
    return exits.BY_VERDICT[overall(result)] if result else exits.OK


def demo(call: Call) -> int:
    """Exits 0 when the patches get the verdicts that they were written to get."""
    settings = settings_of(replace(call, options={**call.options, "target": "lab"}))
    with tempfile.TemporaryDirectory(prefix="fission-sample-") as folder:
        write_sample(Path(folder))
        options = {**call.options, "patch": [str(sample_patch(name)) for name in _DEMO], "yes": True}
        result = _validate(replace(call, options=options), replace(settings, src=folder, target=Target()))
    if result:
        verdicts = [trial.verdict for trial in (result.control, *result.trials) if trial]
        if verdicts != ["fail", *_DEMO.values()]:
            raise RigError("The demo's patches did not get their usual verdicts; the reasons are above.")
    return exits.OK


def _validate(call: Call, settings: Settings) -> Result | None:
    target = settings.target
    smoke = smoke_plan(call, target)
    require_repository(target)
    with open_input(call, settings, need_candidates=True) as given:
        job = flow.Validation(
            given.commit,
            given.candidates,
            smoke,
            control=not call.switch("no_control"),
            roll_control=target.lab or call.switch("roll_control"),
            keep=call.switch("keep"),
            tag=call.text("tag"),
        )
        _require_sense(call, job)
        if call.dry:
            show_plan(call, _steps(job, given, target))
            return None
        with (
            open_cluster(call, target) as cluster,
            open_maker(cluster.target, cluster.arch, call.terminal) as maker,
        ):
            builder = Builder(Sources(given.checkout, given.base_patches), maker, cluster.target)
            if job.tag:
                from pipeline.flows.release import require_unused

                require_unused(builder, job.tag)
            rolls = len(job.subjects)
            restarts = f"{count(rolls, 'time')}, and once more unless it passes" if job.keep else rolls + 1
            ask(
                call,
                cluster,
                f"try {count(len(job.candidates), 'patch')}; {describe_smoke(target, smoke)}",
                restarts,
            )
            choices = {"control": job.control, "roll_control": job.roll_control, "keep": job.keep}
            with recording(call, settings, "validate", given, smoke, **choices) as journal:
                flow.validate(job, cluster, builder, journal, call.terminal)
                versions = {**maker.versions, "kubernetes": cluster.version["gitVersion"]}
                journal.update(versions=journal.result.versions | versions)
    return journal.result


def _require_sense(call: Call, job: flow.Validation) -> None:
    if job.keep and len(job.candidates) != 1:
        raise UsageError(f"--keep takes one candidate, not {len(job.candidates)}.")
    if job.tag is not None and not job.keep:
        raise UsageError("--tag names the image that --keep leaves deployed. Pass --keep too.")
    if job.tag is not None and not re.fullmatch(r"\w[\w.-]{0,127}", job.tag, re.ASCII):
        raise UsageError(
            f"--tag takes up to 128 letters, digits, dots, dashes and underscores, not {job.tag!r}."
        )
    if call.switch("roll_control") and not job.control:
        raise UsageError("--roll-control and --no-control contradict each other. Drop one.")


def _steps(job: flow.Validation, given: Input, target: Target) -> list[str]:
    base = " + ".join([given.commit[:9], *(patch.name for patch in given.base_patches)])
    repository = target.repository or "the lab's registry"
    steps = ["start the lab and install the checkout's chart, where needed"] if target.lab else []
    if job.control and not job.roll_control:
        steps.append(f"smoke what is deployed on {target.name}, as the control")
    for subject in job.subjects:
        what = f"{base} + {subject.name}" if subject.patch else f"the control, {base}"
        steps.append(f"build {what}; push it to {repository}; roll it on {target.name}; smoke it")
    steps.append(f"in each smoke, {describe_smoke(target, job.smoke)}")
    return [*steps, "keep the candidate if it passes, or else restore" if job.keep else "restore the images"]
