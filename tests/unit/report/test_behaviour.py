"""Changes in behaviour, in every format."""

import csv
import dataclasses
import io
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from pipeline.model import CheckResult
from pipeline.report import behaviour, overview, wording
from pipeline.report.codec import decode
from pipeline.report.render import render
from tests.support import results
from tests.support.results import change, changed

FOR_READING = ("table", "markdown", "html", "junit")
every_form = pytest.mark.parametrize("form", FOR_READING)
both_kinds = pytest.mark.parametrize("kind", ["validate", "gate"])


def flat(result, form):
    return " ".join(render(result, form).rpartition("</style>")[2].split())


def passing(*changes, kind="validate"):
    return changed(kind, verdict="pass", effect="unchanged", not_deployed=(), changes=changes)


def hundreds():
    return tuple(
        change(n, path=f"path{n}" * 200, candidate={"a": "x" * 5000}, harm="lost" if n % 2 else None)
        for n in range(400)
    )


def test_like_changes_are_one_entry_and_harm_comes_first():
    assert [(one.label, one.where, len(one.ids)) for one in behaviour.entries(changed().trials[0])] == [
        ("harm: lost", "Request", 1),
        ("harm: lost", "Object", 5),
        ("harm: lost, accepted", "Chart", 1),
        ("change", "Log", 1),
    ]


def test_one_header_at_the_calls_of_several_triggers_is_one_entry():
    alike = [change(n, path=f"heard.${{{name}}}.headers.X-New") for n, name in enumerate(("full", "waiting"))]
    assert len(behaviour.entries(passing(*alike, change(path="heard.${full}.url")).trials[0])) == 2


def test_changes_that_only_look_alike_stay_apart():
    unlike = [change(control=value) for value in (1, "1", True, "", [], "(nothing)")]
    unlike += [change(harm="lost"), change(harm="lost", accepted=True), change(), change(where="chart")]
    reordered = [change(control={"a": 1, "b": 2}), change(control={"b": 2, "a": 1})]
    assert len(behaviour.entries(passing(*unlike, *reordered).trials[0])) == len(unlike) + 1


@every_form
@both_kinds
def test_the_verdict_and_the_gaps_come_before_the_details_of_the_changes(kind, form):
    text = flat(changed(kind), form)
    text = text.partition("</testcase> <system-out>")[2] if form == "junit" else text
    parts = ("no longer gets", "8 changes in behaviour: 6 harmful, 1 harmful but accepted.", "cmd/reporter")
    places = [text.index(part) for part in (*parts, "203.0.113.7", "smoke", "logged")]
    assert places == sorted(places)


def test_a_gate_tells_the_reviewer_what_was_not_tried_before_any_passing_check_or_the_control():
    text = render(changed("gate"), "markdown")
    parts = (
        "Something is worse",
        "changes in behaviour\n",
        "What was not tried",
        "7 checks passed",
        "| control",
    )
    assert [text.index(part) for part in parts] == sorted(map(text.index, parts))


@every_form
@both_kinds
def test_only_an_empty_list_is_no_change_in_behaviour(kind, form):
    texts = [flat(changed(kind, changes=changes), form) for changes in ((), None, (change(),))]
    assert ["no change in behaviour" in text.lower() for text in texts] == [True, False, False]


def test_a_gate_and_a_candidate_among_compared_ones_say_that_nothing_was_compared():
    mixed = results.validate(trials=(results.candidate("a", changes=()), results.candidate("b")))
    for result in (changed("gate", changes=None), mixed):
        assert flat(result, "table").count("Behaviour was not compared.") == 1


@every_form
def test_the_lines_to_paste_hold_every_id_of_unaccepted_harm_and_no_other(form):
    changes = (*hundreds(), change(999, harm="left", accepted=True))
    text = render(changed(changes=changes), form)
    ids = ",".join(one.id for one in changes[1:400:2])
    assert re.search(f"--accept {ids}[\n<]", text)
    assert re.search(f"Accept-Change: {ids}[\n<]", text)
    assert "Accept-Change" not in render(passing(change(), changes[-1]), form)


