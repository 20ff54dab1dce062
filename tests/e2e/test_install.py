"""The installed program, away from any checkout of ours."""

import json
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.support.cli import ROOT


def run(*argv, cwd=None):
    done = subprocess.run(
        list(map(str, argv)), cwd=cwd, capture_output=True, text=True, timeout=900, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("project")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for command in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message", "all"]):
        run(*git, *command, cwd=folder)
    return folder


def install(what, folder):
    """It borrows our dependencies, so that pip checks them without fetching them again."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    [packages] = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(folder / "bin/python", "-m", "pip", "install", "--quiet", what)
    return folder / "bin/fission-pipeline"


def test_the_wheel_runs_the_demo_from_any_folder(lab, project, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path / "dist", project)
    [wheel] = (tmp_path / "dist").iterdir()
    program = install(wheel, tmp_path / "venv")

    result = json.loads(run(program, "demo", "--format", "json", cwd=tmp_path))

    assert [trial["verdict"] for trial in result["trials"]] == ["pass", "fail", "untestable"]
    assert (tmp_path / "results" / result["id"] / "report.html").is_file()
    assert list(tmp_path.glob("venv/lib/*/site-packages/pipeline/_data/patches/live-read.patch"))


def test_an_install_from_git_has_the_sample_and_completion_but_no_maintainers_tasks(project, tmp_path):
    program = install(f"git+file://{project}", tmp_path / "venv")

    run(program, "sample", "fission-src", cwd=tmp_path)
    [patch] = tmp_path.glob("venv/lib/*/site-packages/pipeline/_data/sample/patches/live-read.patch")

    assert "pass" in run(program, "apply", "--patch", patch, cwd=tmp_path)
    assert "complete" in run(program, "--print-completion-script", "bash")
    assert "--base-patch" in run(program, "--complete", "--", "fission-pipeline", "validate", "--").split()
    tasks = run(program, "--complete", "--", "fission-pipeline").split()
    assert "validate" in tasks
    assert not {"test", "lint", "bench"} & set(tasks)
