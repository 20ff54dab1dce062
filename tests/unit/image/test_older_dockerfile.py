import pytest

from pipeline.trial.sources import Sources
from tests.support.repos import Repo


@pytest.mark.parametrize(
    ("program", "file"),
    [
        ("fission-bundle", "Dockerfile.fission-bundle"),
        ("fetcher", "Dockerfile.fission-fetcher"),
        ("builder", "Dockerfile.fission-builder"),
    ],
)
def test_the_dockerfile_is_found_under_its_older_name(tmp_path, monkeypatch, program, file):
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path / "cache"))
    repo = Repo(tmp_path / "src", {"go.mod": "module m\n", f"cmd/{program}/{file}": "FROM scratch\n"})
    with repo.open() as checkout:
        found = Sources(checkout, ()).program(program, "it", checkout.tree(checkout.resolve("HEAD")), None)
    assert found.dockerfile == "FROM scratch\n"
