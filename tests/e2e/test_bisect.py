"""`bisect` against the lab, on small histories of the sample."""

import shlex

import pytest

from tests.support.histories import SampleRepo

FAULT = "faults/missing-lister"
# These histories start there, so the lab needs no other chart, and can be compared afterwards.
REVISION = "good"
# The fewest calls and repeats. tests/unit/bisect tests how many a search needs.
BRIEF = ("--invokes", "4", "--confidence", "0.5")


@pytest.fixture
def repo(tmp_path):
    return SampleRepo(tmp_path / "src")


def command(repo, good, bad, *more):
    return "bisect", "--src", repo.folder, "--good", good, "--bad", bad, *BRIEF, *more


def test_a_culprit_beside_a_commit_that_does_not_compile_is_named_and_its_revert_fixes(cli, installed, repo):
    culprit = repo.patch(FAULT)
    broken = repo.break_build()
    repo.drop("broken")
    repo.patch("harmless")
    templates = installed.templates()

    ended = cli.json(*command(repo, "good", "main"))

    assert ended.code == 0, ended
    result = ended.result
    assert (result["culprit"]["commit"], result["culprit"]["subject"]) == (culprit, FAULT)
    assert (ended.trials[broken[:8]]["verdict"], ended.trials[broken[:8]]["stage"]) == ("untestable", "build")
    assert ended.trials[culprit[:8]]["cause"]["id"] == "validity-panic"
    assert all("roll" in trial["seconds"] for trial in result["trials"] if trial["stage"] == "smoke")
    assert (installed.templates(), installed.leftovers()) == (templates, [])

    (advice,) = (note for note in result["notes"] if note.startswith("Try its revert:\n$ ./run "))
    reverted = cli(*shlex.split(advice.partition("./run")[2]), "--no-control")
    assert reverted.code == 0, reverted


def test_a_search_for_a_fix_goes_on_where_a_kill_left_it(cli, installed, repo):
    bad, fix = repo.patch(FAULT), repo.patch("live-read")
    good = repo.patch("harmless")
    search = command(repo, good, bad, "--find-fix")
    templates = installed.templates()
    cli.start(*search).wait_for(f"Smoking {good[:8]}").kill()

    ended = cli.json(*search)

    assert ended.code == 0, ended
    assert ended.result["culprit"]["commit"] == fix
    assert "Going on from 3 saved trials." in ended.err
    assert "Trying the bad end" not in ended.err
    first = ended.result["trials"][0]
    assert "panic" in (cli.folder / "results" / ended.result["id"] / first["logs"]["executor"]).read_text()
    assert (installed.templates(), installed.leftovers()) == (templates, [])


def test_an_untestable_end_exits_3_with_every_commit_a_suspect(cli, installed, repo):
    suspects = [repo.patch(FAULT), repo.break_build()]

    ended = cli.json(*command(repo, "good", "main"))

    assert (ended.code, ended.result["culprit"], ended.result["suspects"]) == (3, None, suspects), ended
