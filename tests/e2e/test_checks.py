"""Each check, against a patch that passes reuse and breaks that check alone."""

import pytest

from pipeline.sample import sample_patch


def validate(cli, sample, patch, *flags):
    base = ("--base-patch", sample_patch("live-read")) if patch != "live-read" else ()
    return cli.json(
        "validate",
        "--src",
        sample,
        "--no-control",
        "--repeat=1",
        "--invokes",
        "4",
        *base,
        "--patch",
        sample_patch(patch),
        *flags,
    )


def verdicts(ended):
    [trial] = ended.result["trials"]
    return {check["name"]: check["verdict"] for check in trial["checks"]}


def test_the_right_fix_passes_every_check(cli, installed, sample):
    ended = validate(cli, sample, "live-read", "--check", "all")
    assert ended.code == 0, ended
    served = "reuse update burst recovery release latency sustained http package healthy"
    assert verdicts(ended).items() >= dict.fromkeys(served.split(), "pass").items()
    assert "newdeploy was left out" in " ".join(ended.result["trials"][0]["warnings"])
    assert installed.leftovers() == []


@pytest.mark.parametrize(
    ("patch", "check"),
    [
        ("stale-code", "update"),
        ("overlap", "burst"),
        ("always-valid", "recovery"),
        ("never-release", "release"),
        ("broken-test", "go-test"),
    ],
)
def test_a_wrong_fix_passes_reuse_and_fails_its_own_check(cli, installed, sample, patch, check):
    ended = validate(cli, sample, f"wrong-fixes/{patch}", "--check", "reuse", "--check", check)
    assert ended.code == 1, ended
    assert verdicts(ended) == {"reuse": "pass", check: "fail"}


def test_the_users_command_gets_the_router_a_function_and_a_kubeconfig(cli, installed):
    script = cli.folder / "my check.py"
    script.write_text(
        "import os, subprocess, sys, urllib.request\n"
        "direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))\n"
        "direct.open(os.environ['ROUTER_URL'] + '/router-healthz')\n"
        f"subprocess.run([{str(installed.lab.bin_dir / 'kubectl')!r}, 'get', 'functions'], check=True)\n"
        "assert b'smoke_pod' in direct.open(os.environ['FUNCTION_URL']).read()\n"
        "assert os.environ['FUNCTION_NAME'] and '@sha256:' in os.environ['RUNTIME_IMAGE']\n"
        "print('all reached'); print('a warning', file=sys.stderr)\n"
    )
    ended = cli.json("smoke", "--check-command", f"python3 '{script}'")
    assert ended.code == 0, ended
    assert "all reached" in ended.trials["deployed"]["reason"]
