"""Changes in behaviour that show in the rendered chart, with real Helm."""

import json

import pytest

from pipeline import Driver
from pipeline.patch.patches import read_patches
from pipeline.progress import Progress
from pipeline.settings.target import Target
from pipeline.source.checkout import open_checkout
from pipeline.trial.chart_changes import chart_changes
from pipeline.trial.outlook import with_outlook
from pipeline.trial.sources import Sources
from pipeline.trial.values import Scope, Subject
from tests.support.branches import CHART, Fork

ROUTER, JOBS = f"{CHART}/templates/router.yaml", f"{CHART}/templates/jobs.yaml"
JOB = "---\napiVersion: batch/v1\nkind: Job\nmetadata: {name: %s}\n"
OFF = "{{ if .Values.reports }}\n" + JOB % "first" + JOB % "second" + "{{ end }}\n"
CLASH = {JOBS: [("second", "first")]}


@pytest.fixture(scope="module")
def fork(tmp_path_factory):
    fork = Fork(tmp_path_factory.mktemp("charts") / "fork")
    fork.branch("base", {JOBS: OFF, f"{CHART}/values.yaml": [("debugEnv", "reports: false\ndebugEnv")]})
    return fork


def changes(fork, files):
    fork.branch("head", files, base="base")
    with open_checkout(str(fork.path), Progress()) as checkout:
        sources, commit = Sources(checkout, ()), checkout.resolve("base")
        renderer, base = sources.renderer(Target()), sources.base(commit).tree
        change = sources.apply(Subject("head", commit, *checkout.commit_patches("head")))
        return chart_changes(renderer, base, with_outlook(change, base, renderer, Scope(install=True)))


def test_a_value_that_no_longer_reaches_its_object_is_lost(fork):
    (found,) = changes(fork, {ROUTER: [("{{ .Values.router.replicas }}", "1")]})
    assert (found.path, found.control, found.candidate, found.harm) == ("spec.replicas", 8, 1, "lost")
    assert found.subject == "Deployment router, with router.replicas=8"


def test_a_value_that_is_only_spelled_otherwise_is_no_change(fork):
    assert (
        changes(fork, {ROUTER: [("{{ .Values.router.replicas }}", "{{ int .Values.router.replicas }}")]})
        == []
    )


def test_a_default_that_our_values_hide_is_shown(fork):
    (found,) = changes(fork, {f"{CHART}/values.yaml": [("replicas: 1", "replicas: 0")]})
    assert (found.subject, found.candidate, found.harm) == (
        "Deployment router, with the chart's defaults",
        0,
        None,
    )


def test_a_secret_that_changes_is_shown_without_its_value(fork):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: hunter2}\n"
    (found,) = changes(fork, {f"{CHART}/templates/secret.yaml": secret})
    assert found.subject == "Secret a" and "hunter2" not in json.dumps(found.candidate)


def test_a_crds_new_default_is_shown(fork):
    (found,) = changes(fork, {"crds/v1/fission.io_functions.yaml": [("default: 500", "default: 5")]})
    assert (found.path.rpartition("properties.")[2], found.control, found.candidate) == (
        "concurrency.default",
        500,
        5,
    )


def test_two_objects_of_one_name_stop_a_branch_until_a_flag_or_a_trailer_accepts_them(fork, tmp_path):
    def gate(message="Change", **options):
        fork.branch("head", CLASH, base="base", message=message)
        return Driver(src=fork.path, results=tmp_path).gate("base", "head", **options).trials[0]

    stopped = gate()
    (harm,) = (one for one in stopped.changes if one.harm)
    assert (stopped.verdict, stopped.effect, harm.harm) == ("fail", "regresses", "refused")
    for trial in (gate(accept=harm.id), gate(f"Change\n\nAccept-Change: {harm.id}")):
        assert (trial.verdict, trial.changes[0].accepted) == ("pass", True)


def test_the_trailer_counts_in_a_mail_and_not_in_a_patchs_own_lines(fork, tmp_path):
    fork.branch(
        "head", {"notes.txt": "Accept-Change: 111111\n"}, message="Change\n\nAccept-Change: 7C1F2A, 222222"
    )
    (file := tmp_path / "mail.patch").write_bytes(fork.raw("format-patch", "--stdout", "-1"))
    assert read_patches([str(file)])[0].accepts == ("7c1f2a", "222222")
