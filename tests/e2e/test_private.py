"""`apply`, from a checkout that holds more than code."""

import shutil

import pytest

from tests.support.repos import Repo, contents

TOKEN, PASSWORD, MAIN = "the-runs-own-token", "the-charts-password", "cmd/fission-bundle/main.go"


@pytest.fixture
def fork(sample, tmp_path):
    return Repo(shutil.copytree(sample, tmp_path / "fork"))


def test_no_private_file_and_no_secret_is_saved_or_printed(cli, fork):
    (cli.folder / "values.yaml").write_text(f"authentication: {{password: {PASSWORD}}}\n")
    (cli.folder / "pipeline.toml").write_text('[targets.lab]\nvalues = ["values.yaml"]\n')
    fork.write({"terraform.tfvars": f'api_token = "{TOKEN}"\n', ".env": "A=unknown-to-the-run\n"})
    fork.write({"pkg/router/new.go": f"package router // {TOKEN} {PASSWORD}\n", f"{TOKEN}.txt": ""})
    summary = cli.folder / "summary.md"
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    ended = cli("apply", "--src", fork.path, "--worktree", env=env)
    written = b"".join(contents(cli.folder / "results").values()).decode() + summary.read_text()
    assert (ended.code, "terraform.tfvars" in ended.err, "+package router" in written) == (0, True, True), (
        ended
    )
    assert [one for one in (TOKEN, PASSWORD, "unknown-to") if one in written + ended.out + ended.err] == []


def test_a_mode_that_cannot_be_followed_is_warned_of(cli, fork):
    source = (fork.path / MAIN).read_text()
    fork.write({MAIN: source.replace('case *routerPort != "":', "case len(*routerPort) > 1:")})
    [trial] = cli.json("apply", "--src", fork.path, "--worktree").result["trials"]
    assert any("starts the bundle with --routerPort," in warning for warning in trial["warnings"])
