"""Shards of one list of candidates, and joining their runs."""

import dataclasses
from types import SimpleNamespace

import pytest

import pipeline
from pipeline.checks.plan import SmokePlan, plan_smoke
from pipeline.errors import UsageError
from pipeline.flows.shards import Shard
from pipeline.report.store import ResultFolder, load
from pipeline.settings.load import recorded
from pipeline.settings.target import Calls, Target, Timeouts
from tests.support import results

PATCHES = tuple(SimpleNamespace(name=f"{name}.patch", sha256=name * 64) for name in "abcde")


@pytest.fixture
def shard(tmp_path):
    def save(text, patches=PATCHES, on=None, smoke=None, *, earlier_release=False, **changes):
        target, run = on or Target(), ResultFolder.create(tmp_path / "downloads", "validate")
        share = Shard.parse(text, patches, target, smoke or SmokePlan())
        saved = share.model_dump(mode="json", exclude={"digests"} if earlier_release else None)
        trials = tuple(
            results.trial(one.name, logs={"router": run.keep(one.name, "router.log", f"log of {one.name}")})
            for one in share.share(patches)
        )
        made = results.validate(
            trials=trials, target=target.name, settings={**recorded(target), "shard": saved}
        )
        run.save(dataclasses.replace(made, **changes))
        return run.folder

    return save


@pytest.fixture
def driver(tmp_path):
    return pipeline.Driver(results=tmp_path / "results")


def test_shards_in_any_order_join_into_the_original_order_with_their_logs(shard, driver):
    merged = driver.merge([shard("3/3"), shard("1/3"), shard("2/3")])
    assert [trial.name for trial in merged.trials] == [one.name for one in PATCHES]
    assert (merged.verdict, load(driver.folder)) == ("pass", merged)
    assert (driver.folder / merged.trials[4].logs["router"]).read_text() == "log of e.patch"


def test_a_shard_that_is_missing_or_cut_short_is_an_error_and_never_a_shorter_table(shard, driver):
    cut = shard("1/3", status="running", trials=(results.trial("a.patch"),))
    merged = driver.merge([cut, shard("3/3")])
    assert [trial.verdict for trial in merged.trials] == ["pass", "error", "pass", "error", "error"]
    assert merged.trials[1].reason == "Shard 2 of 3 is missing."
    assert merged.trials[3].reason == "Shard 1 of 3 did not finish it."
    assert merged.problem.endswith("Shard 2 of 3 is missing.")


@pytest.mark.parametrize(
    "changes",
    [{"control": results.trial("control", verdict="untestable")}, {"problem": "The restore failed."}],
    ids=["control", "restore"],
)
def test_trouble_that_spoils_one_shard_spoils_the_whole(shard, driver, changes):
    assert driver.merge([shard("1/2"), shard("2/2", **changes)]).verdict == "error"


def test_a_log_outside_a_shards_folder_is_not_copied(shard, driver, tmp_path):
    (tmp_path / "mine").write_text("private")
    trials = tuple(results.trial(one.name, logs={"router": "../../mine"}) for one in PATCHES)
    assert driver.merge([shard("1/1", trials=trials)]).trials[0].logs == {}


def test_runs_of_different_jobs_are_refused(shard, driver):
    elsewhere = dataclasses.replace(results.validate().source, commit=results.commit(1))
    others = {
        "the candidates": shard("2/2", PATCHES[::-1]),
        "the number of shards": shard("2/3"),
        "the commit": shard("2/2", source=elsewhere),
        "both shard 1": shard("1/2"),
        "no run of `validate --shard`": shard("2/2", settings={}),
    }
    for said, other in others.items():
        with pytest.raises(UsageError, match=said):
            driver.merge([shard("1/2"), other])


@pytest.mark.parametrize(
    ("text", "said"), [("0/2", "I/N"), ("3/2", "I/N"), ("2", "I/N"), ("", "I/N"), ("6/9", "fewer shards")]
)
def test_a_shard_that_names_no_share_is_refused(text, said):
    with pytest.raises(UsageError, match=said):
        Shard.parse(text, PATCHES, Target(), SmokePlan())


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (file := tmp_path / name).parent.mkdir(exist_ok=True)
        file.write_text(text)
        file.chmod(0o755)
        return file

    return write


