import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pipeline import process
from pipeline.errors import Interrupted, RigError
from pipeline.signals import interrupts_deferred, interrupts_raised
from pipeline.text import printable
from pipeline.waiting import TimedOut, wait_until
from tests.support.cli import ROOT


def test_a_child_that_overruns_is_ended_with_its_own_children(tmp_path):
    with pytest.raises(TimedOut):
        process.run(["sh", "-c", "sleep 60 & echo $! > pid; wait"], seconds=1, cwd=tmp_path)
    command = Path(f"/proc/{(tmp_path / 'pid').read_text().strip()}/cmdline")
    assert wait_until(lambda: not command.exists() or not command.read_bytes(), "the grandchild to end", 10)


def test_a_failing_child_is_reported_with_its_last_words():
    with pytest.raises(RigError, match="sh failed: second") as raised:
        process.run(["sh", "-c", "echo first >&2; echo second >&2; exit 3"], seconds=30)
    assert "first" in raised.value.detail


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_waits_for_work_that_must_not_stop_half_way(signum):
    done = []
    with pytest.raises(Interrupted) as raised, interrupts_raised(), interrupts_deferred():
        os.kill(os.getpid(), signum)
        done.append("restored")
    assert (done, raised.value.signum) == (["restored"], signum)


def test_users_text_cannot_drive_the_terminal():
    assert printable("a\x1b[31mb\x1b]0;title\x07\rç") == "ab\\x1b]0;title\\x07\\rç"


def test_a_slow_child_is_watched_and_loses_no_output(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.process._WATCH_SECONDS", 0)
    script = "echo one >&2; until [ -s seen ]; do sleep 0.02; done; echo two >&2"

    def watch(said):
        if said == "one\n":
            (tmp_path / "seen").write_text(said)

    assert process.run(["sh", "-c", script], seconds=30, cwd=tmp_path, watch=watch).stderr == "one\ntwo\n"


BY_RUN = "from pipeline.process import run; run(['sh', '-c', sys.argv[2]], cwd=sys.argv[1], seconds=60)"
BY_GIT = (
    "from pathlib import Path; from pipeline.source.runner import Git; "
    "Git(Path(sys.argv[1])).given(('alias.slow', '!' + sys.argv[2]))('slow')"
)


@pytest.mark.parametrize(
    ("start", "then"),
    [(BY_RUN, "wait"), (BY_RUN, "exit"), (BY_GIT, "wait")],
    ids=["runs", "has ended", "git"],
)
def test_nothing_that_a_child_started_outlives_our_kill(tmp_path, start, then):
    # `timeout` moves to a process group of its own.
    script = f"sleep 60 & echo $! > a; timeout 60 sh -c 'echo $$ > b; exec sleep 60' & {then}"
    files = [tmp_path / "a", tmp_path / "b"]

    def alive():
        commands = (Path(f"/proc/{file.read_text().strip()}/cmdline") for file in files)
        return [command.exists() and bool(command.read_bytes()) for command in commands]

    argv = [sys.executable, "-c", f"import sys; {start}; input()", tmp_path, script]
    with subprocess.Popen(argv, cwd=ROOT, stdin=subprocess.PIPE) as pipeline:
        wait_until(lambda: all(file.exists() and file.read_text() for file in files), "both to start", 30)
        assert all(alive())
        pipeline.kill()
    assert wait_until(lambda: not any(alive()), "both to end", 10)


def test_a_child_outlives_the_thread_that_started_it(tmp_path):
    argv = ["sh", "-c", "(until [ -e go ]; do sleep 0.02; done; touch went) &"]
    with ThreadPoolExecutor() as threads:
        threads.submit(process.run, argv, seconds=30, cwd=tmp_path).result()
    (tmp_path / "go").touch()
    assert wait_until((tmp_path / "went").exists, "the child to go on", 10)
