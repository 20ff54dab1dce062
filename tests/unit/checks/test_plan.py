"""Which checks a smoke gets."""

from dataclasses import replace

import pytest

from pipeline.bisect.question import Question
from pipeline.checks import plan as planning
from pipeline.checks.catalog import built_in
from pipeline.checks.plan import plan_smoke
from pipeline.errors import UsageError
from pipeline.settings.target import Target
from pipeline.source.components import BUNDLE, CHART, Footprint
from tests.support.cli import ROOT

POOL = "pool update burst recovery latency sustained"
EVERY_GUARD = f"{POOL} builder container http newdeploy package storage timer watcher webhook"
SCENARIO = "version: 1\nsteps:\n  - run: [sh, mine.sh]\n"
BUILT_IN = built_in()


@pytest.fixture(autouse=True)
def files_read_once(monkeypatch):
    monkeypatch.setattr(planning, "built_in", lambda: BUILT_IN)


def plan(*names, command=None, auto=False):
    return plan_smoke(Target(), list(map(str, names)), command, 10, auto=auto)


def change(path, *parts):
    if path.endswith("_test.go"):
        return Footprint(frozenset(), {}, {}, (path,))
    return Footprint(frozenset(parts), {path: frozenset(parts)}, {path: frozenset(parts)}, ())


@pytest.mark.parametrize(
    ("path", "parts", "guards", "why"),
    [
        ("pkg/router/a.go", ["--routerPort"], "http latency", "reaches router"),
        ("pkg/executor/executortype/poolmgr/gpm.go", ["--executorPort"], POOL, "reaches executor"),
        ("pkg/executor/fscache/poolcache.go", ["--executorPort"], POOL, "reaches executor"),
        ("pkg/executor/executortype/newdeploy/a.go", ["--executorPort"], "newdeploy", "reaches executor"),
        ("pkg/executor/executortype/container/a.go", ["--executorPort"], "container", "reaches executor"),
        ("pkg/executor/api.go", ["--executorPort"], f"{POOL} newdeploy container", "reaches executor"),
        (
            "pkg/executor/client/a.go",
            ["--routerPort"],
            f"{POOL.removeprefix('pool ')} http",
            "pkg/executor/client/a.go",
        ),
        ("pkg/fetcher/a.go", ["fetcher"], "package", "reaches fetcher"),
        ("pkg/storagesvc/a.go", ["--storageServicePort"], "storage", "reaches storageService"),
        ("pkg/builder/a.go", ["builder"], "builder", "reaches builder"),
        ("pkg/buildermgr/a.go", ["--builderMgr"], "builder", "reaches builderMgr"),
        ("pkg/publisher/a.go", ["--timer", "--kubewatcher"], "timer watcher", "reaches"),
        ("pkg/webhook/a.go", ["--webhookPort"], "webhook", "reaches webhook"),
        ("pkg/utils/a.go", [BUNDLE], EVERY_GUARD, "reaches every workload"),
        ("charts/fission-all/values.yaml", [CHART], EVERY_GUARD, "reaches chart"),
        ("pkg/router/a_test.go", [], "go-test", "is a test"),
        ("cmd/fission-cli/main.go", [], "", ""),
    ],
)
def test_auto_adds_the_guards_for_what_a_change_reaches_and_says_why(path, parts, guards, why):
    chosen = plan("auto").for_changes([change(path, *parts)])
    assert chosen.checks[0] == "reuse"
    assert sorted(chosen.checks[1:]) == sorted([*guards.split(), "healthy"])
    assert chosen.extras["healthy"] == "it guards every change"
    assert all(path in chosen.extras[name] and why in chosen.extras[name] for name in guards.split())


def test_a_named_check_and_sustained_count_whatever_the_control_does():
    chosen = plan("auto", "burst").for_changes(
        [change("pkg/executor/fscache/poolcache.go", "--executorPort")]
    )
    assert set(chosen.checks) - chosen.guards == {"reuse", "burst", "sustained"}


def test_the_control_is_timed_beforehand_only_when_asked_or_where_a_restart_would_hurt():
    pool = [change("pkg/executor/fscache/poolcache.go", "--executorPort")]
    assert plan("auto").for_control(pool).checks == ("reuse", "sustained")
    assert set(plan("auto", "latency").for_control(pool).checks) == {"reuse", "latency", "sustained"}
    live = replace(plan("auto"), disposable=False)
    assert set(live.for_control(pool).checks) == {"reuse", "latency", "sustained"}


def test_auto_is_the_default_only_where_asked_and_nothing_else_is_named():
    router = [change("pkg/router/a.go", "--routerPort")]
    assert "http" in plan(auto=True).for_changes(router).checks
    assert plan().for_changes(router).checks == ("reuse",)
    assert plan("reuse", auto=True).for_changes(router).checks == ("reuse",)
    assert plan(command="true", auto=True).for_changes(router).checks == ("command",)


def test_only_go_test_alone_needs_no_cluster():
    assert not plan("go-test").needs_cluster
    assert all(
        one.needs_cluster
        for one in (plan("go-test,reuse"), plan("go-test,auto"), plan("go-test", command="true"))
    )


@pytest.mark.parametrize("names", [["all"], ["reuse", "all"], ["update,all,burst"]])
def test_all_has_everything_and_finds_the_searches_that_its_first_six_saved(names):
    def key(*asked):
        return Question("fission", Target(), plan(*asked), (), 0.95, 60).key

    assert set(plan(*names).checks) == BUILT_IN.keys() - {"upstream"}
    assert key(*names) == key("burst,go-test,recovery,release,reuse,update")


def test_a_folder_gives_its_scenarios_and_the_plan_says_what_they_do(tmp_path):
    for name, text in {"b.yml": SCENARIO, "a.YAML": SCENARIO, "._a.yaml": "\0", "notes.txt": ""}.items():
        (tmp_path / name).write_text(text)
    assert plan(tmp_path).checks == ("a", "b")
    assert "on this machine they run: sh" in plan(tmp_path).described(Target())


def test_the_plan_for_auto_lists_the_objects_that_guards_may_make():
    assert "Secret" in plan("auto").described(Target())
    assert "scenario" not in plan("reuse").described(Target())


def test_an_unknown_or_doubled_name_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(UsageError, match=r"no \.yaml file"):
        plan(tmp_path)
    with pytest.raises(UsageError, match="not 'htpp'"):
        plan("htpp")
    (tmp_path / "http.yaml").write_text(SCENARIO)
    with pytest.raises(UsageError, match="Two checks are named http"):
        plan(tmp_path)


def test_the_manual_has_a_row_for_each_check():
    manual = (ROOT / "docs/checks.md").read_text()
    assert [name for name in BUILT_IN if f"\n| `{name}` |" not in manual] == []


def test_the_examples_are_sound_scenarios_and_no_built_in_checks():
    examples = set(plan(ROOT / "manifests/checks/examples").checks)
    assert len(examples) == 11
    assert not examples & BUILT_IN.keys()


def test_a_prepare_command_that_cannot_run_is_refused():
    with pytest.raises(UsageError, match="--prepare names no-such-program"):
        plan_smoke(Target(prepare=("no-such-program",)), [], None, 10)
