"""What a user is told to do, and how errors reach a result and its reports."""

import dataclasses
import shlex

import pytest

from pipeline.arguments import command_line
from pipeline.diagnosis.advice import advised
from pipeline.diagnosis.facts import Denial
from pipeline.diagnosis.offline import explain_log
from pipeline.diagnosis.reader import Reader
from pipeline.driver import Driver
from pipeline.model import Cause, LoggedError, PatchRecord, Result, Source
from pipeline.patch.patches import read_patches
from pipeline.paths import resource
from pipeline.report.render import render
from pipeline.report.store import ResultFolder
from pipeline.trial.recording import record
from pipeline.trial.values import Prepared, Subject, Timeline
from pipeline.verdict.run import held
from pipeline.verdict.wording import Conclusion
from tests.support import results
from tests.support.executor_log import ExecutorLog

PATCH = "--patch patches/live-read.patch --check all"


def cause_of(log):
    reader = Reader()
    reader.read("executor.log", [log.text])
    return explain_log(reader.log)[0]


def leaking(name="control", **changes):
    return results.trial(name, 10, cause=cause_of(ExecutorLog().leak("validity-panic")), **changes)


def validated(*trials, base=()):
    return Result("validate", source=Source("c0ffee", "HEAD", base), control=leaking(), trials=trials)


def test_the_command_has_the_users_flags_and_not_the_namespace_that_was_made_for_the_trial():
    flags = ["--src", "my fork", "--target", "prod", "--namespace-label", "tenant=yes"]
    command = advised(validated(), flags).control.cause.command
    assert command == f"./run validate --src 'my fork' --target prod --namespace-label tenant=yes {PATCH}"


def test_a_trial_of_a_search_is_advised_at_its_own_commit():
    trial = leaking("abc1234")
    cause = advised(Result("bisect", source=Source("c0ffee"), trials=(trial,)), []).trials[0].cause
    assert cause.command == f"./run validate --rev {trial.commit} {PATCH}"


def test_what_may_be_secret_stays_out_of_the_command():
    options = {"prepare": ["tenantctl", "--token", "hunter2"], "namespace_label": {"a": "b"}}
    cause = advised(validated(), command_line("", options)[2:]).control.cause
    assert cause.command == f"./run validate --prepare 'tenantctl ...' --namespace-label a=b {PATCH}"
    assert "give what you gave before" in cause.next_step


@pytest.mark.parametrize("as_base", [False, True])
@pytest.mark.parametrize("renamed", [False, True])
def test_the_patch_that_has_just_failed_is_recommended_nowhere(as_base, renamed):
    [ours] = read_patches([str(resource("patches/live-read.patch"))])
    patch = PatchRecord("fix.diff", ours.sha256) if renamed else PatchRecord(ours.name, "edited")
    run = validated(leaking("x"), base=(patch,)) if as_base else validated(leaking("x", patch=patch))
    result = advised(run, [])
    for cause in (result.control.cause, result.trials[0].cause):
        assert cause.command is None
        assert "has been tried" in cause.next_step
        assert "works without" not in cause.next_step


def test_another_patchs_failure_leaves_the_advice():
    result = advised(validated(leaking("x", patch=PatchRecord("generation.patch", "ab"))), [])
    assert result.trials[0].cause.command.endswith(PATCH)


def test_a_log_that_shows_the_live_read_failing_does_not_get_it_recommended():
    log = ExecutorLog().leak("validity-rejects").complain("live read of a cached pod failed", "timeout")
    assert cause_of(log).command is None


@pytest.fixture
def diagnose(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(log, **options):
        (tmp_path / "executor.log").write_text(log.text)
        return Driver(results=tmp_path / "results", **options).diagnose(["executor.log"])

    return run


def test_from_a_log_the_namespace_is_advised_only_for_a_cluster_that_may_have_it(diagnose, tmp_path):
    log = ExecutorLog().leak("validity-panic")
    in_the_lab = diagnose(log).cause
    assert "--namespace" not in in_the_lab.command
    assert "add --src" in in_the_lab.next_step
    (tmp_path / "my.toml").write_text(
        'version = 1\ndefault_target = "prod"\n[targets.prod]\ncontext = "prod"\n'
    )
    words = shlex.split(diagnose(log, settings="my.toml").cause.command)
    assert words[1:6] == ["validate", "--settings", "my.toml", "--namespace", "default"]
    live = diagnose(ExecutorLog().leak("busy"), settings="my.toml").cause.command
    assert live.endswith("diagnose --settings my.toml --namespace default --function hello --wait-idle")


def test_a_diagnosis_carries_its_errors_and_the_next_step_precedes_the_diff(diagnose):
    result = diagnose(ExecutorLog().boot().denied().miss().start())
    assert (result.cause.id, [error.kind for error in result.errors]) == ("none", ["forbidden"])
    result = dataclasses.replace(result, cause=dataclasses.replace(result.cause, fork_diff="+changed"))
    for form in ("markdown", "html"):
        text = render(result, form)
        assert "No fault was seen" not in text
        assert text.index("Next step") < text.index("kubectl auth can-i list pods") < text.index("+changed")


@pytest.mark.parametrize(("verdict", "kinds"), [("fail", ["environment-missing"]), ("pass", [])])
def test_any_failing_trial_carries_the_errors_of_its_logs(tmp_path, verdict, kinds):
    log = ExecutorLog().say("function environment no longer exists", level="warn", environment="web")
    found = Conclusion(verdict, "No pod was released.", deciding=held("", logs={"executor": log.text}))
    trial = record(
        ResultFolder.create(tmp_path, "smoke"),
        Prepared(Subject("x", None)),
        Timeline("smoke"),
        found,
    )
    assert [error.kind for error in trial.errors] == kinds
    for form in ("table", "markdown", "html", "json"):
        assert ("idle reaper" in render(Result("smoke", trials=(trial,)), form)) == bool(kinds)


@pytest.mark.parametrize(("namespace", "lasts"), [("smoke-7b727806", False), ("shop", True)])
def test_no_right_is_to_be_granted_or_checked_in_a_namespace_that_is_gone(namespace, lasts):
    denial = Denial("system:serviceaccount:fission:fission-executor", "get", "pods", "", namespace)
    error = LoggedError("forbidden", 1, str(denial), (), denial.remedy, denial.check)
    step = f"{denial.remedy} The command below then answers yes."
    cause = Cause("validity-rejects", next_step=step, command=denial.check)
    trial = advised(validated(results.trial("fix", 10, cause=cause, errors=(error,))), []).trials[0]
    for advice in (trial.cause, *trial.errors):
        assert advice.command == (denial.check if lasts else None)
        assert (f"in the namespace {namespace}" in advice.next_step) == lasts
        assert "Grant get on pods" in advice.next_step
    assert ("command below" in trial.cause.next_step) == lasts
