import os
import threading
from pathlib import Path

from pipeline.image.gobuild import Compiler, run_tests
from pipeline.image.sandbox import bubblewrap
from pipeline.lab.tools.go import Go, go_for
from pipeline.progress import Progress

GO_MOD = "module example.test/m\n\ngo 1.21\n"
PRINTS = """package m

import (
	"os"
	"testing"
)

func TestPrints(t *testing.T) { t.Fatal(os.Environ()) }
"""
PROXY = "http://me:hush@127.0.0.1:9"


def test_a_candidates_tests_see_no_secret(tmp_path, monkeypatch):
    compiler = Compiler(go_for(GO_MOD, Progress()), "amd64", 600, threading.Event())
    for name in ("API_TOKEN", "WEBHOOK", "GOOGLE_API_KEY", "HTTPS_PROXY", "GOPROXY"):
        monkeypatch.setenv(name, PROXY)
    (tmp_path / "go.mod").write_text(GO_MOD)
    (tmp_path / "m_test.go").write_text(PRINTS)

    said = run_tests(compiler, tmp_path, ["."], bubblewrap(Progress())).output

    assert "KUBECONFIG=/dev/null" in said
    assert "hush" not in said


def test_go_itself_gets_its_proxy_and_not_the_rest(tmp_path, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", PROXY)
    monkeypatch.setenv("API_TOKEN", "hush")

    said = Compiler(Go(Path("env"), "1.21", {}), "amd64", 60, threading.Event()).run(tmp_path, env={}).stdout

    assert f"HTTPS_PROXY={PROXY}" in said
    assert "API_TOKEN" not in said


def test_go_runs_on_a_system_that_does_not_tell_its_memory(tmp_path, monkeypatch):
    ask = os.sysconf
    monkeypatch.setattr(os, "sysconf", lambda _: ask("SC_UNKNOWN_HERE"))
    for name in ("GOGC", "GOMEMLIMIT"):
        monkeypatch.delenv(name, raising=False)

    said = Compiler(Go(Path("env"), "1.21", {}), "amd64", 60, threading.Event()).run(tmp_path, env={}).stdout

    assert "GOGC=400" in said
