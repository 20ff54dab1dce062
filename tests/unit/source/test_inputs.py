from dataclasses import asdict

import pytest

from pipeline.source.inputs import fingerprints
from tests.support.repos import Repo

FILES = {
    "go.mod": "module example.test/m\n\nreplace other.test/lib => ./third/lib\n",
    "go.sum": "",
    "cmd/fission-bundle/main.go": '// The func "main".\npackage main\n\nimport (\n'
    '\t/* var */ p "example.test/m/pkg/pool"\n)\n',
    "cmd/fission-bundle/Dockerfile": "FROM scratch\n",
    "cmd/fetcher/main.go": "package main\n\nimport _ `example.test/m/pkg/shared`\n",
    "cmd/cli/main.go": "package main\n",
    "pkg/pool/pool.go": 'package pool\n\nimport "example.test/m/pkg/shared"\n\n'
    '//go:embed data\nvar x = "example.test/m/cmd/cli"\n',
    "pkg/pool/data/page.html": "",
    "pkg/shared/shared.go": "package shared\n",
    "pkg/shared/shared_test.go": 'package shared\n\nimport "example.test/m/cmd/cli"\n',
    "pkg/shared/README.md": "",
    "pkg/shared/unused/unused.go": "package unused\n",
    "third/lib/lib.go": "package lib\n",
    "charts/fission-all/values.yaml": "",
    "crds/v1/function.yaml": "",
}
BOTH = {"bundle", "fetcher"}


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return Repo(tmp_path_factory.mktemp("inputs") / "repo", FILES)


def changed_by(repo, path):
    commits = [repo.commit({}), repo.commit({path: FILES.get(path, "") + "// more\n"})]
    with repo.open() as checkout:
        old, new = map(asdict, fingerprints(checkout, commits))
    return {name for name in old if old[name] != new[name]}


@pytest.mark.parametrize(
    ("path", "changed"),
    [
        ("pkg/pool/pool.go", {"bundle"}),
        ("pkg/pool/data/page.html", {"bundle"}),
        ("cmd/fission-bundle/Dockerfile", {"bundle"}),
        ("cmd/fetcher/main.go", {"fetcher"}),
        ("pkg/shared/new_linux.go", BOTH),
        ("go.sum", BOTH),
        ("third/lib/lib.go", BOTH),
        ("vendor/x/x.go", BOTH),
        ("charts/fission-all/values.yaml", {"chart"}),
        ("crds/v1/function.yaml", {"crds"}),
        ("cmd/cli/main.go", set()),
        ("pkg/shared/shared_test.go", set()),
        ("pkg/shared/README.md", set()),
        ("pkg/shared/unused/unused.go", set()),
    ],
)
def test_a_change_shows_in_just_what_it_goes_into(module, path, changed):
    assert changed_by(module, path) == changed


def test_a_link_among_the_sources_makes_every_file_count(tmp_path):
    repo = Repo(tmp_path / "repo", FILES)
    (repo.path / "pkg/shared/linked.go").symlink_to("unused/unused.go")
    assert changed_by(repo, "pkg/shared/unused/unused.go") == BOTH
