"""report.html in a real browser."""

import dataclasses
import shutil

import pytest
from playwright.sync_api import sync_playwright

from pipeline.lab.tools.debian import ensure_installed, has_apt
from pipeline.model import CheckResult, Commit, Invoke, PatchRecord, Result
from pipeline.progress import Progress
from pipeline.report.render import render
from tests.support import results

PHONE = 360
QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
# The least WCAG contrast between any text and the background behind it.
LEAST_CONTRAST = """() => {
  const parts = colour => colour.match(/[\\d.]+/g).map(Number);
  const light = colour => [.2126, .7152, .0722].reduce((sum, weight, at) => {
    const v = parts(colour)[at] / 255;
    return sum + weight * (v <= .03928 ? v / 12.92 : ((v + .055) / 1.055) ** 2.4);
  }, .05);
  const behind = e => {
    const colour = getComputedStyle(e).backgroundColor;
    return parts(colour)[3] === 0 ? behind(e.parentElement) : colour;
  };
  const texts = [...document.querySelectorAll("body *:not(title)")]
    .filter(e => [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim()));
  return Math.min(...texts.map(e => {
    const ratio = light(getComputedStyle(e)[e instanceof SVGElement ? "fill" : "color"]) / light(behind(e));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    def find():
        return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

    if not find():
        if not has_apt():
            pytest.skip("Needs chromium on PATH, or apt to install it.")
        ensure_installed(["chromium", "fonts-dejavu-core"], Progress())
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find(), args=QUIET) as it,
    ):
        yield it


@pytest.fixture
def show(browser, tmp_path):
    """Opens a result's page, unfolded, and fails if it asks for anything else or the browser complains."""
    file, complaints = tmp_path / "report.html", []
    with browser.new_page() as page:
        page.on("request", lambda request: request.url == file.as_uri() or complaints.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))

        def show(result, width=1200, scheme="light", unfold=True):
            file.write_text(render(result, "html", tmp_path))
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            page.goto(file.as_uri())
            if unfold:
                page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
            return page

        yield show
    assert complaints == []


