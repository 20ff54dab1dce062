import dataclasses
import gzip
import json
import random
import re
import zipfile
from datetime import timedelta
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.diagnosis import records
from pipeline.diagnosis.offline import explain_log, read_logs
from pipeline.diagnosis.reader import Reader
from pipeline.errors import UsageError
from tests.support.executor_log import EPOCH, ExecutorLog
from tests.support.log_exports import FORMS, POD, Line, compact, dumped, lines_of, table

REAL = {
    path.name: gzip.decompress(path.read_bytes()).decode()
    for path in sorted((Path(__file__).parent / "logs").glob("*.gz"))
}


def log_of(text, piece=1 << 20):
    reader = Reader()
    reader.read("saved", (text[at : at + piece] for at in range(0, len(text), piece)))
    return reader.log


def answer(log):
    """All that is said, but for the quoted JSON, whose keys an exporter may have sorted."""
    cause, notes = explain_log(log)
    texts = [finding.text for finding in (*cause.evidence, *cause.consequences)]
    return dataclasses.replace(cause, evidence=(), consequences=()), texts, notes, log.errors.described()


def idle():
    log = ExecutorLog().boot()
    for index in range(3):
        log.miss().start().wait(130).release(index)
    return log


def troubled(console=False):
    log = ExecutorLog(console=console).boot().denied().leak("validity-panic", 3).wait(5)
    return log.fail("no module named hello", "other").crash().wait(9).boot("bbbbbbbb").miss().start("third")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("form", FORMS)
