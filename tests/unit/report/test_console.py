import dataclasses
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from pipeline.model import CheckResult, PatchRecord, Result, Source
from pipeline.report.render import render
from pipeline.text import COLOUR_CODE
from tests.support import results

CHECKS = ("update", "burst", "recovery", "release", "go-test", "command")


def table(result, **options):
    return render(result, "table", **options)


def rows(text, name):
    lines = text.partition("\n\n")[2].splitlines()
    return [re.split(r"\s{2,}", line) for line in lines if line.startswith(name + " ")]


def flat(text):
    return " ".join(text.split())


def test_the_control_and_each_patch_get_a_row():
    text = table(results.validate())
    assert rows(text, "control") == [["control", "fail", "-", "0 -> 10", "10/10", "18s"]]
    assert rows(text, "live-read.patch") == [["live-read.patch", "pass", "fixes", "0 -> 1", "10/10", "18s"]]
    assert rows(text, "typo.patch") == [["typo.patch", "untestable", "-", "-", "-", "-"]]
    assert "\n    It does not compile: undefined: pod.\n" in text


def test_a_wide_terminal_gets_the_reason_beside_its_row():
    assert rows(table(results.validate(), width=140), "typo.patch")[0][-1].startswith("It does not compile")


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    name=st.text("ab/.-語", min_size=1, max_size=120),
    reason=st.text("abc 語", max_size=300),
    checks=st.lists(st.sampled_from(CHECKS), unique=True),
    width=st.integers(60, 200),
)
def test_any_table_fits_its_width_and_loses_no_text(name, reason, checks, width):
    more = tuple(CheckResult(check, "untestable") for check in checks)
    trial = results.trial(name, reason=reason, verdict="untestable", checks=(results.reuse(10), *more))
    text = table(Result("validate", trials=(trial, results.trial("other", effect="regresses"))), width=width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert name in "".join(text.split())
    assert "".join(reason.split()) in "".join(text.split())
    assert text.partition("\n\n")[2].count("untestable") == 1 + len(checks)


def test_wide_characters_do_not_shift_the_columns():
    text = table(results.validate(trials=(results.trial("修正.patch", 10),)))
    assert len({cell_len(line.partition("fail")[0]) for line in text.splitlines() if "10/10" in line}) == 1


def test_each_check_gets_a_column_once_there_is_more_than_reuse():
    trial = results.trial("fix", checks=(results.reuse(1), CheckResult("update", "fail")))
    text = table(Result("validate", control=results.trial("control"), trials=(trial,)))
    assert [rows(text, name)[0][-2:] for name in ("Trial", "control", "fix")] == [
        ["reuse", "update"],
        ["pass", "-"],
        ["pass", "fail"],
    ]
    assert "reuse" not in table(results.validate())


def test_of_several_functions_the_row_shows_the_one_that_failed():
    trial = results.trial("deployed", 10, checks=(results.reuse(1), results.reuse(10)))
    assert "0 -> 10" in rows(table(Result("smoke", trials=(trial,))), "deployed")[0]


@pytest.mark.parametrize("lead", ["$ ", "  "])
def test_a_command_in_a_note_is_never_wrapped(lead):
    text = table(results.validate(notes=(f"{'word ' * 40}\n{lead}{results.COMMAND}",)))
    assert [line.strip() for line in text.splitlines() if len(line) > 80] == [
        f"{lead}{results.COMMAND}".strip()
    ]


def test_a_warning_is_said_once_and_a_repair_is_always_said():
    trials = tuple(results.trial(name, warnings=("Careful.",)) for name in "ab")
    mended = results.trial("c", patch=PatchRecord("c", "0", repairs=("CRLF line ends",)))
    text = table(results.validate(trials=(*trials, mended)))
    assert text.count("Careful.") == 1
    assert "Warning (a, b): Careful." in text
    assert "Warning (c): Repaired: CRLF line ends" in text


@pytest.mark.parametrize("kind", ["build", "roll"])
def test_an_image_is_shown_whole(kind):
    assert results.IMAGE in table(Result(kind, trials=(results.trial("fix"),))).split()


def test_a_run_that_was_cut_short_says_so():
    assert "has not finished" in table(results.validate(status="running"))
    assert "The restore failed." in table(results.validate(problem="The restore failed."))


def test_a_bisect_ends_with_the_culprit_and_the_evidence_on_both_sides():
    text = flat(table(results.bisect()))
    culprit, parent = results.commit(9), results.commit(8)
    assert (
        f"Commit {culprit} Author The Sample Subject Change number 9 Confidence 99.9% Files a.go b.go" in text
    )
    assert f"Before {parent[:8]}: 1 pass." in text
    assert f"After {culprit[:8]}: 2 fail." in text


def test_when_the_parent_was_not_tried_the_evidence_names_the_commit_that_was():
    trials = tuple(trial for trial in results.bisect().trials if trial.commit != results.commit(8))
    assert f"Before {results.commit(7)[:8]}, the nearest tried: 1 pass." in flat(
        table(results.bisect(trials=trials))
    )


def test_a_fix_is_not_called_a_bad_commit():
    assert "first bad commit" in table(results.bisect())
    assert "first fixed commit" in table(results.bisect(commits=results.bisect().commits[::-1]))


def test_an_undecided_bisect_lists_its_suspects_and_names_no_culprit():
    text = table(results.bisect(culprit=None, suspects=(results.commit(9), results.commit(10))))
    assert "Undecided: 2 suspects" in text
    assert f"- {results.commit(10)[:8]} Change number 10" in text
    assert "Culprit" not in text


def test_a_nightly_shows_its_tip_and_history():
    text = table(results.nightly())
    assert f"Tip {results.commit(15)[:8]} Change number 15 Verdict fail" in flat(text)
    assert rows(text, "2026-03-03")[0][1:3] == [results.commit(10)[:8], "untestable"]


def test_an_older_night_does_not_speak_for_a_tip_that_was_not_recorded():
    assert "Tip" not in table(dataclasses.replace(results.nightly(), source=Source(results.commit(99))))


def test_a_diagnosis_shows_every_part_of_its_cause():
    text = table(Result("diagnose", cause=results.cause(id="undetermined", candidates=("a", "b"))))
    parts = ("Cause: undetermined", "a, b", "| http: panic", "quota ran out", "once-only:", "manager.go:289")
    places = [text.index(part) for part in (*parts, "Try the live read.", results.COMMAND, "+\tnew()")]
    assert places == sorted(places)


def test_colour_changes_nothing_else():
    coloured = table(results.validate(), colour=True)
    assert "\x1b[32mpass" in coloured
    assert COLOUR_CODE.sub("", coloured) == table(results.validate())


@pytest.mark.parametrize("result", results.every_kind(), ids=lambda result: result.kind)
def test_users_text_cannot_drive_the_terminal(result):
    text = table(results.hostile(result))
    assert "<script>" in text
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e\udc80]", text)
