import os

import pytest

from pipeline.model import PatchRecord, Result
from pipeline.report import attachments
from pipeline.report.attachments import Attachments
from pipeline.report.render import render
from tests.support import results


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "run").mkdir()
    return tmp_path / "run"


def test_a_log_gives_one_line_for_each_message_that_matters_with_its_count(folder):
    noise = [f"started the {word} watcher" for word in "abc"]
    calls = [f'{{"ts":17.{n},"msg":"choosing pod from pool","pod":"pool-6d9-x{n}z"}}' for n in range(10)]
    panics = [f"12:00:0{n} http: panic serving 10.0.0.{n}:41" for n in range(9)]
    (folder / "log").write_text("\r\n".join(noise + calls + panics))
    lines = Attachments(folder).log("log").lines
    assert [(line.text, line.repeats) for line in lines] == [(calls[0], 10), (panics[0], 9)]


def test_a_log_with_nothing_notable_gives_its_end(folder):
    (folder / "log").write_text("".join(f"line {n}\n" for n in range(100)))
    assert Attachments(folder).log("log").lines[-1].text == "line 99"


def test_a_huge_log_is_read_at_both_ends_and_says_so(folder):
    with (folder / "log").open("wb") as file:
        file.write(b"first error\n")
        file.seek(2**30)
        file.write(b"\npanic: last\n")
    excerpt = Attachments(folder).log("log")
    assert [line.text for line in excerpt.lines] == ["first error", "panic: last"]
    assert "start and end" in excerpt.remark


def test_a_page_stays_small_however_large_the_patches(folder):
    (folder / "big").write_text(f"+{'x' * 900}\n" * 600)
    trial = results.trial("a", patch=PatchRecord("a", "0", "big"))
    page = render(Result("validate", trials=(trial,) * 30), "html", folder)
    assert len(page) < 1.5 * attachments.MOST_PAGE_CHARACTERS
    assert "The first 500 lines" in page
    assert "Left out" in page


@pytest.mark.parametrize("path", ["../private", "{outside}", "link", ".hidden", "pipe", "loop", "a\0", "."])
def test_a_result_cannot_quote_anything_but_its_own_plain_files(folder, path):
    outside = folder.parent / "private"
    for file in (outside, folder / ".hidden"):
        file.write_text("error: private words")
    (folder / "link").symlink_to(outside)
    (folder / "loop").symlink_to("loop")
    os.mkfifo(folder / "pipe")
    path = path.format(outside=outside)
    trial = results.trial("a", patch=PatchRecord("a", "0", path), logs={"executor": path})
    page = render(Result("validate", trials=(trial,)), "html", folder)
    assert "private words" not in page
    assert page.count("No copy was found") == 2
