import shutil

import pytest

from tests.support.repos import Repo


@pytest.fixture(autouse=True, scope="module")
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def first_commit(tmp_path_factory):
    files = {
        "go.mod": "module example.test/m\n",
        "cmd/fission-bundle/main.go": "package main\n",
        "pkg/a.go": "package pkg\n\nvar a = 1\n",
        ".gitignore": "*.log\n",
    }
    return Repo(tmp_path_factory.mktemp("first") / "repo", files).path


@pytest.fixture
def repo(first_commit, tmp_path):
    return Repo(shutil.copytree(first_commit, tmp_path / "repo"))
