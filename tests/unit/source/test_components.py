"""Which parts a change reaches, on a small fork with a component of its own."""

import pytest

from pipeline.progress import Progress
from pipeline.source.checkout import open_checkout
from pipeline.source.components import footprint, layout_of
from pipeline.source.inputs import Module
from pipeline.source.modes import imports_by_mode
from tests.support.histories import Repo

MAIN = """package main

import (
    "flag"
    "m/pkg/billing"
    "m/pkg/log"
    r "m/pkg/router"
    "m/pkg/timer"
)

func main() {
    flag.IntVar(&args.port, "routerPort", 0, "")
    flag.BoolVar(&args.timer, "timer", false, "")
    flag.IntVar(&args.other, "otherPort", r.DefaultPort, "")
    bills := flag.Bool("billing", false, "")
    log.Start() // timer.Start()
    if args.port != 0 {
        r.Start("billing.Start()")
        return
    }
    switch {
    case args.timer:
        runTimer(struct{}{})
    case *bills:
        billing.Start()
    }
}

func runTimer(_ interface{}) { timer.Start() }
"""


def package(name, *imports):
    return f"package {name}\n" + "".join(f'import "m/pkg/{one}"\n' for one in imports)


FILES = {
    "go.mod": "module m\n",
    "cmd/fission-bundle/main.go": MAIN,
    "cmd/fetcher/main.go": package("main", "fetcher"),
    "cmd/fission-cli/main.go": package("main"),
    "pkg/log/a.go": package("log"),
    "pkg/router/a.go": package("router", "client"),
    "pkg/client/a.go": package("client", "fetcher"),
    "pkg/fetcher/a.go": package("fetcher"),
    "pkg/timer/a.go": package("timer", "publisher"),
    "pkg/billing/a.go": package("billing", "publisher"),
    "pkg/publisher/a.go": package("publisher"),
    "charts/fission-all/values.yaml": "a: 1\n",
    "crds/v1/a.yaml": "a: 1\n",
}


@pytest.fixture
def change(tmp_path, monkeypatch):
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path / "cache"))
    repo = Repo(tmp_path / "repo")
    old = repo.write(FILES)

    def made(path, text):
        new = repo.write({path: FILES.get(path, "") + text})
        with open_checkout(str(repo.folder), Progress()) as checkout:
            layouts = [layout_of(Module(checkout.store, tree, {})) for tree in (old, new)]
        return layouts[1], footprint(*layouts, [path])

    return made


@pytest.mark.parametrize(
    ("path", "reached", "owners"),
    [
        ("pkg/publisher/a.go", {"--timer", "--billing"}, {"--timer", "--billing"}),
        ("pkg/router/new.go", {"--routerPort"}, {"--routerPort"}),
        ("pkg/fetcher/a.go", {"--routerPort", "fetcher"}, {"fetcher"}),
        ("pkg/log/a.go", {"fission-bundle"}, {"fission-bundle"}),
        ("charts/fission-all/values.yaml", {"chart"}, {"chart"}),
        ("crds/v1/a.yaml", {"crds"}, {"crds"}),
        ("cmd/fission-cli/main.go", set(), set()),
        ("pkg/unused/a.go", set(), set()),
        ("pkg/router/a_test.go", set(), None),
        ("charts/fission-all/README.md", set(), None),
        ("docs/a.md", set(), None),
    ],
)
def test_a_change_reaches_what_imports_it_and_belongs_to_the_nearest(change, path, reached, owners):
    _, found = change(path, "// more\n")
    assert (found.parts, found.owners.get(path)) == (reached, owners)


def test_an_init_reaches_every_workload_and_still_belongs_to_its_own(change):
    _, found = change("pkg/timer/a.go", "\nfunc init() {}\n")
    assert (found.parts, found.outside({"fission-bundle", "--routerPort"})) == (
        {"fission-bundle", "--timer"},
        ("pkg/timer/a.go",),
    )


def test_a_workload_runs_the_modes_of_its_flags_or_in_doubt_all(change):
    layout, _ = change("docs/a.md", "a")
    assert layout.parts_run_with(["/fission-bundle", "-timer=true", "--url", "x"]) == {
        "fission-bundle",
        "--timer",
    }
    assert layout.parts_run_with(["sh", "-c", "exec /fission-bundle --timer"]) == layout.bundle_parts


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("case args.timer:", "case !args.timer:"),
        ("case args.timer:", "case args.timer || always:"),
        ('"timer", false', '"timer", true'),
        ("runTimer(struct{}{})", "runTimer(nil); fallthrough"),
        ("log.Start()", "log.Start(runTimer)"),
        ('    "m/pkg/timer"', '    _ "m/pkg/timer"'),
    ],
)
def test_what_is_not_plainly_one_modes_is_common_to_all(old, new):
    assert "m/pkg/timer" not in imports_by_mode([MAIN])[""]
    assert "m/pkg/timer" in imports_by_mode([MAIN.replace(old, new)])[""]


def test_flags_in_docopts_map_select_a_mode():
    main = 'package main\nimport "m/timer"\nfunc main() { if arguments["--timer"] == true { timer.Start() } }'
    assert imports_by_mode([main]) == {"--timer": {"m/timer"}, "": set()}
