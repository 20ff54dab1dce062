"""Which tests try a file, and which files a run of them has tried."""

import socket
import threading

import pytest

from pipeline.image import sandbox
from pipeline.image.gobuild import Compiler
from pipeline.lab.tools.go import go_for
from pipeline.patch.patches import make_patch
from pipeline.progress import Progress
from pipeline.trial import go_tests
from pipeline.trial.sources import Sources
from pipeline.trial.values import Subject
from pipeline.verdict.run import WHOLE
from tests.support.repos import Repo

GO_MOD = "module example.test/m\n\ngo 1.21\n"


def code(*imports):
    return "package p\n" + "".join(f'import _ "example.test/m/{one}"\n' for one in imports)


def passing(*imports, body=""):
    return code(*imports) + f'import "testing"\nfunc TestIt(t *testing.T) {{ {body} }}\n'


FILES = {
    "go.mod": GO_MOD,
    "cmd/fission-bundle/main.go": "package main\nfunc main() {}\n",
    "own/a.go": code("fake", "lib") + 'import _ "embed"\n//go:embed texts/a.txt\nvar text string\n',
    "own/a_test.go": passing(),
    "own/texts/a.txt": "a",
    "fake/a.go": code("deep"),
    "deep/a.go": code(),
    "lib/a.go": code(),
    "alone/a.go": code(),
    "user/a_test.go": passing("fake") + '// "example.test/m/alone"\n',
    "skips/a.go": code(),
    "skips/a_test.go": passing(body="t.Skip()"),
    "z/much/a.go": code(),
    **{f"{name}/a_test.go": passing("z/much") for name in ("a", "b", "c", "z/near")},
}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield Repo(tmp_path_factory.mktemp("user") / "repo", FILES)


@pytest.fixture
def run(repo):
    def run(files, **options):
        patch = make_patch("p", repo.diff(files))
        compiler = Compiler(go_for(GO_MOD, Progress()), "amd64", 600, threading.Event())
        with repo.open() as checkout, socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            sources = Sources(checkout, ())
            change = sources.apply(Subject("p", checkout.resolve("HEAD"), patch))
            no_engine = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
            return go_tests.go_tests(
                sources, compiler, change, change.files, docker_host=no_engine, **options
            )

    return run


@pytest.mark.parametrize(
    ("path", "folders"),
    [
        ("own/a.go", ("own",)),
        ("own/testdata/x/a.go", ("own",)),
        ("own/texts/a.txt", ("own",)),
        ("fake/a.go", ("user",)),
        ("deep/a.go", ("user",)),
        ("lib/a.go", ("own",)),
        ("z/much/a.go", ("z/near", "a", "b")),
        ("alone/a.go", ()),
        ("user/docs/a.md", ()),
        ("README.md", ()),
    ],
)
def test_a_file_is_tried_by_its_own_tests_or_else_by_those_of_its_importers(repo, path, folders):
    with repo.open() as checkout:
        tree = checkout.tree(checkout.resolve("HEAD"))
        assert go_tests.test_folders(Sources(checkout, ()), tree, path) == folders


def test_only_what_is_compiled_into_a_passing_test_counts_as_tested(run):
    tested = {"fake/b.go": code(), "own/texts/a.txt": "b", "own/b_test.go": "package p_test\n"}
    others = {"own/b.go": "//go:build never\n\n" + code(), "alone/b.go": code(), "skips/b.go": code()}
    assert run(tested | others).saw.tested == tested.keys()


def test_only_replaces_the_files_of_the_patch(run):
    done = run({"fake/b.go": code(), "own/a_test.go": passing(body="t.Fail()")}, only=["fake/b.go"])
    assert (done.broke, done.saw.tested) == ((), {"fake/b.go"})


def test_a_package_with_no_tests_must_still_compile(run):
    [broke] = run({"alone/b.go": code() + "var a = b\n"}).broke
    assert "do not compile" in broke.reason


def test_a_long_compile_says_how_much_is_left(run, monkeypatch):
    monkeypatch.setattr("pipeline.process._WATCH_SECONDS", 0)
    monkeypatch.setattr(progress := Progress(), "note", (notes := []).append)
    # A package that does not compile is never cached.
    run({"own/b.go": code() + "var a = b\n"}, progress=progress)
    assert any(note.endswith("still to compile.") for note in notes)


@pytest.mark.parametrize("allowed", [False, True])
def test_with_no_sandbox_the_tests_run_only_if_the_user_says_so(run, monkeypatch, tmp_path, allowed):
    monkeypatch.setattr(sandbox, "_bubblewraps", lambda _: ["false"])
    monkeypatch.setenv(sandbox.UNSANDBOXED, "1" if allowed else "")
    writes = passing(body=f'os.WriteFile("{tmp_path}/ran", nil, 0o600)').replace(
        "import", 'import "os"\nimport'
    )

    done = run({"own/a_test.go": writes})

    assert (tmp_path / "ran").exists() == bool(done.held) == allowed
    assert (sandbox.UNSANDBOXED in done.blocked.get(WHOLE, "")) != allowed
    assert not (done.broke or done.spoiled)
