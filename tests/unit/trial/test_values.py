"""The user's chart values, as real Helm reads them."""

from unittest import mock

import pytest

from pipeline import Driver
from pipeline.errors import DryRun, UsageError
from pipeline.progress import Progress
from pipeline.settings.target import Target
from pipeline.trial.rendering import Renderer
from tests.support.branches import CHART, Fork

ELSEWHERE = """apiVersion: v1
kind: ConfigMap
metadata: {name: watched, namespace: {{ .Values.watchIn | default "mistyped" }}}
---
apiVersion: v1
kind: Namespace
metadata: {name: ours}
"""


@pytest.fixture(scope="module")
def fork(tmp_path_factory):
    folder = tmp_path_factory.mktemp("values")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FISSION_PIPELINE_CACHE", str(folder / "cache"))
        patch.setattr("pipeline.driver.connect", lambda *_: pytest.fail("It went for a cluster."))
        (made := Fork(folder / "fork")).branch("own", {f"{CHART}/templates/elsewhere.yaml": ELSEWHERE})
        yield made


@pytest.fixture
def dry(fork, tmp_path):
    def driver(text, progress=None):
        (file := tmp_path / "mine.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return Driver(src=str(fork.path), results=tmp_path, values=[file], dry=True, progress=progress)

    return driver


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("router: [", "cannot read.*line 1"),
        ("router.replicas=2", "cannot read"),
        ("- router", "cannot read"),
        ("# café\n".encode("cp1252"), "cannot read.*UTF-8"),
        ("router: 3", "does not render with"),
        ("apiVersion:\tv2\nkind: HelmRelease\nspec: {values: {a: =}}", "holds a HelmRelease"),
        ("fission-all: {router: {replicas: 2}}", "under fission-all, where the chart does not look"),
        ("releases: [{name: fission, values: [{defaultNamespace: a}]}]", r"under releases\.values,"),
        ("router: {replicas: 2}\n---\ndefaultNamespace: a\n", "another document at line 3"),
    ],
)
def test_dry_refuses_values_that_helm_would_refuse_or_ignore(dry, text, said):
    with pytest.raises(UsageError, match=said) as refused:
        dry(text).install()
    assert "mine.yaml" in str(refused.value)


def test_a_dry_nightly_refuses_bad_values_and_a_branch_that_is_not_there(dry):
    with pytest.raises(UsageError, match="does not render with"):
        dry("router: 3").nightly("own")
    with pytest.raises(UsageError, match="has no branch absent"):
        dry("").nightly("absent")


def test_a_key_that_a_candidate_may_add_gets_only_a_warning(dry):
    progress = mock.Mock(wraps=Progress())
    with pytest.raises(DryRun):
        dry("novelty: {enabled: true, image: a}\n---\n", progress).install()
    assert "sets novelty, which this commit's chart does not read" in str(progress.warn.call_args_list)


@pytest.mark.parametrize(
    ("text", "made"),
    [
        ("defaultNamespace: team\nadditionalFissionNamespaces: [more, ours, default]", "more, team"),
        ("defaultNamespace:\tteam\r\nwatchIn: monitoring\r\n".encode("utf-16"), "monitoring, team"),
    ],
)
def test_the_namespaces_that_the_values_name_are_made_and_no_others(dry, text, made):
    with pytest.raises(DryRun) as stopped:
        dry(text).install()
    assert stopped.value.steps[0].endswith(f"the values name: {made}")


def test_values_are_typed_and_merged_as_helm_does_it(fork, tmp_path):
    (file := tmp_path / "mine.yaml").write_text(
        "router: {replicas: null}\nday: 2026-01-02\nsign: =\nswitch: y\n"
    )
    with fork.open() as checkout:
        values = Renderer(checkout, Target(values=(file,)), Progress()).overrides()
    assert values["router"] == {"replicas": None, "preStopSleep": 0}
    assert (values["day"], values["sign"], values["switch"]) == ("2026-01-02", "=", True)
