import gzip
import json

import pytest

from pipeline.diagnosis import records
from pipeline.diagnosis.offline import explain_log, read_logs
from pipeline.diagnosis.reader import MOST_FUNCTIONS, MOST_STARTS, Reader
from pipeline.errors import UsageError
from tests.support.executor_log import ExecutorLog, grep, merged


def cause_of(*texts, function=None):
    reader = Reader(function)
    for text in texts:
        reader.read("executor.log", [text])
    return explain_log(reader.log, function)[0]


def cause_of_file(folder, data):
    (folder / "saved").write_bytes(data)
    return explain_log(read_logs([str(folder / "saved")]))[0]


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(True))


FORMS = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "gzip of utf-16": lambda text: gzip.compress(text.encode("utf-16")),
    "colour": lambda text: text.replace("pod", "\x1b[01;31m\x1b[Kpod\x1b[m\x1b[K").encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "prefix": lambda text: prefixed("[pod/executor-1/executor] ", text).encode(),
    "stray bytes": lambda text: b"\xff\x00\xfe\n" + text.encode(),
    "docker": lambda text: "".join(json.dumps({"log": line}) + "\n" for line in text.splitlines()).encode(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("console", [False, True])
@pytest.mark.parametrize("cause", ["validity-panic", "validity-rejects"])
def test_a_log_gives_the_same_cause_however_it_was_saved(tmp_path, cause, console, form):
    found = cause_of_file(tmp_path, FORMS[form](ExecutorLog(console=console).leak(cause).text))
    assert (found.id, found.function) == (cause, "default/hello")


def test_lines_that_straddle_blocks_are_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "BLOCK", 400)
    text = "x" * 5000 + "\n" + ExecutorLog().leak("validity-panic").text
    assert "4 of 4" in cause_of_file(tmp_path, text.encode()).evidence[0].text


def test_a_log_that_stops_short_does_not_clear_the_executor(tmp_path):
    data = ExecutorLog().boot().miss().start().say("created pool for the environment").text.encode()
    assert cause_of_file(tmp_path, data).id == "none"
    for cut in (data[:-9], gzip.compress(data)[:-6]):
        cause = cause_of_file(tmp_path, cut)
        assert cause.id == "undetermined"
        assert "kubectl" in cause.command


@pytest.mark.parametrize("data", [b"", b"hello\n", bytes(range(256)) * 50, b"choosing pod from pool {[" * 3])
def test_a_file_that_is_no_executor_log_is_undetermined(tmp_path, data):
    assert cause_of_file(tmp_path, data).id == "undetermined"


@pytest.mark.parametrize(("data", "why"), [(b"PK\x03\x04rest", "zip"), (b"\x1f\x8bnonsense", "damaged")])
def test_an_unreadable_archive_is_refused(tmp_path, data, why):
    with pytest.raises(UsageError, match=why):
        cause_of_file(tmp_path, data)


def test_each_function_of_a_mixed_log_gets_its_own_cause():
    log = ExecutorLog().miss().start("fine").wait(3).leak("validity-panic", function="one").wait(5)
    log.leak("validity-rejects", 3, function="two")
    causes = {name: cause_of(log.text, function=name).id for name in ("fine", "one", "default/two", "absent")}
    assert list(causes.values()) == ["none", "validity-panic", "validity-rejects", "undetermined"]
    assert cause_of(log.text).function == "default/one"


def test_a_miss_that_two_functions_could_own_is_given_to_neither():
    log = ExecutorLog().miss().start("busy").miss().start("once")
    for _ in range(4):
        log.miss().choose("once").choose("busy").finish("once").finish("busy").wait(1)
    cause = cause_of(log.text, function="busy")
    assert cause.id == "undetermined"
    assert "release-lost" in cause.candidates


