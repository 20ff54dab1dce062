"""`--keep-failed` and `--debug`, with the printed commands run as they are printed."""

import subprocess
import sys

from pipeline.paths import resource
from tests.support.cli import patches
from tests.support.live import left_as_found, specialized

QUICK = ("--no-control", "--check=reuse", "--invokes=4")


def printed_commands(result):
    [note] = [note for note in result["notes"] if note.startswith("To look at it")]
    return [line.removeprefix("$ ") for line in note.splitlines()[1:]]


def test_a_kept_failure_can_be_looked_at_until_restore(cli, installed, sample):
    tenant = "--namespace-label=fission.io/tenant=true"
    with left_as_found(installed):
        ended = cli.json(
            "validate", "--src", sample, *patches("live-read", "generation"), *QUICK, tenant, "--keep-failed"
        )
        assert (ended.code, ended.trials["live-read.patch"]["verdict"]) == (1, "pass"), ended
        lines, kept = printed_commands(ended.result), installed.images()
        namespace = next(line for line in lines if "httptriggers" in line).split()[2]
        assert len(specialized(installed, namespace)) == 4
        assert ended.trials["generation.patch"]["image"] not in kept.values(), "That one counts lines."

        program = lines[0].removeprefix('eval "$(').split()[0]
        lines[0] = lines[0].replace(program, f"{sys.executable} {resource('tasks.py')}")
        script = "\n".join(["set -e", "trap 'kill $!' EXIT", *lines])
        looked = subprocess.run(
            ["bash", "-c", script], capture_output=True, text=True, timeout=60, check=False
        )
        assert (looked.returncode, "HTTP/1.1 200" in looked.stdout) == (0, True), looked.stderr

        assert cli.json("smoke", "--invokes=4").code == 1
        assert (installed.images(), len(specialized(installed, namespace))) == (kept, 5)
        assert cli("restore").code == 0
    assert namespace not in installed.kubectl("get", "namespaces")


def test_the_next_run_removes_a_kept_failure_and_keeps_no_pass(cli, installed, sample):
    flags = ("validate", "--src", sample, *QUICK, "--no-lines", "--keep-failed")
    with left_as_found(installed) as before:
        assert cli(*flags, *patches("generation")).code == 1
        assert installed.templates() != before
        ended = cli.json(*flags, *patches("live-read"))
    assert (ended.code, "no failure was kept" in ended.result["notes"][-1]) == (0, True), ended


def test_debug_lines_are_saved_with_the_trial_and_the_log_is_then_turned_off(cli, installed, sample):
    ended = cli.json("validate", "--src", sample, *patches("live-read"), *QUICK, "--debug")
    [log] = (cli.folder / "results").glob("*/live-read*/executor.log")
    assert (ended.code, "\tDEBUG\t" in log.read_text()) == (0, True), ended
    path = "-o=jsonpath={..env[?(@.name=='DEBUG_ENV')].value}"
    assert set(installed.kubectl("get", "deployments", "-n", "fission", path).split()) == {"false"}


def test_debug_is_refused_on_a_live_cluster(cli, sample):
    ended = cli("validate", "--src", sample, *patches("live-read"), "--context=prod", "--debug")
    assert (ended.code, "prod is not disposable" in ended.err) == (2, True), ended
