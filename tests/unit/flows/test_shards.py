"""Shards of one list of candidates, and joining their runs."""

import dataclasses
from types import SimpleNamespace

import pytest

import pipeline
from pipeline.errors import UsageError
from pipeline.flows.shards import Shard
from pipeline.report.store import ResultFolder, load
from tests.support import results

PATCHES = tuple(SimpleNamespace(name=f"{name}.patch", sha256=name * 64) for name in "abcde")


@pytest.fixture
def shard(tmp_path):
    def save(text, patches=PATCHES, **changes):
        share, run = Shard.parse(text, patches), ResultFolder.create(tmp_path / "downloads", "validate")
        trials = tuple(
            results.trial(one.name, logs={"router": run.keep(one.name, "router.log", f"log of {one.name}")})
            for one in share.share(patches)
        )
        made = results.validate(trials=trials, settings={"shard": share.model_dump(mode="json")})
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
        Shard.parse(text, PATCHES)
