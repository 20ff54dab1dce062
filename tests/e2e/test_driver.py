"""The Python API, as a user's own tasks.py calls it."""

import signal

import pytest

import pipeline
from pipeline.errors import DryRun, UsageError
from pipeline.report.store import load
from pipeline.sample import sample_patch
from tests.support.live import left_as_found, write_target

FIX = sample_patch("live-read")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_returns_what_it_saves_and_prints_nothing(sample, capfd):
    before = signal.getsignal(signal.SIGTERM)
    with pipeline.Driver(src=sample, results="runs") as driver:
        result = driver.apply([FIX, sample_patch("faults/missing-lister")])
    assert [trial.verdict for trial in result.trials] == ["pass", "untestable"]
    assert (result.verdict, result) == ("untestable", load(driver.folder))
    assert result == driver.report()
    assert (driver.folder / "report.html").is_file()
    assert capfd.readouterr() == ("", "")
    assert signal.getsignal(signal.SIGTERM) == before


def test_a_dry_run_raises_its_plan_and_a_lone_name_is_a_list_of_one(sample):
    with pytest.raises(DryRun) as plan:
        pipeline.Driver(src=sample, dry=True, namespace="tenant").validate(
            str(FIX), checks="burst", invokes=5
        )
    assert "check burst on a new function in namespace tenant, with up to 5 calls" in " ".join(
        plan.value.steps
    )


def test_a_misspelt_option_or_a_bad_number_is_refused(sample):
    with pytest.raises(UsageError, match="did you mean namespace"):
        pipeline.Driver(namespce="tenant")
    with pytest.raises(UsageError, match="from 4 to 1000"):
        pipeline.Driver(src=sample).validate([FIX], invokes=3)


def test_it_changes_a_live_cluster_only_with_yes(installed, sample, tmp_path, capfd):
    write_target(tmp_path, installed.lab, sample)
    with left_as_found(installed):
        with pytest.raises(UsageError, match="yes=True"):
            pipeline.Driver().validate([FIX])
        result = pipeline.Driver(yes=True).validate([FIX], control=False, invokes=4)
    assert result.verdict == "pass"
    assert capfd.readouterr() == ("", "")
