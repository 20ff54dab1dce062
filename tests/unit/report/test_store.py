import dataclasses
import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pipeline.errors import RigError, UsageError
from pipeline.model import Result
from pipeline.report import codec, store
from pipeline.report.store import ResultFolder, find, list_runs, load
from tests.support import results


@pytest.fixture
def run(tmp_path):
    return ResultFolder.create(tmp_path, "validate")


def saved(folder, result=None):
    run = ResultFolder.create(folder, "validate")
    run.save(result or Result("validate"))
    return run


@pytest.mark.parametrize("result", results.every_kind(), ids=lambda result: result.kind)
def test_a_saved_result_loads_as_it_was(run, result):
    stamped = run.save(result)
    assert load(run.folder) == load(run.folder / "result.json") == stamped
    assert stamped.id == run.id
    assert stamped.started.endswith("+00:00")
    assert dataclasses.replace(stamped, id="", started="", seconds=0) == result


def test_runs_made_at_once_get_ids_of_their_own(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda _: ResultFolder.create(tmp_path, "smoke").id, range(40)))
    assert len(set(ids)) == 40


@pytest.mark.parametrize("place", ["file", "file/below"])
def test_a_results_folder_that_cannot_be_made_is_bad_usage(tmp_path, place):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="--results"):
        ResultFolder.create(tmp_path / place, "validate")


def test_a_full_disk_is_a_rig_error_and_leaves_the_last_result_whole(run, monkeypatch):
    before = run.save(Result("validate"))

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RigError, match="No space left"):
        run.save(results.validate())
    assert load(run.folder) == before
    assert [path.name for path in run.folder.iterdir()] == ["result.json"]


def test_a_result_that_breaks_the_schema_is_not_written(run):
    with pytest.raises(codec.InvalidResult, match="verdict"):
        run.save(results.validate(trials=(results.trial("a", verdict="maybe"),)))
    assert list(run.folder.iterdir()) == []


def test_saving_after_each_trial_checks_each_trial_once(run, monkeypatch):
    checked, check = [], codec._check
    monkeypatch.setattr(codec, "_check", lambda document: (checked.append(document), check(document)))
    trials = tuple(results.trial(f"t{number}") for number in range(20))
    for done in range(1, 21):
        run.save(Result("bisect", trials=trials[:done]))
    assert [json.dumps(checked).count(f'"t{number}"') for number in range(20)] == [1] * 20
    assert load(run.folder).trials == trials


def test_a_trial_that_changed_since_the_last_save_is_saved_anew(run):
    first, second = results.trial("a"), results.trial("b")
    run.save(Result("validate", trials=(first, second)))
    second.seconds["smoke"] = 99.0
    changed = (dataclasses.replace(first, effect="fixes"), second)
    run.save(Result("validate", trials=changed))
    assert load(run.folder).trials == changed


def test_paths_and_names_that_are_not_utf8_are_saved_as_text(run):
    run.save(
        Result("apply", settings={"src": Path("a/b"), "trials": []}, trials=(results.trial("caf\udce9"),))
    )
    result = load(run.folder)
    assert (result.settings, result.trials[0].name) == ({"src": "a/b", "trials": []}, "caf\ufffd")


@pytest.mark.parametrize(
    "name", ["../../up", "/etc/x", "..", "", "x" * 999, "result.json", results.HOSTILE], ids=ascii
)
def test_a_kept_file_stays_in_the_runs_folder_whatever_its_name(run, name):
    relative = run.keep(name, name, b"\xff\r\n")
    run.save(Result("validate"))
    assert (run.folder / relative).resolve().parent.parent == run.folder
    assert (run.folder / relative).read_bytes() == b"\xff\r\n"


def test_files_kept_under_one_name_at_once_do_not_overwrite_each_other(run):
    with ThreadPoolExecutor(8) as pool:
        paths = list(pool.map(lambda number: run.keep("fix", "executor.log", str(number)), range(30)))
    assert [(run.folder / path).read_text() for path in paths] == [str(number) for number in range(30)]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged: it is not JSON"),
        (lambda text: "", "damaged: it is not JSON"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: "[]", "damaged: at \\$, .* not of type 'object'"),
        (lambda text: text.replace('"fail"', '"fine"'), "damaged: .*'fine'"),
        (lambda text: text.replace('"kind"', '"extra": 1, "kind"'), "damaged: .*'extra'"),
        (lambda text: text.replace("6.5", "NaN"), "damaged"),
        (lambda text: text.replace("6.5", "1e999"), "damaged"),
        (lambda text: text.replace("6.5", "9" * 400), "damaged"),
        (lambda text: '{"schema_version": 2, "other": 1}', "newer result format.*Upgrade"),
    ],
)
def test_a_damaged_or_newer_file_gets_a_short_clear_message(run, damage, message):
    run.save(results.validate(trials=()))
    file = run.folder / "result.json"
    file.write_text(damage(file.read_text()))
    with pytest.raises(UsageError, match=message) as raised:
        load(run.folder)
    assert len(str(raised.value)) < len(str(file)) + 250


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "result.json").open("wb") as file:
        file.truncate(store.MAX_RESULT_MB * 2**20 + 1)
    with pytest.raises(UsageError, match="over 200 MB"):
        load(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_result_that_went_through_windows_loads(run, encoding):
    result = run.save(results.validate())
    file = run.folder / "result.json"
    file.write_text(file.read_text(), encoding=encoding, newline="\r\n")
    assert load(file) == result


def test_a_damaged_run_is_listed_and_hides_no_other(tmp_path):
    runs = [saved(tmp_path) for _ in range(3)]
    (runs[1].folder / "result.json").write_text("{")
    listed = list_runs(tmp_path)
    assert [(entry.id, bool(entry.result)) for entry in listed] == [(r.id, r is not runs[1]) for r in runs]
    assert "damaged" in listed[1].problem


def test_the_latest_run_is_never_an_example_a_renamed_folder_or_an_empty_one(tmp_path):
    saved(tmp_path)
    latest = saved(tmp_path)
    saved(tmp_path).folder.rename(tmp_path / "zebra")
    saved(tmp_path / "examples").folder.rename(tmp_path / "examples" / "incident")
    ResultFolder.create(tmp_path, "smoke")
    assert find(tmp_path, None).parent == latest.folder
    assert find(tmp_path, "incident") == find(tmp_path, "examples/incident")


def test_a_run_is_found_by_id_path_or_the_start_of_its_id_alone(tmp_path):
    one, _ = saved(tmp_path), saved(tmp_path)
    file = one.folder / "result.json"
    for name in (one.id, one.id.removesuffix("-validate"), str(one.folder), str(file)):
        assert find(tmp_path, name) == file
    for name, message in (("2", "2 runs start"), ("nope", "no run"), ("x" * 999, "no run"), ("", "empty")):
        with pytest.raises(UsageError, match=message):
            find(tmp_path, name)
