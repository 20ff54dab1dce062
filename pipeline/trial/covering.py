"""Which of a candidate's files a trial has covered, or is expected to."""

from pipeline.checks.plan import SmokePlan
from pipeline.settings.target import Target
from pipeline.source.components import BUNDLE, CLI, FETCHER, title
from pipeline.trial import go_tests
from pipeline.trial.building import NothingNew
from pipeline.trial.outlook import optional_objects
from pipeline.trial.sources import Sources
from pipeline.trial.values import Change, Prepared, Timeline
from pipeline.verdict.reach import Coverage
from pipeline.verdict.wording import Conclusion


def coverage_of(prepared: Prepared, timeline: Timeline, found: Conclusion | None = None) -> Coverage:
    change, build, error = prepared.change, prepared.build, timeline.error
    assert change and change.footprint
    owners, outlook = change.footprint.owners, change.outlook
    seen = [run.saw for run in found.runs] if found else []
    parts = {part for saw in seen for part in saw.ran}
    unchanged = set() if build and CLI in build.changed else {CLI}
    not_compiled = build.not_compiled if build else ()
    unbuilt = error.unbuilt if isinstance(error, NothingNew) else None
    return Coverage(
        changed=tuple(owners),
        components=tuple(sorted(map(title, parts - unchanged))),
        ran={path for path in owners if owners[path] & parts and path not in not_compiled},
        tested={path for saw in seen for path in saw.tested},
        has_tests=any(one.name == go_tests.NAME and one.counts for one in (found.checks if found else ())),
        rendered=outlook.chart.rendered,
        inert=outlook.inert
        | (set() if unbuilt is None else owners.keys() - {*unbuilt, *outlook.dockerfiles.hidden}),
        hidden=outlook.dockerfiles.hidden,
        nothing_new=unbuilt is not None,
    )


def left_out(change: Change) -> tuple[str, ...]:
    """The files that a whole installation of the candidate, with the usual values, does not run."""
    assert change.footprint
    outlook = change.outlook
    return tuple(
        dict.fromkeys(
            [*change.footprint.outside(outlook.running), *outlook.chart.idle, *outlook.dockerfiles.hidden]
        )
    )


def tested_files(change: Change, plan: SmokePlan) -> tuple[str, ...] | None:
    """Where only undeployed code made `auto` choose the Go tests, they are of that code alone."""
    footprint = change.footprint
    return (
        footprint.undeployed if footprint and plan.extras.get(go_tests.NAME) and not footprint.tests else None
    )


def expected_uncovered(change: Change, sources: Sources, target: Target) -> list[str]:
    """What `auto` will leave uncovered on a disposable target, if each test and optional component can run."""
    assert change.footprint
    footprint, outlook, renderer = change.footprint, change.outlook, sources.renderer(target)
    images = dict.fromkeys((BUNDLE, FETCHER), "unbuilt")
    started = {
        mode
        for mode in footprint.optional
        if optional_objects(renderer, change.tree, change.layout, mode, images)
    }
    return [
        path
        for path in left_out(change)
        if path not in (*outlook.inert, *outlook.chart.rendered)
        and not footprint.owners[path] & started
        and not (path in footprint.undeployed and go_tests.test_folders(sources, change.tree, path))
    ]
