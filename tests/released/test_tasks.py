"""The first release's tasks and flags, its exit codes, and the JSON that is not a result."""

import signal
import time

import pytest

from tests.released.user import ROOT, URL, assert_holds, ended, stored

JSON = ("--format", "json")
TENANT = ("--settings", "every-key.toml")

# Loads tasks.py as `inv` does. The help gives the same, but takes a process for each task.
DESCRIBE = """
import json, sys
from invoke import Collection, FilesystemLoader

def kind(flag):
    return "positional" if flag.positional else {bool: "switch", list: "repeatable", str: "value"}[flag.kind]

module, _ = FilesystemLoader(start=sys.argv[1]).load("tasks")
tasks = Collection.from_module(module).to_contexts()
print(json.dumps({t.name: {name[2:]: kind(flag) for name, flag in t.flags.items()} for t in tasks}))
"""


def test_every_task_has_each_of_its_flags_of_the_same_kind(user):
    user.program = "-c"
    [tasks] = user.documents(DESCRIBE, ROOT)
    assert_holds(tasks, stored("tasks.json"), "tasks")


def test_dry_gives_a_plan_in_json_and_saves_nothing(user):
    (user.folder / "executor.log").write_text("\n")
    told = {
        "validate --patch fix.patch --base-patch base.patch --keep --tag v1": ["fix.patch", "base.patch"],
        "apply --commit bad~1 --patch fix.patch": ["fix.patch"],
        "build --patch fix.patch --repository registry.invalid/other": ["registry.invalid/other"],
        "roll --image registry.invalid/bundle:1": ["registry.invalid/bundle:1"],
        "smoke --function hello --namespace tenant-b --invokes 17": ["hello", "tenant-b", "17"],
        "smoke --target lab": ["new namespace"],
        "smoke --check all": ["reuse", "update", "burst", "recovery", "release", "go-test"],
        "diagnose --logs executor.log": ["executor.log"],
        "bisect --good bad --bad good --find-fix --confidence 0.8 --budget 45m": ["passes", "80", "45"],
        "nightly --branch main --keep-runs 19": ["main", "19"],
    }
    words = [word for line in told for word in (*line.split(), *TENANT, *JSON)]
    documents = user.documents("--dry", *words)
    for (line, expected), document in zip(told.items(), documents, strict=True):
        assert document["dry"] is True
        plan = " ".join(document["plan"])
        assert [word for word in expected if word not in plan] == [], f"{line}: {plan}"
    assert not (user.folder / "runs").exists()


def test_doctor_exits_4_for_a_problem_and_names_it_in_json(user):
    flags = ("--src", URL, "--context", "none", "--kubeconfig", "no-kubeconfig")
    [document] = user.documents("doctor", *flags, *JSON, code=4)
    assert_holds(document, {"schema_version": 1, "ok": False})
    items = {item["name"]: item for item in document["items"]}
    statuses = {"settings": "ok", "git": "ok", "checkout": "ok", "cluster": "problem", "docker": "problem"}
    assert_holds(items, {name: {"status": status} for name, status in statuses.items()})
    assert items["permissions"]["status"] == "skipped"
    assert "no-kubeconfig" in items["cluster"]["detail"]


def test_lab_status_says_the_same_in_json_and_by_its_exit_code(user):
    done = user("lab.status", *JSON)
    [document] = done.documents
    assert_holds(document, {"schema_version": 1, "running": {0: True, 1: False}[done.code]})
    if document["running"]:
        assert document.keys() >= {
            "kubeconfig",
            "context",
            "docker_host",
            "registry",
            "state_dir",
            "services",
        }


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("apply --no-such-flag", "--no-such-flag"),
        ("apply --src fission --patch no-such.patch", "no-such.patch"),
        ("bisect --src fission --good bad --bad good --dry", "--find-fix"),
    ],
)
def test_bad_usage_or_input_exits_2(user, line, named):
    done = user(*line.split())
    assert (done.code, done.out) == (2, ""), done
    assert named in done.err
    assert "Traceback" not in done.err


def test_without_consent_a_cluster_is_left_alone_and_the_exit_code_is_2(user, empty_cluster, server):
    done = user("roll", "--image", "registry.invalid/bundle:1", *empty_cluster)
    assert done.code == 2, done
    assert "--yes" in done.err
    assert server.posted == []


@pytest.mark.parametrize(("name", "code"), [("SIGHUP", 129), ("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_has_its_own_exit_code(user, name, code):
    number, fetching = signal.Signals[name], user.folder / "fetching"
    # In place of ssh: it waits until git has gone.
    stall = {"GIT_SSH_COMMAND": f"touch '{fetching}'; read -r line; :", "GIT_SSH_VARIANT": "simple"}
    # A signal that we were told to ignore, as under nohup, would be ignored by the child too.
    before = signal.signal(number, lambda *_: None)
    try:
        process = user.start("apply", "--src", "ssh://git.invalid/fission", "--patch", "fix.patch", env=stall)
    finally:
        signal.signal(number, before)
    deadline = time.monotonic() + 120
    while not fetching.exists() and process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.02)
    process.send_signal(number)
    done = ended(process)
    assert done.code == code, done
