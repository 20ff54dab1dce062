import secrets
import threading
from pathlib import Path

import pytest

from pipeline.errors import RigError, Untestable
from pipeline.image.gobuild import FLAGS, Compiler, blame
from pipeline.lab.tools.go import go_for
from pipeline.process import Finished
from pipeline.progress import Progress

GO_MOD = "module example.test/m\n\ngo 1.21\n"
MAIN = 'package main\n\nimport (\n"example.test/m/a"\n"example.test/m/b"\n)\n\nfunc main() { a.F(); b.F() }\n'
FILES = {
    "go.mod": GO_MOD,
    "cmd/main.go": MAIN,
    "a/a.go": "package a\n\nfunc F() {}\n",
    "b/b.go": "package b\n\nfunc F() {}\n",
}


@pytest.fixture(scope="module")
def compiler():
    return Compiler(go_for(GO_MOD, Progress()), "amd64", 600, threading.Event())


def write(folder, changes):
    for name, text in {**FILES, **changes}.items():
        if text:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("changes", "touched", "fault"),
    [
        ({"a/a.go": "package a\n\nfunc F() { absent() }\n"}, ["b/b.go", "README.md"], RigError),
        ({"a/a.go": "package a\n\nfunc F() { absent() }\n"}, ["a/a.go"], Untestable),
        ({"a/a.go": "package a\n\nfunc F() { absent() }\n"}, [], Untestable),
        ({"a/a.go": "package a\n\nfunc Renamed() {}\n"}, ["a/a.go"], Untestable),
        ({"a/a.go": None}, ["a/a.go"], Untestable),
    ],
    ids=["elsewhere", "in the patch", "a bare commit", "in an importer", "a deleted package"],
)
def test_a_compile_error_is_the_patchs_only_within_its_reach(tmp_path, compiler, changes, touched, fault):
    write(tmp_path, changes)
    with pytest.raises(fault, match="Does not compile"):
        compiler.build(tmp_path, "./cmd", tmp_path / "out", touched=touched)


@pytest.mark.parametrize("package", ["./a", "./cmd"])
def test_a_zeroed_entry_of_gos_cache_is_healed(tmp_path, compiler, package):
    # Unlike any other code, so that the entries which are damaged here are this test's alone.
    write(tmp_path, {"a/a.go": f'package a\n\nfunc F() {{ println("{secrets.token_hex()}") }}\n'})
    env = {"GOOS": "linux", "GOARCH": "amd64"}
    entry = Path(
        compiler.run(tmp_path, "list", "-export", *FLAGS, "-f={{.Export}}", package, env=env).stdout.strip()
    )
    whole = entry.read_bytes()
    entry.write_bytes(bytes(len(whole)))

    compiler.build(tmp_path, "./cmd", tmp_path / "out", touched=["cmd/main.go"])

    assert entry.read_bytes() == whole


def test_damage_that_cannot_be_healed_is_not_the_patchs():
    said = "# m\n./main.go:4:2: could not import m/a (EOF)"
    assert type(blame(Finished(1, "", said), own_modules=True)) is RigError
