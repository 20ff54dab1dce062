"""How reports show many checks, guards that fail already, and latency."""

import csv
import re
from xml.etree import ElementTree

import pytest

from pipeline.model import CheckResult, Invoke
from pipeline.report import wording
from pipeline.report.render import render
from tests.support import results

WHY = "pkg/router/<b>.go reaches router"
ALREADY = CheckResult("http", "fail", "The query was lost.", effect="unchanged", counts=False, why=WHY)


def calls(number, seconds):
    return (Invoke(200, seconds, "pod"),) * number


def run(*checks, control=(), **changes):
    return results.validate(
        control=results.trial("control", checks=(results.reuse(1), *control)),
        trials=(results.candidate("fix.patch", checks=(results.reuse(1), *checks), **changes),),
    )


@pytest.mark.parametrize("form", ["table", "markdown", "csv", "junit", "html"])
def test_a_guard_that_does_not_count_is_failing_already_and_no_failure(form):
    text = render(run(ALREADY), form).rpartition("</style>")[2]
    assert "failing already" in text
    assert not re.search(r"\bfail\b", text)


def test_programs_read_a_pass_beside_a_guard_that_fails_already():
    *_, row = csv.DictReader(render(run(ALREADY), "csv").splitlines())
    assert (row["verdict"], row["check_http"]) == ("pass", "failing already")
    assert ElementTree.fromstring(render(run(ALREADY), "junit")).get("failures") == "0"


def test_with_18_checks_the_table_names_them_by_verdict():
    passing = [CheckResult(f"guard-{number}", "pass") for number in range(14)]
    result = run(
        *passing, ALREADY, CheckResult("timer", "fail"), CheckResult("storage", "fail"), verdict="fail"
    )
    text = render(result, "table", width=80)
    assert max(map(len, text.splitlines()[:12])) <= 80
    assert "15 checks passed: reuse, guard-0, " in " ".join(text.split())
    assert "Failed: timer, storage. Failing already: http. 15 checks" in " ".join(text.split())
    assert text.count("Trial") == 1


def test_the_page_shows_a_checks_effect_and_why_it_ran():
    page = render(run(CheckResult("http", "fail", effect="regresses", why=WHY)), "html")
    assert re.search(r"<h4>http .*regresses</b></h4>", page)
    assert "Because pkg/router/&lt;b&gt;.go reaches router: http." in page


def test_the_page_draws_both_sides_latency_on_one_scale():
    slow, quick = (
        CheckResult("latency", "fail", invokes=calls(50, 0.08)),
        CheckResult("latency", "pass", invokes=calls(50, 0.02)),
    )
    [chart] = re.findall(
        r'(?s)<figure class="comparison">.*?</figure>', render(run(slow, control=[quick]), "html")
    )
    assert re.findall(r'cx="([\d.]+)%"', chart) == ["25.00"] * 50 + ["100.00"] * 50


def test_the_page_draws_a_guards_calls_only_when_it_fails():
    def charts(verdict):
        guards = (
            CheckResult("sustained", verdict, invokes=calls(200, 0.01)),
            CheckResult("burst", "pass", invokes=calls(4, 1), why=WHY),
        )
        return render(run(*guards), "html").count('<figure class="timeline">')

    assert (charts("pass"), charts("fail")) == (2, 3)


def test_a_fix_that_only_a_go_test_shows_is_the_headline():
    tested = CheckResult("go-test", "pass", effect="fixes")
    assert wording.headline(run(tested, effect="fixes")) == "fix.patch fixes the fault."
