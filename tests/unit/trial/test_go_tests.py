"""`validate --check go-test` with real Go on the sample, for a target that has no cluster."""

import pytest

from pipeline.sample import sample_patch, write_sample
from tests.support.cli import Cli
from tests.support.repos import Repo

CODE, TEST = "cmd/fission-cli/sum.go", "cmd/fission-cli/sum_test.go"
RIGHT = "package main\n\nfunc sum(a, b int) int { return a + b }\n"
WRONG = RIGHT.replace("+", "*")
NO_PROGRAM = 't.Fatal(`exec: "etcd": executable file not found in $PATH`)'


def go_test(package="main", **bodies):
    tests = "".join(f"func Test{name}(t *testing.T) {{ {body} }}\n" for name, body in bodies.items())
    return f'package {package}\n\nimport "testing"\n\n{tests}'


TWOS = "if sum(2, 2) != 4 { t.Fail() }"
ONES = "if sum(1, 1) != 2 { t.Fail() }"
OLD = 't.Run("a", func(t *testing.T) { t.Fail() }); t.Run("b", func(t *testing.T) { if n != 1 { t.Fail() } })'
BASE = {
    CODE: WRONG,
    TEST: go_test(Twos=TWOS),
    "pkg/old/a.go": "package old\n\nvar n = 1\n",
    "pkg/old/a_test.go": go_test("old", Old=OLD),
}
CANDIDATES = {
    "fix": {CODE: RIGHT, TEST: go_test(Twos=TWOS, Ones=ONES)},
    "new-name": {CODE: RIGHT + "\nconst two = 2\n", TEST: go_test(Two="if sum(1, 1) != two { t.Fail() }")},
    "breaks": {CODE: WRONG.replace("*", "-")},
    "test-typo": {TEST: go_test(Twos="nothing()")},
    "typo": {CODE: RIGHT.replace("+ b", "+ c")},
    "needs-more": {
        CODE: RIGHT,
        TEST: go_test(Twos=TWOS, Etcd=NO_PROGRAM),
        "pkg/tagged/a_test.go": "//go:build cluster\n\n" + go_test("tagged", Tagged="t.Fail()"),
    },
    "no-such-host": {
        CODE: RIGHT + '\nconst host = "lookup typo: no such host"\n',
        TEST: go_test(Twos=TWOS, Host="t.Fatal(host)"),
    },
    "exits": {
        "pkg/old/b_test.go": 'package old\n\nimport ("log"; "testing")\n\nfunc TestZ(*testing.T) { log.Fatal() }\n'
    },
    "as-bad": {"pkg/old/b.go": "package old\n"},
    "worse": {"pkg/old/a.go": "package old\n\nvar n = 2\n"},
}


@pytest.fixture(scope="module")
def ended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    write_sample(folder / "fission")
    repo = Repo(folder / "fission")
    repo.git("checkout", "-q", "timer")
    repo.commit(BASE)
    for name, files in CANDIDATES.items():
        (folder / name).write_bytes(repo.diff(files))
    patches = [
        *CANDIDATES,
        sample_patch("whole/cli-only"),
        sample_patch("wrong-fixes/broken-test"),
        sample_patch("verdicts/test-refused"),
    ]
    (folder / "kubeconfig").write_text("")
    return Cli(folder).json(
        *(
            "validate",
            "--src",
            "fission",
            "--check",
            "go-test",
            "--kubeconfig",
            "kubeconfig",
            "--context",
            "none",
        ),
        *(word for patch in patches for word in ("--patch", patch)),
    )


@pytest.mark.parametrize(
    ("name", "verdict", "effect", "said"),
    [
        ("fix", "pass", "fixes", "2 Go tests passed. Without the patch these fail: fission-cli.TestOnes."),
        ("new-name", "pass", None, "Without the patch the tests do not compile, which shows no fix."),
        ("cli-only.patch", "pass", "unchanged", "None of them fails without the patch."),
        ("breaks", "fail", "regresses", "Go tests failed: fission-cli.TestTwos."),
        ("broken-test.patch", "fail", "regresses", "Go tests failed: fscache.Test"),
        ("test-typo", "fail", "regresses", "Go tests do not compile: fission-cli."),
        ("test-refused.patch", "fail", "regresses", "Go tests failed: fscache.TestListen."),
        ("no-such-host", "fail", "regresses", "fission-cli.TestHost"),
        ("typo", "untestable", None, "undefined: c"),
        ("needs-more", "pass", "unchanged", "1 Go test passed."),
        ("as-bad", "fail", "unchanged", "old.TestOld"),
        ("exits", "fail", "regresses", "Go tests failed: old, old.TestOld"),
        ("worse", "fail", "regresses", "old.TestOld"),
    ],
)
def test_each_patch_is_judged_by_its_tests(ended, name, verdict, effect, said):
    trial = ended.trials[name]
    assert (trial["verdict"], trial["effect"], trial["deployed"]) == (verdict, effect, []), trial
    assert said in trial["reason"]


def test_a_test_that_cannot_run_here_is_named_in_a_warning(ended):
    [warning] = ended.trials["needs-more"]["warnings"]
    assert "TestEtcd cannot run on this machine (executable file not found)" in warning


def test_the_run_does_not_need_the_cluster_and_exits_by_its_worst_patch(ended):
    assert (ended.code, ended.result["problem"]) == (1, None), ended
