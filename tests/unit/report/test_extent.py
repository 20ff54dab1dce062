"""What was deployed, which lines ran, and a pass that is partial, in every format."""

import csv
import dataclasses
import io
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.model import CheckResult, Line, PatchRecord, Result
from pipeline.process import run
from pipeline.report import overview, wording
from pipeline.report.attachments import Attachments
from pipeline.report.changed_lines import changed_lines
from pipeline.report.console import to_console
from pipeline.report.render import render
from pipeline.report.store import Saved
from tests.support import results
from tests.support.results import candidate, lines

FOR_READING = ("table", "markdown", "html", "junit")
FULL = candidate("a", effect="fixes", lines=lines(["a/b.go:1"], ["a/b.go:2"]))
UNDEPLOYED = dataclasses.replace(FULL, not_deployed=("cmd/cli/main.go",))
IDLE = dataclasses.replace(FULL, lines=lines(["a/b.go:1"], ["c/d.go:2"]))


def of(*trials, **changes):
    return results.validate(trials=trials, notes=(), **changes)


def under(text, name):
    """A row's cells, and the lines below its reason."""
    row, _, *below = re.search(rf"(?m)^{name}  .*(\n    .*)+", text)[0].split("\n")
    return re.split(r"\s{2,}", row), [line.strip() for line in below]


def test_the_table_counts_lines_and_says_what_was_deployed_and_what_never_ran():
    text = render(results.counted(), "table")
    assert under(text, "control") == (["control", "fail", "-", "0 -> 10", "10/10", "18s", "-"], [])
    assert "    Deployed: router.\n    None of its 2 changed lines ran.\n" in text
    assert under(text, "live-read.patch") == (
        ["live-read.patch", "pass", "fixes", "0 -> 1", "10/10", "18s", "2/3"],
        ["Deployed: router."],
    )
    assert under(text, "wide.patch") == (
        ["wide.patch", "pass (partial)", "fixes", "0 -> 1", "10/10", "18s", "1/4"],
        [
            "Deployed: router, timer.",
            "Not deployed: cmd/fission-cli/main.go.",
            "No changed line ran in pkg/timer.",
        ],
    )


def test_no_count_is_not_a_count_of_zero():
    assert "Lines" not in render(of(candidate("a")), "table")
    text = render(of(candidate("a", lines=lines()), candidate("b", lines=lines(missed=["b.go:1"]))), "table")
    assert (under(text, "a")[0][-1], under(text, "a")[1]) == ("-", ["Deployed: router."])
    assert (under(text, "b")[0][-1], under(text, "b")[1][-1]) == ("0/1", "Its one changed line did not run.")


@pytest.mark.parametrize("width", [60, 66, 72, 80, 100, 140])
@pytest.mark.parametrize(
    "checks", [(), (CheckResult("update", "pass"), CheckResult("recovery", "pass"))], ids=len
)
def test_the_table_fits_and_names_a_few_of_many_files(width, checks):
    many = candidate(
        "a-long-name-for-a-candidate.patch",
        effect="unchanged",
        checks=(results.reuse(1), *checks),
        not_deployed=tuple(f"cmd/fission-cli/command-{number}.go" for number in range(50)),
        lines=lines([f"a.go:{number}" for number in range(1000)]),
    )
    text = render(of(many), "table", width=width)
    assert max(map(len, text.splitlines())) <= width
    assert "1000/1000" in text
    assert "command-2.go, and 47 more." in " ".join(text.split())


@pytest.mark.parametrize("form", FOR_READING)
def test_only_a_pass_that_left_something_untried_is_called_partial(form):
    failed = dataclasses.replace(IDLE, verdict="fail", effect="unchanged")
    said = ["pass (partial)" in render(of(trial), form) for trial in (FULL, UNDEPLOYED, IDLE, failed)]
    assert said == [False, True, True, False]


@pytest.mark.parametrize(
    ("result", "headline"),
    [
        (of(IDLE), "a fixes the fault, but its pass is partial."),
        (of(IDLE, FULL), "2 of 2 candidates fix the fault, but one pass is partial."),
        (of(IDLE, UNDEPLOYED), "2 of 2 candidates fix the fault, but 2 passes are partial."),
        (of(IDLE, FULL, control=None), "1 pass, 1 pass (partial)."),
        (of(IDLE, control=results.trial("c")), "No regression found. Candidates: 1 pass (partial)."),
        (Result("roll", trials=(UNDEPLOYED,)), "1 of 1 rolled, but its pass is partial."),
    ],
)
def test_a_headline_says_that_a_pass_is_partial(result, headline, tmp_path):
    assert [form for form in FOR_READING if headline not in render(result, form)] == []
    assert overview.listing([Saved("id", result)]).document["runs"][0]["summary"] == headline


@pytest.mark.parametrize("result", results.every_kind()[:-1], ids=lambda result: result.kind)
def test_a_result_without_these_facts_says_nothing_of_them(result):
    for form in (*FOR_READING, "csv"):
        assert not re.search("Deployed|[ _]deployed[:,]|partial|Lines", render(result, form)), form


