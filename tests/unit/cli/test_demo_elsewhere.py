import json

import pytest

from pipeline.cli.commands import COMMANDS
from pipeline.cli.running import run_command

[DEMO] = [command for command in COMMANDS if command.name == "demo"]
KIND = {"context": "kind-dev", "disposable": True, "repository": "localhost:5001/bundle"}


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path / "cache"))


def test_the_demo_asks_before_it_replaces_the_fission_of_a_cluster(tmp_path, capsys):
    context = {"name": "kind-dev", "context": {"cluster": "c"}}
    cluster = {"name": "c", "cluster": {"server": "https://api.invalid"}}
    (tmp_path / "kubeconfig").write_text(json.dumps({"contexts": [context], "clusters": [cluster]}))

    assert run_command(DEMO, {**KIND, "kubeconfig": "kubeconfig"}, dry=False) == 2

    said = capsys.readouterr().err
    assert "Cluster: kind-dev" in said
    assert "Pass --yes" in said


@pytest.mark.parametrize("missing", KIND)
def test_each_of_its_three_flags_is_needed(capsys, missing):
    assert run_command(DEMO, {**KIND, missing: None}, dry=True) == 2
    assert f"Pass --{missing}" in capsys.readouterr().err