@pytest.mark.parametrize("earlier_release", [False, True])
@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("namespace", Target(namespace="tenant")),
        ("functions", Target(functions=("hello",))),
        ("debug", Target(debug=True)),
        ("runtime_image", Target(runtime_image="registry.invalid/node:1")),
        ("calls.body", Target(calls=Calls(body="a"))),
        ("timeouts.call", Target(timeouts=Timeouts(call=1))),
        ("disposable", Target("prod", lab=False)),
    ],
)
def test_a_setting_that_can_change_a_verdict_must_be_the_same(shard, driver, name, target, earlier_release):
    runs = [
        shard("1/2", earlier_release=earlier_release),
        shard("2/2", on=target, earlier_release=earlier_release),
    ]
    for order in (runs, runs[::-1]):
        with pytest.raises(UsageError, match=f"differ in the setting {name}"):
            driver.merge(order)


def test_a_setting_that_is_added_later_counts(shard, driver):
    later = dataclasses.make_dataclass("Later", [("colour", str, "red")], bases=(Target,), frozen=True)
    with pytest.raises(UsageError, match="the setting colour"):
        driver.merge([shard("1/2"), shard("2/2", on=later(colour="blue"))])


@pytest.mark.parametrize("earlier_release", [False, True])
def test_each_machine_may_have_its_own_cluster_and_registry(shard, driver, tmp_path, earlier_release):
    def calls(host):
        return Calls(url=f"https://{host}.invalid/fn{{route}}", headers={"Authorization": host})

    kind = Target("kind", False, tmp_path / "config", "kind", disposable=True, repository="a.invalid/b")
    targets = {"1/2": Target(calls=calls("one")), "2/2": dataclasses.replace(kind, calls=calls("two"))}
    runs = [shard(text, on=target, earlier_release=earlier_release) for text, target in targets.items()]
    assert driver.merge(runs).verdict == "pass"


def test_shards_of_different_releases_are_refused(shard, driver):
    with pytest.raises(UsageError, match="the release of fission-pipeline"):
        driver.merge([shard("1/2"), shard("2/2", earlier_release=True)])


USES = {
    "values": lambda file: {"on": Target(values=(file,))},
    "runtime_code": lambda file: {"on": Target(runtime_code=file)},
    "prepare": lambda file: {"on": Target(prepare=(str(file), "up"))},
    "check_command": lambda file: {"smoke": SmokePlan(command=("sh", str(file)))},
}


@pytest.mark.parametrize("name", USES)
def test_a_file_counts_by_its_content_and_not_by_its_path(shard, driver, write, name):
    first, use = shard("1/2", **USES[name](write("a/one", "x: 1"))), USES[name]
    assert driver.merge([first, shard("2/2", **use(write("b/two", "x: 1")))]).verdict == "pass"
    with pytest.raises(UsageError, match=f"the setting {name}"):
        driver.merge([first, shard("2/2", **use(write("c/one", "x: 2")))])


def test_a_scenario_counts_by_its_text(shard, driver, write):
    def run(text, function):
        file = write(f"{function}/own.yaml", f"version: 1\nsteps: [{{function: {{name: {function}}}}}]")
        return shard(text, smoke=plan_smoke(Target(), [str(file)], None, 10))

    with pytest.raises(UsageError, match=r"the setting checks \(own\)"):
        driver.merge([run("1/2", "a"), run("2/2", "b")])


@pytest.mark.parametrize(
    "calls",
    [lambda secret: Calls(body=secret), lambda secret: Calls(headers={"X-Tenant": secret})],
    ids=["body", "header"],
)
def test_a_secret_is_compared_and_not_saved(shard, driver, calls):
    runs = [shard(f"{number}/2", on=Target(calls=calls(f"hunter{number}"))) for number in (1, 2)]
    assert not any("hunter" in (run / "result.json").read_text() for run in runs)
    with pytest.raises(UsageError, match="the setting calls"):
        driver.merge(runs)
