"""A run's result is saved and shown however the run ends."""

import contextlib
from collections.abc import Iterator
from typing import Any

from pipeline import __version__
from pipeline.cli.call import Call
from pipeline.cli.output import show
from pipeline.cli.plan import Input
from pipeline.errors import Interrupted, PipelineError, RigError
from pipeline.flows.draft import record_patch
from pipeline.flows.journal import Journal
from pipeline.model import Kind, Result, Source
from pipeline.report.store import Run
from pipeline.settings.load import Settings, recorded
from pipeline.smoke.plan import SmokePlan


@contextlib.contextmanager
def recording(
    call: Call,
    settings: Settings,
    kind: Kind,
    given: Input | None = None,
    smoke: SmokePlan | None = None,
    **choices: Any,
) -> Iterator[Journal]:
    """`choices` are the command's own settings, for whoever repeats the run."""
    run = Run.create(settings.results, kind)
    source = None
    if given:
        patches = tuple(record_patch(run, "base", patch) for patch in given.base_patches)
        source = Source(given.commit, given.rev, patches)
    if smoke:
        choices |= {"checks": list(smoke.checks), "invokes": smoke.invokes}
    result = Result(
        kind,
        target=None if kind == "apply" else settings.target.name,
        source=source,
        settings=recorded(settings.target) | choices,
        versions={"fission-pipeline": __version__},
    )
    journal = Journal(run, result)
    journal.update()
    ending: dict[str, str] = {"status": "finished"}
    try:
        yield journal
    except Interrupted:
        ending = {"status": "interrupted"}
        raise
    except Exception as error:
        ending = {
            "status": "aborted",
            "problem": str(error) if isinstance(error, PipelineError) else repr(error),
        }
        raise
    finally:
        try:
            journal.update(**ending)
        except RigError:
            if ending["status"] == "finished":
                raise
        finally:
            show(call, journal.result, run)