def test_a_real_log_gives_the_plain_answer_in_each_form_and_order(form, order):
    chance = random.Random(f"{form} {order}")
    for name in chance.sample(list(REAL), 3):
        pod = "router-5d-abcde" if "router" in name else POD
        wrapped = FORMS[form](lines_of(REAL[name], pod)[::order])
        assert answer(log_of(wrapped, chance.randint(1000, 100_000))) == answer(log_of(REAL[name])), name


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("console", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_errors_and_stacks_survive_each_form_and_order(form, console, order):
    text = troubled(console).text
    found = answer(log_of(FORMS[form](lines_of(text)[::order])))
    assert found == answer(log_of(text))
    assert found[0].id == "validity-panic"
    assert [error.kind for error in found[3]] == ["crash", "panic", "forbidden", "specialization"]


@pytest.mark.parametrize("form", ["stern json", "cloudwatch events"])
def test_an_envelope_hides_neither_the_function_nor_the_releases(form):
    cause = explain_log(log_of(FORMS[form](lines_of(idle().text))))[0]
    assert (cause.id, cause.function) == ("idle-timeout", "default/hello")


@pytest.mark.parametrize("form", ["logcli", "csv"])
def test_three_functions_with_a_pod_each_are_not_taken_for_one(form):
    text = ExecutorLog().boot().miss().start("a").miss().start("b").miss().start("c").text
    cause, notes = explain_log(log_of(FORMS[form](lines_of(text))))
    assert (cause.id, cause.function) == ("none", "default/a")
    assert "default/b (none), default/c (none)" in notes[0]


@pytest.mark.parametrize("console", [False, True])
@pytest.mark.parametrize("header", [0, 1])
def test_a_table_needs_no_column_that_is_known_by_name(console, header):
    text = troubled(console).text
    rows = table({"Zeit": line.iso, "Zeile": line.text} for line in lines_of(text)).splitlines(True)
    assert answer(log_of("".join(rows[1 - header :]))) == answer(log_of(text))


def test_misses_that_stand_below_their_cold_starts_accuse_no_validity_check():
    cause = explain_log(log_of(FORMS["logcli"](lines_of(ExecutorLog().leak("busy").text)[::-1])))[0]
    assert cause.candidates == ("release-lost", "key-changes", "release-race")


@pytest.mark.parametrize("name", ["validity-panic.log.gz", "release-lost.log.gz"])
@pytest.mark.parametrize("form", ["csv", "plain"])
def test_newest_first_may_keep_entries_of_one_millisecond_oldest_first(name, form):
    lines = sorted(lines_of(REAL[name]), key=lambda line: -line.ms)
    assert answer(log_of(FORMS[form](lines))) == answer(log_of(REAL[name]))


def test_a_miss_just_below_a_cold_start_of_the_same_millisecond_may_be_its_own():
    log = ExecutorLog().miss().start()
    for _ in range(4):
        log.wait(20).choose().wait(-0.002).miss().finish()
    text = "".join(f"{line}\n" for _, line in log.entries)
    assert explain_log(log_of(text))[0].id == "undetermined"


@pytest.mark.parametrize("form", ["logcli", "google json", "csv"])
def test_a_stack_may_be_one_entry_of_several_lines(form):
    log = ExecutorLog().leak("validity-panic")
    entries = [Line(text, EPOCH + timedelta(seconds=at)) for at, text in log.entries]
    assert answer(log_of(FORMS[form](entries[::-1]))) == answer(log_of(log.text))


@pytest.mark.parametrize("form", ["stern", "stern json", "logcli", "loki api", "google json", "grafana csv"])
def test_the_pods_of_one_export_are_kept_apart(form):
    one, two = ExecutorLog().boot().miss().start(), ExecutorLog("bbbbbbbb", now=0.003).boot().miss().start()
    lines = sorted([*lines_of(one.text), *lines_of(two.text, "executor-1-other")], key=lambda line: line.time)
    log = log_of(FORMS[form](lines))
    assert {start.executor for start in log.functions["default/hello"].starts} == {"aaaaaaaa", "bbbbbbbb"}
    assert log.errors.described() == ()


@pytest.mark.parametrize("order", [1, -1])
def test_a_log_longer_than_the_sample_of_its_order_is_read_whole(monkeypatch, order):
    monkeypatch.setattr(records, "_RECORDS_THAT_SHOW_THE_ORDER", 60)
    text = ExecutorLog().leak("validity-panic", 40).text
    cause = explain_log(log_of(FORMS["plain"](lines_of(text)[::order])))[0]
    assert "39 of 39" in cause.evidence[0].text


@pytest.mark.parametrize(
    ("form", "order", "why"),
    [
        ("csv", 1, "one JSON, CSV or YAML document"),
        ("plain", -1, "oldest line first"),
        ("stern json", 1, None),
    ],
)
def test_only_what_cannot_stream_has_a_limit(monkeypatch, form, order, why):
    monkeypatch.setattr(records, "_RECORDS_THAT_SHOW_THE_ORDER", 60)
    monkeypatch.setattr(records, "MOST_CHARACTERS", 5000)
    text = FORMS[form](lines_of(ExecutorLog().leak("validity-rejects", 60).text)[::order])
    if why:
        with pytest.raises(UsageError, match=why):
            log_of(text)
    else:
        assert explain_log(log_of(text))[0].id == "validity-rejects"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: "".join(f"{json.loads(line)!r}\n" for line in text.splitlines()),
        lambda text: "".join(line[:110] + "\n" for line in text.splitlines()),
        lambda text: text.replace('"release idle function resources",', '"release idle function resources"'),
        lambda text: FORMS["cloudwatch events"](lines_of(text))[:-2000],
        lambda text: FORMS["grafana json"](lines_of(text))[:-2000],
        lambda text: FORMS["loki api"](lines_of(text))[:-200],
        lambda text: dumped(lines_of(text))[:-200],
        lambda text: "".join(compact({"message": "n1", "entry": line}) + "\n" for line in text.splitlines()),
        lambda text: compact([{"message": "n1", "entry": line} for line in text.splitlines()]),
        lambda text: "".join(line * 2 for line in text.splitlines(keepends=True)),
        lambda text: text * 2,
    ],
)
def test_what_was_not_understood_is_said_and_rules_nothing_out(spoil):
    cause = explain_log(log_of(spoil(idle().text)))[0]
    assert (cause.id, cause.ruled_out) == ("undetermined", ())
    assert "could not be read" in cause.summary
    assert "idle-timeout" in cause.candidates


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    st.recursive(
        st.none()
        | st.integers()
        | st.sampled_from(["error", "panic: x", "choosing pod from pool", "9" * 19]),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(
                st.sampled_from(
                    ["msg", "ts", "level", "error", "function", "log", "time", "labels", "field", "value"]
                ),
                inner,
            )
        ),
    )
)
def test_json_of_any_shape_gets_an_answer(value):
    for text in (compact(value) + "\n", json.dumps(value, indent=1)):
        assert explain_log(log_of(text))[0].id == "undetermined"


