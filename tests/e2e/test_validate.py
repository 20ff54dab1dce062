"""`validate` against the lab, on the sample at `bad`."""

import hashlib
import uuid

from pipeline.sample import sample_patch
from tests.support.cli import ONLY_REUSE, patches


def snapshot(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path: (hashlib.sha256(path.read_bytes()).digest(), path.stat().st_mtime_ns) for path in files}


def test_each_patch_gets_its_own_verdict_and_nothing_is_left_changed(cli, installed, sample, tmp_path):
    stray = tmp_path / "stray.patch"
    stray.write_text("--- a/go.mod\n+++ b/go.mod\n@@ -1,2 +1,2 @@\n-module elsewhere\n+module other\n \n")
    templates, checkout = installed.templates(), snapshot(sample)

    ended = cli.json(
        "validate",
        *("--src", sample, *ONLY_REUSE, "--patch", stray),
        *patches("typo", "comment", "faults/crash-on-start", "generation", "live-read"),
    )

    assert ended.code == 1, ended
    control, trials = ended.result["control"], ended.trials
    assert {name: (t["verdict"], t["stage"], t["effect"]) for name, t in trials.items()} == {
        "stray.patch": ("untestable", "apply", None),
        "typo.patch": ("untestable", "build", None),
        "comment.patch": ("untestable", "build", None),
        "crash-on-start.patch": ("untestable", "roll", None),
        "generation.patch": ("fail", "smoke", "unchanged"),
        "live-read.patch": ("pass", "smoke", "fixes"),
    }
    assert (control["verdict"], control["checks"][0]["pods"]) == ("fail", 4)
    assert control["cause"]["id"] == "validity-panic"
    assert "go.mod" in trials["stray.patch"]["reason"]
    assert "unchanged" in trials["comment.patch"]["reason"]
    assert "executor" in trials["crash-on-start.patch"]["reason"]
    [fixed] = trials["live-read.patch"]["checks"]
    assert (fixed["pods"], fixed["cold_starts"], len({call["pod"] for call in fixed["invokes"]})) == (1, 1, 1)
    assert "@sha256:" in trials["live-read.patch"]["image"]
    assert any("--check all" in note for note in ended.result["notes"])
    folder = tmp_path / "results" / ended.result["id"]
    assert "http: panic serving" in (folder / control["logs"]["executor"]).read_text()
    assert (folder / control["logs"]["router"]).read_text()

    assert installed.templates() == templates
    assert installed.leftovers() == []
    assert snapshot(sample) == checkout


def test_a_patch_that_was_built_before_is_smoked_again_but_not_built_again(cli, installed, sample):
    assert cli("build", "--src", sample, *patches("live-read")).code == 0

    ended = cli.json(
        "validate", "--src", sample, *ONLY_REUSE, "--no-control", "--no-lines", *patches("live-read")
    )

    assert ended.code == 0, ended
    trial = ended.trials["live-read.patch"]
    assert (trial["cached"], trial["effect"], ended.result["control"]) == (["build", "image"], None, None)
    assert len(trial["checks"][0]["invokes"]) == 4
    assert "Compiling" not in ended.err
    assert "pushing" not in ended.err


def test_a_new_patch_is_not_reported_as_cached(cli, installed, sample, tmp_path):
    fix = sample_patch("live-read").read_text()
    new = tmp_path / "new.patch"
    new.write_text(fix.replace("+\tfound := false", f'+\tfound := namespace == "{uuid.uuid4()}"'))

    ended = cli.json(
        "validate", "--src", sample, "--patch", new, "--check=reuse", "--no-control", "--no-lines"
    )

    assert ended.code == 0, ended
    assert ended.trials["new.patch"]["cached"] == []


def test_a_registry_that_is_down_is_an_error_and_not_the_patchs_fault(cli, installed, sample):
    templates = installed.templates()
    ended = cli.json(
        "validate", "--src", sample, "--repository", "localhost:5999/down", *patches("live-read", "typo")
    )
    assert ended.code == 4, ended
    trial = ended.trials["live-read.patch"]
    assert (trial["verdict"], trial["stage"], trial["effect"]) == ("error", "image", None)
    assert "localhost:5999" in trial["reason"]
    assert installed.templates() == templates
