import os
import threading
import uuid
from pathlib import Path

import pytest

from pipeline.errors import RigError, Untestable
from pipeline.image.gobuild import FLAGS, Compiler, blame
from pipeline.lab.tools.go import Go, go_for
from pipeline.process import Finished
from pipeline.progress import Progress

GO_MOD = "module example.test/m\n\ngo 1.21\n"


def build(folder, body):
    folder.mkdir()
    (folder / "go.mod").write_text(GO_MOD)
    (folder / "main.go").write_text(f"package main\n\n{body}\n")
    return Compiler(go_for(GO_MOD, Progress()), "amd64", 600, threading.Event()).build(
        folder, ".", folder / "out"
    )


def test_equal_code_gives_equal_bytes_in_any_folder_and_other_code_does_not(tmp_path):
    first = build(tmp_path / "a", "func main() { println(1) }")
    assert build(tmp_path / "b", "func main() { println(1) } // a remark") == first
    assert build(tmp_path / "c", "func main() { println(2) }") != first


@pytest.mark.parametrize(
    "body",
    [
        "func main() { absent() }",
        "func main() {",
        'import _ "example.test/absent"\nfunc main() {}',
        "func notMain() {}",
        'func main() { var n int = "permission denied"; _ = n }',
    ],
)
def test_code_that_does_not_compile_is_the_candidates_fault(tmp_path, body):
    with pytest.raises(Untestable, match="Does not compile"):
        build(tmp_path / "m", body)


MISSING = "a.go:3:8: example.test/x@v1.0.0: reading https://proxy.test/x/@v/v1.0.0.zip: 404 Not Found"


@pytest.mark.parametrize(
    ("code", "output", "own_modules", "fault"),
    [
        (1, MISSING, False, RigError),
        (1, MISSING, True, Untestable),
        (1, 'a.go:3:8: x@v1.0.0: Get "https://proxy.test/x": dial tcp: lookup failed', True, RigError),
        (
            1,
            "# m/a\ncompile: writing output: write $WORK/b1/_pkg_.a: no space left on device",
            False,
            RigError,
        ),
        (1, "m/a: /go/pkg/tool/compile: signal: killed", False, RigError),
        (1, "something new", False, RigError),
        (-9, "", False, RigError),
    ],
)
def test_the_machine_and_the_network_are_never_blamed_on_a_patch(code, output, own_modules, fault):
    assert type(blame(Finished(code, "", output), own_modules=own_modules)) is fault


def test_a_compile_yields_the_cpu_and_leaves_our_own_session_alone(tmp_path):
    group = Path("/proc/self/autogroup")
    before = group.read_text() if group.exists() else None
    compiler = Compiler(Go(Path("sh"), "1.21", {}), "amd64", 30, threading.Event())

    said = compiler.run(tmp_path, "-c", f"nice; cat {group}", env={}).stdout.split()

    assert int(said[0]) == min(19, os.nice(0) + 10)
    # Linux lets other users than root do this only ten times a second, so for them it may have failed.
    if before and not os.geteuid():
        assert (said[-1], group.read_text()) == ("10", before)


def test_a_compile_is_counted_against_the_packages_that_are_not_cached(tmp_path):
    build(folder := tmp_path / "m", "func main() {}")
    for name in "ab":
        (folder / name).mkdir()
        (folder / name / "p.go").write_text(f'package {name}\nconst New = "{uuid.uuid4()}"\n')
    (folder / "uses.go").write_text('package main\nimport (\n_ "example.test/m/a"\n_ "example.test/m/b"\n)\n')
    compiler, told = Compiler(go_for(GO_MOD, Progress()), "amd64", 600, threading.Event()), []
    env = {"GOOS": "linux", "GOARCH": "amd64"}
    watch = compiler.counter(folder, [*FLAGS, "."], env, lambda *counts: told.append(counts))
    said = ""
    for more in ("go: downloading example.test/x v1.0.0\n", "example.test/m/a\nexample.te", "st/m/b\n"):
        watch(said := said + more)
    assert told == [(1, 3), (2, 3)]


def test_the_packages_that_go_names_are_no_part_of_an_error(tmp_path):
    with pytest.raises(Untestable) as refused:
        build(tmp_path / "m", "func main() { absent() }")
    assert refused.value.detail.startswith("# example.test/m\n")
