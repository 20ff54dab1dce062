import json
import sys
from xml.etree import ElementTree

import pytest

from pipeline.cli.invocation import Invocation
from pipeline.cli.output import show
from pipeline.cli.terminal import Terminal
from pipeline.report.journal import Journal, open_journal
from pipeline.report.render import FORMATS, render
from pipeline.report.store import ResultFolder
from tests.support import results


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "NO_COLOR", "TERM"):
        monkeypatch.delenv(name, raising=False)


def call(form=None):
    return Invocation({"format": form}, False, Terminal())


def finish(call, run):
    with open_journal(Journal(run, results.validate()), call.terminal) as journal:
        pass
    show(call, journal.result, run.folder)


def test_stdout_gets_the_result_alone_and_the_run_gets_its_page(tmp_path, capsys):
    run = ResultFolder.create(tmp_path, "validate")
    finish(call("json"), run)
    out, err = capsys.readouterr()
    assert json.loads(out)["id"] == run.id
    assert str(run.folder) in err
    assert "live-read.patch fixes the fault." in (run.folder / "report.html").read_text()


def test_a_page_or_summary_that_cannot_be_written_is_only_a_warning(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path))
    run = ResultFolder.create(tmp_path, "validate")
    (run.folder / "report.html").mkdir()
    finish(call(), run)
    out, err = capsys.readouterr()
    assert "live-read.patch" in out
    assert err.count("Warning: Could not write") == 2


@pytest.mark.parametrize(
    ("terminal", "no_color", "coloured"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_colour_needs_a_terminal_and_respects_no_color(capsys, monkeypatch, terminal, no_color, coloured):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    monkeypatch.setenv("NO_COLOR", no_color)
    show(call(), results.validate(), None)
    assert ("\x1b" in capsys.readouterr().out) is coloured


def test_on_actions_the_step_summary_is_appended_to(tmp_path, monkeypatch):
    summary = tmp_path / "summary"
    summary.write_text("earlier\n")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    show(call("json"), results.validate(), None)
    assert summary.read_text() == f"earlier\n{render(results.validate(), 'markdown')}\n"


@pytest.mark.parametrize("form", FORMATS)
def test_on_actions_users_text_cannot_command_the_runner(capsys, monkeypatch, form):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    result = results.hostile(results.validate(), "::error::a ###[error]b\n  ::stop-commands::c")
    show(call(form), result, None)
    out = capsys.readouterr().out
    assert "##[" not in out
    assert not [line for line in out.splitlines() if line.lstrip().startswith("::")]
    if read := {"json": json.loads, "junit": ElementTree.canonicalize}.get(form):
        assert read(out) == read(render(result, form))