def test_markdown_lists_the_lines_that_did_not_run_as_a_bounded_list_of_ranges():
    text = render(results.counted(), "markdown")
    assert (
        "- wide.patch: 3 of 4 changed lines\n  ```\n  pkg/timer/timer.go:20-21\n  pkg/timer/timer.go:24\n"
        in text
    )
    assert "Not deployed: cmd/fission-cli/main.go. No changed line ran in pkg/timer. |" in text
    scattered = lines(missed=["b.go:2", "a.go:1", *(f"c.go:{2 * number}" for number in range(5000))])
    text = render(of(candidate("a", lines=scattered)), "markdown")
    assert "  a.go:1\n  b.go:2\n" in text
    assert (text.count("c.go:"), "and 4972 more" in text) == (28, True)


def test_csv_adds_its_columns_after_the_others_and_changes_none_of_them():
    new = results.counted()
    bare = [dataclasses.replace(t, deployed=(), not_deployed=(), lines=None) for t in wording.all_trials(new)]
    old = dataclasses.replace(new, control=bare[0], trials=tuple(bare[1:]))
    before, after = (list(csv.reader(io.StringIO(render(one, "csv")))) for one in (old, new))
    assert [row[:-5] for row in after] == before
    assert [row[-5:] for row in after] == [
        ["partial", "deployed", "not_deployed", "lines_changed", "lines_ran"],
        ["false", "router; executor; timer", "", "", ""],
        ["true", "router", "", "2", "0"],
        ["false", "router", "", "3", "2"],
        ["true", "router; timer", "cmd/fission-cli/main.go", "4", "1"],
    ]


def test_junit_passes_a_partial_pass_and_says_what_it_is():
    *_, failed, full, partial = ElementTree.fromstring(render(results.counted(), "junit")).iter("testcase")
    assert [case.get("name") for case in (failed, full, partial)] == [
        "generation.patch",
        "live-read.patch",
        "wide.patch (partial)",
    ]
    assert [child.tag for child in partial] == ["properties", "system-out"]
    assert {one.get("name"): one.get("value") for one in partial[0]}["partial"] == "true"
    assert {one.get("name"): one.get("value") for one in failed[0]}["lines_ran"] == "0"
    assert partial[1].text.startswith("pass (partial): ")
    assert "Not deployed: cmd/fission-cli/main.go." in partial[1].text


def test_a_comparison_tells_a_partial_pass_from_a_full_one_and_keeps_the_verdicts_that_scripts_know():
    shown = overview.comparison(of(FULL, id="1"), of(UNDEPLOYED, id="2"))
    change = "pass -> pass (partial)"
    assert shown.document["trials"][1] == {
        "name": "a", "earlier": "pass", "later": "pass", "change": change, "partial": "later",
    }  # fmt: skip
    same = overview.comparison(of(IDLE, id="1"), of(IDLE, id="2"))
    assert to_console(same.blocks, 80, colour=False).count("pass (partial)") == 2
    assert same.rows[-1] == ("a", "pass", "pass", "none", "earlier later")
    assert overview.comparison(of(FULL), of(FULL)).rows[0] == ("name", "earlier", "later", "change")


@pytest.mark.parametrize("context", [0, 3])
@pytest.mark.parametrize("name", ["a.go", "with space.go", 'caf\u00e9 "x".go'])
def test_each_change_of_a_real_diff_is_found_at_its_line_in_the_patched_file(tmp_path, name, context):
    kept = [f"kept {number}" for number in range(10)]
    sides = {
        "a": ["altered", *kept, "-- gone", "gone too", "after", "end"],
        "b": ["new", "++ b/other.go", *kept, "after", "last"],
    }
    for side, content in sides.items():
        (tmp_path / side).mkdir()
        (tmp_path / side / name).write_text("\n".join(content))
    argv = ["git", "diff", "--no-index", "--no-prefix", f"-U{context}", "a", "b"]
    diff = run(argv, cwd=tmp_path, seconds=30, check=False).stdout.split("\n")
    assert {diff[at]: line for at, line in changed_lines(diff).items()} == {
        "+new": Line(name, 1),
        "+++ b/other.go": Line(name, 2),
        "--- gone": Line(name, 13),
        "+last": Line(name, 14),
    }


PIECES = ["+++ ", '"', "\\", "777", "@@ -1 +1 @@", "@@ -1,0 +2,9 @@", f"@@ -1 +{'9' * 5000} @@", *"+- \u00e9"]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), max_size=12))
def test_in_a_damaged_diff_only_signed_lines_are_taken_for_changes(diff):
    assert all(diff[at][0] in "+-" for at in changed_lines(diff))


def test_only_counted_lines_are_marked(tmp_path):
    (tmp_path / "counted.diff").write_text(results.COUNTED_DIFF)
    quoted = Attachments(tmp_path).patch("counted.diff", results.counted().trials[-1].lines).lines
    assert {line.text: line.ran for line in quoted if line.ran is not None} == {
        "+\tlogCall()": True,
        "+\tlogTrigger()": False,
        "+\tsendOnce()": False,
        "-\tretry()": False,
    }


@pytest.mark.parametrize("path", [None, "absent", "../private"])
def test_without_its_counted_diff_a_page_shows_the_plain_patch_and_still_names_the_lines(tmp_path, path):
    (tmp_path / "run").mkdir()
    (tmp_path / "private").write_text("private words")
    (tmp_path / "run/fix").write_text("+as given")
    trial = candidate("a", patch=PatchRecord("a", "0", "fix"), lines=lines(missed=["a.go:7"], patch=path))
    page = render(of(trial), "html", tmp_path / "run")
    assert ("+as given" in page, "a.go:7" in page, "private words" in page) == (True, True, False)
