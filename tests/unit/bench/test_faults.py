import json
from pathlib import Path

import pytest

from bench.catching import catch, tables
from bench.command import bench
from bench.faults import Fault, FaultSet, given, planted
from bench.ours import Ours
from pipeline.cli.invocation import Invocation
from pipeline.cli.terminal import Terminal
from pipeline.errors import UsageError
from pipeline.patch.patches import read_patches
from pipeline.report.render import render
from tests.support import results
from tests.support.repos import Repo, contents

CODE = "".join(f"line {number}\n" for number in range(20))
MAIN = "cmd/fission-bundle/main.go"


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "src", {"go.mod": "module fission\n", MAIN: CODE})


def choose(repo, patches=(), reverts=()):
    with repo.open() as checkout:
        return given(checkout, checkout.resolve("HEAD"), patches, reverts, repo.path.parent)


def saved(*trials, **changes):
    made = results.validate(
        **{"id": "run-1", "control": results.trial("control"), "trials": trials, **changes}
    )
    return json.loads(render(made, "json"))


def named(*names):
    return tuple(Fault(*name.split("/"), Path(name)) for name in names)


def test_a_revert_is_what_git_would_make_and_leaves_the_checkout_alone(repo):
    fixed = CODE.replace("line 5\n", "fixed\n")
    fix = repo.commit({MAIN: fixed, "fix_test.go": "test\n"}, "Fix it")
    repo.commit({MAIN: None, "cmd/fission-bundle/moved.go": fixed.replace("line 7\n", "later\n")})
    before = contents(repo.path)
    [fault] = choose(repo, reverts=[f"{fix[:8]},{fix}"]).faults
    assert (fault.name, contents(repo.path)) == (f"{fix[:9]} Fix it", before)
    with repo.open() as checkout:
        [patch] = read_patches([str(fault.file)])
        tree = checkout.apply(checkout.tree(checkout.resolve("HEAD")), patch).tree
    repo.git("revert", "--no-edit", fix)
    assert tree == repo.git("rev-parse", "HEAD^{tree}")


def test_a_commit_that_does_not_revert_cleanly_is_reported_and_not_counted(repo):
    overwritten = repo.commit({MAIN: CODE.replace("line 5\n", "one\n")})
    clean = repo.commit({MAIN: CODE.replace("line 5\n", "two\n")})
    empty = repo.commit({})
    chosen = choose(repo, reverts=[f"{overwritten}\n{clean}", empty])
    _, totals, left = tables(chosen, saved(results.trial("a", 10)))
    assert totals.rows[-1][-1] == "1 of 1"
    assert left.rows == (
        (f"{overwritten[:9]} Change", f"It conflicts in {MAIN}."),
        (f"{empty[:9]} Change", f"Its revert changes nothing at {empty[:9]}."),
    )


def test_with_nothing_to_try_the_command_still_reports_and_needs_no_lab(repo, capsys):
    options = {"work": "faults", "src": str(repo.path), "revert": [repo.commit({})], "format": "json"}
    bench(Invocation(options, False, Terminal()))
    [table] = json.loads(capsys.readouterr().out)["tables"]
    assert "do not revert cleanly" in table["title"]


def test_each_patch_under_a_folder_is_a_fault_of_its_own(repo, tmp_path):
    for name in ("0001-a.patch", "0002-b.diff", "timer/c.patch", "README.md"):
        (tmp_path / "slips" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "slips" / name).write_bytes(repo.diff({MAIN: name}))
    chosen = choose(repo, [str(tmp_path / "slips")])
    assert [(one.group, one.name) for one in chosen.faults] == [
        ("slips", "0001-a"),
        ("slips", "0002-b"),
        ("timer", "c"),
    ]
    assert chosen.harmless == ()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"patch": ["src/cmd"]}, "holds no .patch"),
        ({"patch": ["src/go.mod"]}, "is not a patch"),
        ({"revert": ["absent"]}, "no commit called"),
        ({"revert": [" "]}, "names no commit"),
        ({"revert": ["HEAD"], "work": "soak"}, "--work faults"),
    ],
)
def test_a_mistake_is_refused_before_any_trial(repo, monkeypatch, options, complaint):
    monkeypatch.chdir(repo.path.parent)
    with pytest.raises(UsageError, match=complaint):
        bench(Invocation({"work": "faults", "src": "src", **options}, False, Terminal()))


def test_the_tables_tell_every_outcome_apart_and_add_them_up():
    chosen = FaultSet(named("x/a", "x/b", "x/c", "y/d", "y/e", "y/f", "y/g"), named("harmless/h"))
    changed = (results.change(),)
    trials = (
        results.trial("h", changes=changed),
        results.trial("a", verdict="fail", changes=changed),
        results.trial("b", changes=changed),
        results.trial("c", changes=()),
        results.trial("d"),
        results.trial("e", verdict="untestable"),
        results.trial("f", verdict="error"),
    )
    each, totals, harmless = tables(chosen, saved(*trials))
    assert [row[1:4] for row in each.rows] == [
        ("a", "failed", "1"),
        ("b", "change only", "1"),
        ("c", "passed, no change", "0"),
        ("d", "passed, not compared", "-"),
        ("e", "untestable", "-"),
        ("f", "error", "-"),
        ("g", "error", "-"),
    ]
    assert each.rows[1][-1].endswith("spec.template.spec.tolerations")
    assert totals.rows == (
        ("x", "1", "1", "1", "0", "0", "0", "2 of 3"),
        ("y", "0", "0", "0", "1", "1", "2", "0 of 4"),
        ("all", "1", "1", "1", "1", "1", "2", "2 of 7"),
    )
    assert harmless.rows[0][:2] == ("h", "change only")


def test_counts_over_a_failing_control_come_with_a_warning():
    result = saved(results.trial("a", 10), control=results.trial("control", 10))
    *_, last = tables(FaultSet(named("x/a")), result)
    assert (last.title, last.rows[0][0]) == ("Do not trust these counts", "The control's verdict is fail")


def test_each_planted_patch_is_paired_with_its_own_trial(tmp_path):
    class FailsTheFaults(Ours):
        def run(self, *arguments, **_):
            files = [word for word in arguments if word.startswith("--patch=")]
            trials = (results.trial(file, 1 if "/harmless/" in file else 10, changes=()) for file in files)
            return json.dumps(saved(*trials)), 0.0

    _, totals, harmless = catch(FailsTheFaults("src", "c0ffee", tmp_path), planted())
    assert totals.rows[-1][-1] == "32 of 32"
    assert [row[1] for row in harmless.rows] == ["passed, no change"] * 10