def test_another_functions_panics_are_not_borrowed():
    log = ExecutorLog().miss().start("panics").miss().start("busy")
    for _ in range(4):
        log.panic().wait(0.5).miss().start("busy").wait(0.15).miss().start("panics").wait(3)
    assert cause_of(log.text, function="busy").id == "undetermined"


def test_a_panic_elsewhere_is_not_a_validity_panic():
    log = ExecutorLog().miss().start()
    for _ in range(3):
        log.panic("poolmgr.(*GenericPoolManager).getPool(0xc000)").wait(1).miss().start()
    assert cause_of(log.text).id == "undetermined"


def test_a_cold_start_after_a_restart_is_no_repeat():
    log = ExecutorLog().boot().miss().start().wait(9).boot("bbbbbbbb").miss().start()
    assert cause_of(log.text).id == "none"


def test_different_faults_before_and_after_a_restart_are_both_named():
    log = ExecutorLog().leak("validity-panic").wait(9).boot("bbbbbbbb").leak("validity-rejects")
    assert cause_of(log.text).candidates == ("validity-panic", "validity-rejects")


def test_executors_that_take_turns_are_split():
    one, two = ExecutorLog(), ExecutorLog("bbbbbbbb", now=1)
    for log in (one, two):
        log.miss().start().wait(2).miss().start()
    assert cause_of(one.text, two.text).id == cause_of(merged(one, two)).id == "split-executors"


def test_concurrent_cold_starts_are_no_repeats():
    log = ExecutorLog().miss().choose().miss().choose().miss().choose().finish().finish().finish()
    assert cause_of(log.text).id == "none"


def test_one_refused_pod_names_no_cause():
    cause = cause_of(ExecutorLog().leak("validity-rejects", 2).text)
    assert cause.id == "undetermined"
    assert {"validity-rejects", "pod-unready"} <= set(cause.candidates)


def test_a_router_that_asks_for_capacity_is_not_taken_for_a_refusal():
    assert cause_of(ExecutorLog(claim_file="gp_pod.go").leak("validity-rejects").text).id == "undetermined"


def test_once_only_is_named_when_other_misses_show_that_the_log_keeps_them():
    log = ExecutorLog().miss().start("other").leak("once-only").wait(120).release(1, 2, 3, 4, 5)
    assert cause_of(log.text).id == "once-only"
    assert cause_of(grep(log.text, "other", "Not found", invert=True)).id == "undetermined"


def test_a_websocket_release_is_not_an_idle_release():
    log = ExecutorLog()
    for index in range(3):
        log.miss().start().wait(9).say(
            "release idle function resources due to  inactivity", pod=log.pods[index]
        )
    assert cause_of(log.text).id == "undetermined"


def test_a_refusal_at_the_concurrency_limit_is_not_taken_for_reuse():
    log = ExecutorLog().miss().start().miss().say("error getting service for function", function_name="hello")
    assert cause_of(log.text).id == "undetermined"


def test_overlapping_files_count_each_cold_start_once():
    text = ExecutorLog().leak("validity-rejects").text
    cause = cause_of(grep(text, "choosing", "added"), text, text)
    assert cause.id == "validity-rejects"
    assert "4 of 4" in cause.evidence[0].text


def test_a_log_exported_newest_first_gives_the_same_answer():
    text = ExecutorLog().leak("busy").text
    assert cause_of("".join(reversed(text.splitlines(True)))) == cause_of(text)


def test_what_is_kept_is_bounded_and_spares_the_wanted_function():
    log = ExecutorLog().leak("validity-rejects", MOST_STARTS + 50)
    for number in range(MOST_FUNCTIONS + 5):
        log.choose(f"f{number}").finish(f"f{number}")
    reader = Reader("hello")
    reader.read("executor.log", [log.text])
    assert len(reader.log.functions) == MOST_FUNCTIONS
    assert len(reader.log.functions["default/hello"].starts) == MOST_STARTS
    assert explain_log(reader.log, "hello")[0].id == "validity-rejects"
