import pytest

from pipeline.lab.tools.debian import has_apt, not_installed, unpacked
from pipeline.process import run
from pipeline.progress import Progress

pytestmark = pytest.mark.skipif(not has_apt(), reason="Needs apt.")


def test_a_package_is_unpacked_on_a_machine_that_never_fetched_apts_lists(monkeypatch, tmp_path):
    (tmp_path / "lists/partial").mkdir(parents=True)
    (tmp_path / "apt.conf").write_text(f'Dir::State::Lists "{tmp_path}/lists"; Dir::Cache "{tmp_path}";')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setenv("FISSION_PIPELINE_TOOLS", str(tmp_path / "tools"))
    assert run(["apt-get", "download", "hello"], cwd=tmp_path, seconds=60, check=False).code

    root = unpacked(["hello"], Progress())

    assert run([root / "usr/bin/hello", "--greeting=unpacked"], seconds=30).stdout == "unpacked\n"


def test_only_absent_packages_count_as_not_installed():
    assert not_installed(["libc6", "dpkg", "fission-absent"]) == ["fission-absent"]
