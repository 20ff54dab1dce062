"""What every sandbox must stop, shown by Go tests that reach for things which these tests make."""

import contextlib
import pickle
import socket
import subprocess
import sys
import threading
import uuid
from dataclasses import replace
from pathlib import Path

import pytest

from pipeline.image.gobuild import Compiler, run_tests
from pipeline.lab.tools.go import go_for
from pipeline.progress import Progress
from pipeline.waiting import TimedOut, wait_until
from tests.support.cli import ROOT
from tests.support.repos import contents

GO_MOD = "module example.test/m\n\ngo 1.21\n"
SOURCE = """package p

import ("fmt"; "net"; "os"; "os/exec"; "syscall"; "testing"; "time")

var _, _, _ = fmt.Println, net.Dial, time.Sleep

func must(t *testing.T, err error) { if err != nil { t.Fatal(err) } }

func show(path string) { data, err := os.ReadFile(path); fmt.Println(string(data), err) }

func leave(t *testing.T, mark string) {
	child := exec.Command(os.Args[0], "-test.run=TestLinger", mark)
	child.Env, child.SysProcAttr = []string{"LINGER=1"}, &syscall.SysProcAttr{Setsid: true}
	must(t, child.Start())
}

func TestLinger(t *testing.T) { if os.Getenv("LINGER") != "" { time.Sleep(2 * time.Minute) } }

func TestIt(t *testing.T) { %s }
"""


def running(mark):
    def has_mark(file):
        with contextlib.suppress(OSError):
            return mark.encode() in file.read_bytes()

    return any(map(has_mark, Path("/proc").glob("[0-9]*/cmdline")))


class Canaries:
    """A subclass gives the fixture `sandbox`."""

    @pytest.fixture
    def job(self, tmp_path, sandbox):
        def make(body):
            # A name that needs quoting.
            (package := tmp_path / "it's a tree/p").mkdir(parents=True)
            (package.parent / "go.mod").write_text(GO_MOD)
            (package / "p_test.go").write_text(SOURCE % body)
            return package.parent, ["./p"], sandbox

        return make

    @pytest.fixture
    def compiler(self):
        return Compiler(go_for(GO_MOD, Progress()), "amd64", 600, threading.Event())

    @pytest.fixture
    def passes(self, job, compiler):
        def run(body):
            done = run_tests(compiler, *job(body))
            assert done.code == 0 and "--- PASS: TestIt" in done.stdout, done.output
            return done.output

        return run

    def test_a_test_neither_reads_nor_writes_a_file_of_the_users(self, passes, tmp_path):
        (canary := tmp_path / "canary").write_text("hush")
        said = passes(f'show("{canary}"); os.WriteFile("{canary}", nil, 0o600)')
        assert "hush" not in said and canary.read_text() == "hush"

    def test_a_test_may_change_its_checkout_and_the_next_run_does_not_see_it(self, passes, tmp_path):
        passes('must(t, os.Remove("../go.mod")); must(t, os.WriteFile("new", nil, 0o600)); t.TempDir()')
        assert sorted(contents(tmp_path / "it's a tree")) == ["go.mod", "p/p_test.go"]

    def test_a_test_cannot_write_into_the_module_cache(self, passes, tmp_path, monkeypatch):
        (cache := tmp_path / "modules").mkdir()
        monkeypatch.setenv("GOMODCACHE", str(cache))
        passes(f'os.WriteFile("{cache}/canary", nil, 0o600)')
        assert not (cache / "canary").exists()

    def test_a_test_gets_none_of_the_users_environment(self, passes, monkeypatch):
        monkeypatch.setenv("HTTPS_PROXY", "http://me:hush@127.0.0.1:9")
        monkeypatch.setenv("LOGNAME", "hush")
        assert "hush" not in passes('fmt.Println(os.Environ()); show("/proc/1/environ")')

    def test_a_test_has_a_loopback_of_its_own_and_not_the_machines(self, passes):
        with socket.create_server(("127.0.0.1", 0)) as server:
            address = f'"tcp", "localhost:{server.getsockname()[1]}"'
            passes(
                f'if _, err := net.Dial({address}); err == nil {{ t.Fatal("reached") }};'
                f"own, err := net.Listen({address}); must(t, err); defer own.Close();"
                f"_, err = net.Dial({address}); must(t, err)"
            )

    def test_a_test_is_never_root_and_cannot_become_it(self, passes):
        said = passes(
            'if os.Getuid() == 0 || syscall.Setuid(0) == nil { t.Fail() }; show("/proc/self/status")'
        )
        assert all(rf"Cap{kind}:\t{0:016}" in said for kind in ("Prm", "Eff", "Amb"))
        assert r"NoNewPrivs:\t1" in said

    def test_a_failing_test_fails(self, job, compiler):
        done = run_tests(compiler, *job('t.Fatal("as planned")'))
        assert done.code == 1 and "as planned" in done.stdout

    def test_a_child_that_a_test_leaves_ends_with_it(self, passes):
        passes(f'leave(t, "{(mark := uuid.uuid4().hex)}")')
        assert wait_until(lambda: not running(mark), "the child to end", 10)

    def test_a_test_that_overruns_ends_whole(self, job, compiler, monkeypatch):
        mark = uuid.uuid4().hex

        def overrun_once_it_runs():
            if running(mark):
                raise TimedOut("Time is up.")

        monkeypatch.setattr("pipeline.process.drop_if_unwanted", overrun_once_it_runs)
        with pytest.raises(TimedOut, match="Time is up"):
            run_tests(
                replace(compiler, seconds=100), *job(f'leave(t, "{mark}"); time.Sleep(2 * time.Minute)')
            )
        assert wait_until(lambda: not running(mark), "the child to end", 20)

    def test_a_test_ends_whole_when_the_pipeline_is_killed(self, job, compiler, tmp_path):
        mark = uuid.uuid4().hex
        given = job(f'leave(t, "{mark}"); time.Sleep(2 * time.Minute)')
        (tmp_path / "job").write_bytes(pickle.dumps((compiler.go, given)))
        script = (
            "import pickle, sys; from pipeline.image.gobuild import *; go, given = pickle.load(sys.stdin.buffer);"
            "run_tests(Compiler(go, 'amd64', 600, threading.Event()), *given)"
        )
        with (
            (tmp_path / "job").open("rb") as feed,
            subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, stdin=feed) as pipeline,
        ):
            try:
                wait_until(lambda: running(mark), "the child to start", 120)
            finally:
                pipeline.kill()
        assert wait_until(lambda: not running(mark), "the child to end", 20)