@pytest.mark.parametrize("form", ["table", "markdown"])
def test_hundreds_of_large_changes_take_little_room_and_the_rest_are_counted(form):
    text = flat(changed(changes=hundreds()), form)
    assert len(text) < 12_000
    assert "388 more changes, 188 of them harmful" in text


def test_the_page_has_every_change():
    changes = (*hundreds(), *(change(n) for n in range(400, 500)))
    page = render(changed(changes=changes), "html")
    assert [one for one in changes if f"{one.subject} " not in page or one.id not in page] == []


@pytest.mark.parametrize("form", ["table", "html"])
def test_long_values_are_cut_to_where_they_differ(form):
    before, after = ({"a": "x" * 50_000, "m": word, "z": "x" * 50_000} for word in ("earlier", "later"))
    text = render(passing(change(control=before, candidate=after)), form)
    assert ("earlier" in text, "later" in text, "more characters" in text) == (True, True, True)


def test_the_page_shortens_the_lines_that_both_sides_share():
    before = {f"key{number:03}": number for number in range(200)}
    [group] = behaviour.entries(passing(change(control=before, candidate=before | {"key100": 0})).trials[0])
    after = group.sides()["After"]
    assert ([line for line, differs in after if differs], len(after)) == (['  "key100": 0,'], 15)


def test_harm_alone_is_a_failure_for_programs():
    suite = ElementTree.fromstring(render(changed(), "junit"))
    *_, case = suite.iter("testcase")
    assert suite.get("failures") == "1"
    assert "6 harmful" in case.find("failure").get("message")
    assert '"203.0.113.7"' in case.find("system-out").text
    assert {one.get("name"): one.get("value") for one in case[0]}["harmful"] == "6"
    control, row = csv.DictReader(io.StringIO(render(changed(), "csv")))
    assert [row[key] for key in ("verdict", "changes", "harmful", "harmful_accepted")] == [
        "fail",
        "8",
        "6",
        "1",
    ]
    assert row["harmful_ids"] == ",".join(change(number).id for number in range(3, 9))
    assert row["changed"].startswith("request headers.X-Real-Ip; object spec.")
    assert (control["changes"], control["harmful"]) == ("", "")


@pytest.mark.parametrize(
    ("result", "headline"),
    [
        (passing(kind="gate"), "Nothing is worse than on the base."),
        (passing(change(), kind="gate"), "Nothing is worse than on the base, but behaviour changed."),
        (
            passing(change(harm="lost", accepted=True)),
            "No regression found, apart from harm that was accepted.",
        ),
    ],
)
def test_a_headline_says_that_a_pass_changed_behaviour(result, headline):
    assert wording.headline(result).startswith(headline)


@pytest.mark.parametrize("form", ["table", "markdown"])
def test_variations_are_counted_and_only_one_that_did_not_pass_is_named(form):
    checks = (*changed().trials[0].checks, CheckResult("vary-restart", "error"))
    text = flat(changed(checks=checks, changes=()), form)
    assert ("20 variations showed no harm." in text, re.findall(r"vary-\w+", text)) == (
        True,
        ["vary-restart"],
    )


@both_kinds
def test_users_text_in_a_change_stays_text(kind):
    def shape(text):
        tokens = MarkdownIt("commonmark").enable("table").parse(render(with_text(text), "markdown"))
        return [(token.type, [child.type for child in token.children or ()]) for token in tokens]

    def with_text(text):
        return results.hostile(changed(kind), text)

    assert shape(results.HOSTILE) == shape("plain")
    hostile = with_text(results.HOSTILE)
    assert not re.search("[\x00-\x08\x0b-\x1f\u202e\udc80]", render(hostile, "table"))
    assert not list(ElementTree.fromstring(render(hostile, "junit")).iter("script"))
    assert "--accept '=1+1" in render(hostile, "table")


def test_a_saved_result_shows_the_same_changes():
    assert render(decode(render(changed(), "json")), "table") == render(changed(), "table")


def test_a_comparison_of_two_runs_notices_other_changes():
    one, other = (dataclasses.replace(passing(change(number)), id=str(number)) for number in (1, 2))
    assert overview.comparison(one, other).rows[-1][-1] == "the changes in behaviour differ"
    assert overview.comparison(passing(), one).rows[-1][-1] == "changes 0 -> 1"