def boxes(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(e => e.getBoundingClientRect().toJSON())")


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


def with_files(folder):
    (folder / "fix").write_text("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n+new\n")
    (folder / "log").write_text("noise\nhttp: panic serving\n")
    trial = results.trial(
        "rig", verdict="error", patch=PatchRecord("a", "0", "fix"), logs={"executor": "log"}
    )
    return results.validate(trials=(*results.validate().trials, trial))


@pytest.mark.parametrize("width", [PHONE, 1200])
def test_the_verdicts_are_on_the_first_screen_in_words(show, width):
    page = show(results.validate(), width)
    assert page.inner_text("h1") == "live-read.patch fixes the fault."
    words = [text[1:] for text in page.locator("#verdicts .badge").all_inner_texts()]
    assert words == ["fail", "fail", "pass", "untestable"]
    assert max(box["bottom"] for box in boxes(page, "#verdicts .badge")) < 800


@pytest.mark.parametrize("kind", ["validate", "gate"])
def test_harm_is_on_the_first_screen_and_what_passed_is_folded_away(show, kind):
    page = show(results.changed(kind), 1100, unfold=False)
    assert boxes(page, ".change")[0]["bottom"] < 800
    assert page.locator(".change").first.locator("pre").all_inner_texts() == ['"203.0.113.7"', "(nothing)"]
    assert page.locator(".accept pre").first.inner_text().startswith("--accept ")
    assert page.locator("#trial-2 .check:visible").count() == 0
    assert page.content().count("reaches router") == 1


def test_the_lines_of_a_value_that_differ_are_marked(show):
    chart = show(results.changed()).locator(".change", has_text="accepted")
    assert [text.strip() for text in chart.locator(".removed, .added").all_inner_texts()] == [
        '"cpu": "7",',
        '"cpu": "2",',
    ]


@pytest.mark.parametrize("width", [PHONE, 800, 1021, 1100, 1400])
def test_the_reason_is_never_cut_off(show, width):
    checks = results.changed().trials[0].checks[:7]
    result = results.changed(verdict="pass", effect="unchanged", checks=checks, changes=None)
    page = show(result, width)
    assert page.eval_on_selector("#verdicts .frame", "e => e.scrollWidth - e.clientWidth") <= 0
    assert overflow(page) <= 0


def test_reuse_is_one_line_and_a_leak_is_a_staircase(show):
    page = show(results.validate())
    leak, reuse = boxes(page, "#trial-1 .timeline rect"), boxes(page, "#trial-3 .timeline rect")
    assert (len({box["y"] for box in leak}), len({box["y"] for box in reuse})) == (10, 1)
    assert leak == sorted(leak, key=lambda box: box["x"]) == sorted(leak, key=lambda box: box["y"])
    assert len({box["x"] for box in reuse if box["width"] > 2}) == 10
    cold, *warm = boxes(page, "#trial-3 .latency rect")
    assert cold["height"] > 10 * max(box["height"] for box in warm)


def test_calls_with_no_known_pod_do_not_pass_for_reuse(show):
    invokes = (Invoke(200, 1), Invoke(200, 1, at=2), Invoke(None, 40, at=4, error="timed out"))
    page = show(
        Result("smoke", trials=(results.trial("a", checks=(CheckResult("reuse", "fail", invokes=invokes),)),))
    )
    assert "2 answered without naming a pod, 1 failed" in page.inner_text(".timeline figcaption")
    assert (page.locator(".lane").count(), page.locator(".timeline .lost").count()) == (0, 1)
    assert page.get_by_text("timed out").is_visible()


def test_a_trial_shows_its_diagnosis_patch_log_and_stage_times(show, tmp_path):
    page = show(with_files(tmp_path))
    assert "9 panics have IsValid" in page.inner_text("#trial-1 .diagnosis")
    assert page.inner_text("#trial-5 .added") == "+new"
    assert page.inner_text("#trial-5 .trouble") == "http: panic serving"
    assert page.inner_text("#trial-5 .stages").split()[:4] == ["apply", "0.1s", "build", "6.5s"]


def test_a_partial_pass_and_the_lines_that_did_not_run_are_told_in_words(show, tmp_path):
    (tmp_path / "counted.diff").write_text(results.COUNTED_DIFF.replace("sendOnce", "</pre><script>"))
    page = show(results.counted(), PHONE)
    assert page.locator("#verdicts .badge").all_inner_texts()[-2:] == ["✓pass", "◐pass (partial)"]
    assert "Not deployed\ncmd/fission-cli/main.go" in page.inner_text("#trial-4 .extent")
    marked = [" ".join(text.split()) for text in page.locator("#trial-4 .marked span").all_inner_texts()]
    assert [text for text in marked if text[0] in "✓✕"] == [
        "✓ ran+ logCall()",
        "✕ not run+ logTrigger()",
        "✕ not run+ </pre><script>()",
        "✕ not run- retry()",
    ]
    assert overflow(page) <= 0


def test_a_bisect_is_a_strip_of_commits_with_what_was_tried(show):
    page = show(results.bisect())
    signs = "".join(text[:1] or "." for text in page.locator(".strip li").all_inner_texts())
    assert signs == "✓......✓✓✕.✕...✕"
    assert results.commit(9)[:8] in page.inner_text(".strip .culprit")


def test_a_long_range_folds_the_commits_that_were_not_tried(show):
    commits = tuple(Commit(results.commit(number)) for number in range(10_000))
    page = show(results.bisect(commits=commits), PHONE)
    assert page.locator(".strip .folded").all_inner_texts() == ["6", "1", "3", "9984"]


def test_a_nightly_shows_its_history(show):
    page = show(results.nightly())
    assert page.locator("#history .strip li").all_inner_texts() == ["✓", "✓", "?", "✕"]
    assert page.locator("#history tbody tr").count() == 4


@pytest.mark.parametrize(
    "result",
    [*results.every_kind()[:6], results.counted(), results.changed(), results.changed("gate")],
    ids=lambda result: result.kind,
)
def test_users_text_stays_text_and_fits_a_phone(show, result):
    tags = "[...document.querySelectorAll('*')].map(e => e.tagName + e.getAttributeNames())"
    plain = show(results.hostile(result, "plain"), PHONE).evaluate(tags)
    page = show(results.hostile(result, results.HOSTILE.replace("\n", " ") + "w" * 200), PHONE)
    assert page.evaluate(tags) == plain
    assert "<script>window.hacked=1</script>" in page.inner_text("main")
    assert overflow(page) <= 0


def test_patches_and_logs_stay_text(show, tmp_path):
    result = with_files(tmp_path)
    for name in ("fix", "log"):
        (tmp_path / name).write_text(f"</pre>error {results.HOSTILE}", errors="surrogateescape")
    page = show(dataclasses.replace(result, settings={results.HOSTILE: [results.HOSTILE]}))
    assert page.locator("script, img").count() == 0
    assert page.inner_text("#trial-5").count("</pre>error =1+1 <script>") == 2


def test_a_thousand_pods_fit_one_chart_on_a_phone(show):
    page = show(Result("smoke", trials=(results.trial("a", checks=(results.reuse(1000, 1000),)),)), PHONE)
    assert boxes(page, ".timeline svg")[0]["height"] < 400
    assert overflow(page) <= 0


def test_all_text_is_legible_in_light_and_in_dark(show, tmp_path):
    backgrounds = set()
    (tmp_path / "counted.diff").write_text(results.COUNTED_DIFF)
    for scheme in ("light", "dark"):
        for result in (with_files(tmp_path), results.nightly(), results.counted(), results.changed()):
            page = show(result, scheme=scheme)
            assert page.evaluate(LEAST_CONTRAST) >= 4.5
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
