import re
from unittest import mock

import pytest

from pipeline.driver import Driver
from pipeline.errors import DryRun, RigError
from pipeline.flows import doctor
from pipeline.lab.tools import go
from pipeline.progress import Progress
from tests.support.repos import Repo

DOCKERFILE = "cmd/fission-bundle/Dockerfile"
FILES = {
    "go.mod": "module m\n\ngo 1.21\n",
    "cmd/fission-bundle/main.go": "package main\n",
    DOCKERFILE: "FROM scratch\nCOPY fission-bundle /\n",
}
FAULTS = [
    ({DOCKERFILE: None}, f"has no {DOCKERFILE}"),
    ({DOCKERFILE: "FROM golang\nRUN go build\n"}, "does not copy a prebuilt fission-bundle"),
    ({DOCKERFILE: FILES[DOCKERFILE] + "COPY <<END /motd\nhi\nEND\n"}, "knows no heredoc"),
    ({"go.mod": "module m\n\ngo 1.99.1\n"}, "needs Go 1.99.1"),
]


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FISSION_PIPELINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GOPROXY", "off")
    monkeypatch.setattr(go, "conda_tool", lambda *_: tmp_path / "absent/bin/go")
    monkeypatch.setattr(doctor, "_images", lambda *_: None)
    return Repo(tmp_path / "src", FILES)


def driver(repo, **options):
    nowhere = {"context": "none", "kubeconfig": "absent", "disposable": True}
    return Driver(src=str(repo.path), repository="registry.invalid/bundle", **nowhere, **options)


@pytest.mark.parametrize(("fault", "reason"), FAULTS)
def test_dry_and_doctor_refuse_what_the_build_would(repo, tmp_path, fault, reason):
    repo.commit(fault)
    (tmp_path / "fix.patch").write_bytes(repo.diff({"new.txt": "new\n"}))
    dry = driver(repo, dry=True)
    for task in (
        lambda: dry.validate("fix.patch"),
        dry.build,
        dry.install,
        lambda: dry.bisect("HEAD~", "HEAD"),
    ):
        with pytest.raises(RigError, match=reason):
            task()
    assert [item.status for item in driver(repo).doctor() if reason in item.detail] == ["problem"]


def test_a_candidate_may_bring_what_its_commit_lacks(repo, tmp_path):
    repo.commit({DOCKERFILE: None})
    (tmp_path / "fix.patch").write_bytes(repo.diff(FILES))
    with pytest.raises(DryRun):
        driver(repo, dry=True).validate("fix.patch")


def test_the_fetchers_dockerfile_counts_only_where_the_fetcher_is_built(repo):
    repo.commit({"cmd/fetcher/main.go": "package main\n"})
    with pytest.raises(RigError, match="has no cmd/fetcher/Dockerfile"):
        driver(repo, dry=True).install()
    with pytest.raises(DryRun):
        driver(repo, dry=True).build()


def warnings_of(task, repo, *arguments, **options):
    progress = mock.Mock(wraps=Progress())
    with pytest.raises(DryRun):
        getattr(Driver(src=str(repo.path), dry=True, progress=progress, **options), task)(*arguments)
    return " ".join(call.args[0] for call in progress.warn.call_args_list)


def test_a_shell_command_is_left_out_with_a_note_on_the_labs_base_image_alone(repo):
    repo.commit({DOCKERFILE: "FROM base.test/os\nRUN apk add x\nCOPY fission-bundle /\n"})
    assert "tried on the lab's base image, without `RUN apk add x`" in warnings_of("build", repo)
    assert "apk" not in warnings_of("build", repo, base_image="localhost:5000/own")


def test_dry_refuses_a_candidate_that_our_builds_cannot_take_and_warns_of_one_that_is_wrong(repo, tmp_path):
    (tmp_path / "more.patch").write_bytes(repo.diff({DOCKERFILE: FILES[DOCKERFILE] + "COPY go.mod /\n"}))
    (tmp_path / "typo.patch").write_bytes(repo.diff({DOCKERFILE: FILES[DOCKERFILE] + "USR 1\n"}))
    with pytest.raises(RigError, match=r"more\.patch cannot be built.*`COPY go\.mod /` on line 3"):
        driver(repo, dry=True).validate(["typo.patch", "more.patch"])
    assert "line 3: unknown instruction: USR" in warnings_of("validate", repo, "typo.patch")


def test_a_plan_that_cannot_start_comes_with_a_warning(repo):
    progress = mock.Mock(wraps=Progress())
    with pytest.raises(DryRun):
        driver(repo, dry=True, progress=progress).build()
    assert re.match("This plan cannot start here. .*absent", progress.warn.call_args.args[0])