@pytest.fixture
def dump(tmp_path):
    status = {"restartCount": 4, "lastState": {"terminated": {"reason": "OOMKilled"}}}
    files = {
        f"fission-components-pod-log/fission_{POD}_812_executor.txt": dumped(
            lines_of(REAL["validity-panic.log.gz"])
        ),
        "fission-components-pod-log/fission_router-5d-abcde_9_router.txt": yaml.dump(
            REAL["validity-panic.router.log.gz"], default_style="|"
        ),
        "fission-components-pod-log/fission_timer-5d-abcde_9_timer.txt": '""\n',
        "fission-components-pod-spec/fission_router-5d-abcde_9.txt": yaml.dump(
            {"status": {"containerStatuses": [status]}}
        ),
        "fission-components-pod-spec/fission_timer-5d-abcde_9.txt": "status: {}\n",
        "fission-function-pod-log/default_poolmgr-web-1_3_web.txt": "|\n  panic: in the user's own code\n",
    }
    with zipfile.ZipFile(tmp_path / "dump.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(f"3f2a/{name}", text)
        archive.extractall(tmp_path / "fission-dump")
    return tmp_path


@pytest.mark.parametrize("name", ["dump.zip", "fission-dump", "fission-dump/3f2a"])
def test_a_support_dump_is_read_as_an_archive_or_a_folder(dump, name):
    log = read_logs([str(dump / name)])
    assert "9 of 9 extra cold starts; the router logged 9 retry" in explain_log(log)[0].evidence[0].text
    errors = {error.kind: error for error in log.errors.described()}
    assert set(errors) == {"panic", "restart", "network"}
    assert errors["restart"].text.startswith("The router restarted 4 times")
    assert "OOMKilled" in errors["restart"].lines[0]


@pytest.mark.parametrize("style", ["|", '"'])
@pytest.mark.parametrize("filler", ["step done ", "übersetzt → ", "x"])
def test_the_lines_that_a_dump_has_cut_are_whole_again(tmp_path, style, filler):
    builds, calls = ExecutorLog(), ExecutorLog()
    for number in range(120):
        output = f"{'z' * number} {filler * 900}\nno such module: ledger\nerror waiting for cmd"
        builds.complain("error building package", output, "buildermgr/pkgwatcher.go:1")
        calls.say("request returned failure status code", "publisher/p.go:1", "error", status_code=502)
    folder = tmp_path / "fission-components-pod-log"
    folder.mkdir()
    for pod, log in (("buildermgr-1-a", builds), ("timer-1-b", calls)):
        lines = (json.dumps(json.loads(line), ensure_ascii=False).encode() for line in log.text.splitlines())
        pieces = [
            line[at : at + 4096].decode(errors="surrogateescape")
            for line in lines
            for at in range(0, len(line) + 1, 4096)
        ]
        # Go puts a replacement character for each byte of a character that was split.
        pieces = [re.sub("[\udc80-\udcff]", "\ufffd", piece) for piece in pieces]
        form = FORMS["dump, block" if style == "|" else "dump, quoted"]
        (folder / f"fission_{pod}_1_c.txt").write_text(form([Line(one, EPOCH) for one in pieces]), "utf-8")
    errors = read_logs([str(tmp_path)]).errors.described()
    assert [(error.component, error.count) for error in errors] == [("buildermgr", 120), ("timer", 120)]
    assert errors[0].lines[0].endswith("no such module: ledger\nerror waiting for cmd")


@pytest.mark.parametrize("piece", [50, 1 << 20])
def test_spread_json_is_read_though_plain_lines_come_first(monkeypatch, piece):
    monkeypatch.setattr(records, "BLOCK", max(piece, 5000))
    log = ExecutorLog()
    for _ in range(12):
        log.denied()
    text = log.leak("validity-panic").text
    assert answer(log_of(FORMS["cloudwatch tail, json"](lines_of(text)), piece)) == answer(log_of(text))


def test_an_archive_or_folder_that_is_no_dump_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("notes.txt", "hello")
    for name in (tmp_path / "other.zip", tmp_path):
        with pytest.raises(UsageError, match="fission support dump"):
            read_logs([str(name)])


def test_a_damaged_dump_is_refused(dump):
    data = bytearray((dump / "dump.zip").read_bytes())
    data[200:260] = bytes(60)
    (dump / "dump.zip").write_bytes(data)
    with pytest.raises(UsageError, match="again"):
        read_logs([str(dump / "dump.zip")])


@pytest.mark.parametrize("prefix", ["12-", "[executor]", "node;", '"'])
def test_a_crash_is_seen_though_no_space_follows_the_prefix(prefix):
    log = log_of(ExecutorLog().boot().miss().start().text + f"{prefix}panic: boom\n")
    assert explain_log(log)[0].summary == "The executor crashed once."


def test_a_timeout_that_only_the_routers_http_client_logged_is_a_timeout():
    line = "2026/01/01 07:07:38 [ERR] POST http://executor/v2/getServiceForFunction request failed: timeout\n"
    [error] = log_of(line).errors.described()
    assert error.text == "The executor did not provide a pod in time. The router logged this once."
