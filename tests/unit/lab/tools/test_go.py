import os
from itertools import pairwise

import pytest

from pipeline.errors import RigError
from pipeline.lab.tools import go as go_module
from pipeline.lab.tools.conda import GO_VERSION
from pipeline.lab.tools.go import go_for, order
from pipeline.process import run
from pipeline.progress import Progress


@pytest.fixture
def go_on_path(monkeypatch, tmp_path):
    """A stand-in that answers `go env`, and switches to the toolchains in `can_get`."""

    def put(version, setting, can_get=""):
        path = tmp_path / "go"
        path.write_text(
            f'#!/bin/sh\ncase "${{GOTOOLCHAIN:-none}}" in\nnone) echo "go{version}"; echo {setting};;\n'
            f'"{can_get}") echo $GOTOOLCHAIN; echo $GOTOOLCHAIN;;\n*) exit 1;;\nesac\n'
        )
        path.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.delenv("GOTOOLCHAIN", raising=False)
        monkeypatch.setattr(go_module, "conda_tool", lambda *_: tmp_path / "fetched/bin/go")
        return path

    return put


def test_versions_are_ordered_as_go_orders_them():
    versions = ["1.9", "1.21", "1.21beta1", "1.21rc1", "1.21rc2", "1.21.0", "1.21.2", "1.21.10", "1.22"]
    assert all(order(older) < order(newer) for older, newer in pairwise(versions))


def test_a_new_enough_go_is_used_and_downloads_no_suggested_toolchain(go_on_path):
    path = go_on_path("1.25.4 X:nodwarf5", "auto")
    go = go_for("module m\r\n\r\ngo 1.25.4 // why\r\ntoolchain go1.26.1\r\n", Progress())
    assert (go.path, go.version, go.env) == (path, "1.25.4", {"GOTOOLCHAIN": "local"})


def test_an_older_go_switches_toolchains_when_it_may(go_on_path):
    path = go_on_path("1.22.1", "auto", can_get="go1.25.0")
    go = go_for("go 1.25\n", Progress())
    assert (go.path, go.version, go.env) == (path, "1.25.0", {"GOTOOLCHAIN": "go1.25.0"})


@pytest.mark.parametrize(("version", "setting"), [("1.22.1", "local"), ("1.19.8", ""), ("1.22.1", "auto")])
def test_a_go_that_cannot_switch_gives_way_to_the_pinned_one(go_on_path, version, setting):
    path = go_on_path(version, setting)
    go = go_for("go 1.25.5\n", Progress())
    assert (go.path, go.version) == (path.parent / "fetched/bin/go", GO_VERSION)


def test_when_no_go_is_new_enough_the_error_says_what_to_install(go_on_path):
    go_on_path("1.26.8", "local")
    with pytest.raises(RigError, match=r"Put Go 1\.99\.1 or later on PATH"):
        go_for("go 1.99.1\n", Progress())


def test_without_go_on_path_the_fetched_one_compiles_a_program(monkeypatch, tmp_path):
    monkeypatch.setattr(go_module.shutil, "which", lambda _: None)
    monkeypatch.setenv("GOROOT", os.devnull)
    (tmp_path / "go.mod").write_text("module hello\n\ngo 1.25\n")
    (tmp_path / "main.go").write_text(
        'package main\n\nimport "runtime"\n\nfunc main() { print(runtime.Version()) }\n'
    )

    go = go_for("go 1.25\n", Progress())
    run([go.path, "build", "-buildvcs=false"], cwd=tmp_path, env={**go.env, "CGO_ENABLED": "0"}, seconds=300)

    assert run([tmp_path / "hello"], seconds=30).stderr == f"go{GO_VERSION}"


def test_the_fetched_go_switches_toolchains_for_a_checkout_that_needs_more(go_on_path, tmp_path):
    fetched = tmp_path / "fetched/bin/go"
    fetched.parent.mkdir(parents=True)
    go_on_path(GO_VERSION, "local", can_get="go1.99.1").rename(fetched)

    go = go_for("go 1.99.1\n", Progress())

    assert (go.path, go.version, go.env["GOTOOLCHAIN"]) == (fetched, "1.99.1", "go1.99.1")
