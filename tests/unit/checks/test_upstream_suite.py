import subprocess

from pipeline.checks import upstream_suite
from pipeline.lab.tools.go import go_for
from pipeline.progress import Progress

GO_MOD = "module suite\ngo 1.21\n"
TESTS = """package suite

import "testing"

func TestWorks(t *testing.T) { t.Run("a", func(t *testing.T) { t.Skip() }); t.Run("b", func(*testing.T) {}) }
func TestFails(t *testing.T) { t.Parallel(); t.Error("the reply is wrong") }
func TestSkips(t *testing.T) { t.Skip("NODE_RUNTIME_IMAGE is not set") }
func TestSkipsInParts(t *testing.T) { t.Run("a", func(t *testing.T) { t.Skip() }) }
func TestHangs(t *testing.T) { t.Parallel(); <-make(chan int) }
"""


def test_a_skip_is_never_a_pass_and_a_test_that_does_not_end_has_failed(tmp_path):
    (tmp_path / "go.mod").write_text(GO_MOD)
    (tmp_path / "a_test.go").write_text(TESTS)
    go = go_for(GO_MOD, Progress())
    argv = [
        "env",
        "CGO_ENABLED=0",
        *(f"{k}={v}" for k, v in go.env.items()),
        go.path,
        "test",
        "-trimpath",
        "-vet=off",
    ]
    done = subprocess.run(
        [*argv, "-v", "-parallel=4", "-timeout=2s"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    ended = upstream_suite.endings(done.stdout)
    assert {name: one.outcome for name, one in ended.items()} == {
        "TestWorks": "PASS",
        "TestFails": "FAIL",
        "TestSkips": "SKIP",
        "TestSkipsInParts": "SKIP",
        "TestHangs": "FAIL",
    }
    assert ended["TestFails"].said.endswith("the reply is wrong")


def test_a_test_that_needs_the_internet_is_known_by_its_file_or_its_data():
    named = (
        "https://code.invalid.org/a.js",
        "node/specs",
        "node/plain",
        "https://app.example.com",
        "http://router.fission/a",
    )
    files = {
        f"{upstream_suite.FOLDER}/{n}_test.go": f'func Test{n}(t *testing.T) {{ use("{one}") }}'
        for n, one in enumerate(named)
    }
    files[f"{upstream_suite.ROOT}/testdata/node/specs/env.yaml"] = "runtime:\n  image: somewhere/node\n"
    assert list(upstream_suite.tests_in(files).values()) == [True, True, False, False, False]
