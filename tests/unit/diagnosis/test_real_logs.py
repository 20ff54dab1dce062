"""logs/ holds what Fission v1.22.0's executor wrote in the lab, with each cause planted."""

import gzip
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.diagnosis.offline import explain_log, read_logs
from pipeline.diagnosis.reader import Reader
from tests.support.executor_log import grep

LOGS = Path(__file__).parent / "logs"
DECIDED = ["none", "validity-panic", "validity-rejects", "idle-timeout"]
CAUSES = [*DECIDED, "release-lost", "key-changes", "once-only", "release-race"]
QUOTED = (
    "choosing pod from pool",
    "relabel pod",
    "specializing pod",
    "added function service",
    "release idle function resources",
)
MESSAGES = (
    *QUOTED,
    "Not found in Cache",
    "chose pod",
    "calling fetcher",
    "specialized pod",
    "panic",
    "IsValid",
)


def text_of(name):
    return gzip.decompress((LOGS / f"{name}.log.gz").read_bytes()).decode()


def cause_of(text, function=None):
    return cause_of_files([text], function)


def cause_of_files(texts, function=None):
    reader = Reader(function)
    for text in texts:
        reader.read("executor.log", [text])
    return explain_log(reader.log, function)[0]


def is_honest(cause, truth):
    silent_on_reuse = cause.id == "undetermined" and not (cause.function or cause.candidates)
    kept = silent_on_reuse or truth in (cause.id, *cause.candidates)
    return kept and truth not in {other.id for other in cause.ruled_out}


@pytest.mark.parametrize("truth", CAUSES)
def test_a_whole_log_gives_its_cause_or_keeps_it_as_a_candidate(truth):
    cause = cause_of(text_of(truth))
    assert cause.id == (truth if truth in DECIDED else "undetermined")
    assert is_honest(cause, truth)


@pytest.mark.parametrize("truth", CAUSES)
def test_a_log_of_the_quoted_messages_alone_is_undetermined_with_a_command(truth):
    cause = cause_of(grep(text_of(truth), *QUOTED))
    assert cause.id == "undetermined"
    assert is_honest(cause, truth)
    assert cause.command.startswith("kubectl -n fission logs")


@pytest.mark.parametrize("truth", CAUSES)
@pytest.mark.parametrize("kept", ['"function"', '"level"', "pod", "poolmgr", "ache"])
def test_a_search_for_one_word_never_gives_a_wrong_cause(truth, kept):
    assert is_honest(cause_of(grep(text_of(truth), kept)), truth)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.sampled_from(CAUSES), st.sets(st.sampled_from(MESSAGES), max_size=4))
def test_no_choice_of_dropped_messages_gives_a_wrong_cause(truth, dropped):
    assert is_honest(cause_of(grep(text_of(truth), *dropped, invert=True)), truth)


@pytest.mark.parametrize("truth", CAUSES)
def test_neither_end_of_a_log_gives_another_fault(truth):
    lines = text_of(truth).splitlines(True)
    for cut in range(0, len(lines), max(1, len(lines) // 100)):
        for part in (lines[:cut], lines[cut:]):
            assert cause_of("".join(part)).id in (truth, "none", "undetermined"), cut


@pytest.mark.parametrize(("truth", "back"), [("validity-panic", 5), ("release-lost", 3), ("key-changes", 0)])
def test_a_tail_that_shows_one_cold_start_does_not_clear_the_executor(truth, back):
    lines = text_of(truth).splitlines(True)
    last = max(number for number, line in enumerate(lines) if "Not found in Cache" in line)
    assert cause_of("".join(lines[last - back :])).id == "undetermined"


@pytest.mark.parametrize("truth", CAUSES)
@pytest.mark.parametrize("order", [1, -1])
def test_a_log_rotated_into_several_files_never_gives_a_wrong_cause(truth, order):
    lines = text_of(truth).splitlines(True)
    for size in (3, 5, 7, 11, 16, 25, 40, 100):
        files = ["".join(lines[at : at + size]) for at in range(0, len(lines), size)]
        assert is_honest(cause_of_files(files[::order]), truth), size


def test_panics_that_match_no_cold_start_do_not_rule_the_panic_out():
    lines = text_of("validity-panic").splitlines(True)
    records, rest = (
        "".join(line for line in lines if line.startswith("{") is kept) for kept in (True, False)
    )
    for files in ([records, rest], [rest], [records + rest]):
        assert is_honest(cause_of_files(files), "validity-panic")


def test_the_routers_log_adds_its_retries():
    log = read_logs([str(LOGS / f"validity-panic{role}.log.gz") for role in ("", ".router")])
    assert "9 of 9 extra cold starts; the router logged 9 retry" in explain_log(log)[0].evidence[0].text


def test_a_starved_call_is_reported_beside_its_cause():
    cause = cause_of(text_of("quota"))
    assert cause.id == "validity-panic"
    assert "quota" in cause.consequences[0].text


def test_the_functions_of_one_log_are_told_apart():
    text = text_of("mixed")
    causes = [cause_of(text, function).id for function in ("fine", "once", "rare", "written")]
    assert causes == ["none", "once-only", "idle-timeout", "undetermined"]
