import os
from pathlib import Path

import pytest

from pipeline.errors import UsageError
from pipeline.lab import admin, control, patience
from pipeline.lab.programs import Programs
from pipeline.progress import Progress
from pipeline.settings.target import Timeouts
from pipeline.waiting import TimedOut


def test_a_wait_that_runs_out_names_the_part_and_the_variable(monkeypatch):
    monkeypatch.setenv(patience.VARIABLE, "1")
    with pytest.raises(TimedOut, match=f"1 s waiting for the node; .* {patience.VARIABLE}"):
        patience.wait_for(lambda: False, "the node", 0.1)


@pytest.mark.parametrize("text", ["0", "-1", "soon", "1e3", "86401"])
def test_a_bad_value_is_refused(monkeypatch, text):
    monkeypatch.setenv(patience.VARIABLE, text)
    with pytest.raises(UsageError, match=patience.VARIABLE):
        patience.seconds()


def test_the_value_reaches_the_start_though_sudo_drops_variables(monkeypatch):
    started = []

    def as_root(_title, words, _progress, seconds):
        assert seconds > 5000
        del os.environ[patience.VARIABLE]
        admin._up(*words[1:])

    monkeypatch.setenv(patience.VARIABLE, "5000")
    monkeypatch.setattr(control, "running", lambda: started)
    monkeypatch.setattr(control, "gather", lambda _: Programs(os.environ["PATH"], Path("debian")))
    monkeypatch.setattr(control, "_administer", as_root)
    for module, name in (
        (control, "lacking"),
        (control, "authorize"),
        (admin.state, "load"),
        (admin.stopping, "stop"),
    ):
        monkeypatch.setattr(module, name, lambda *_: None)
    monkeypatch.setattr(admin.starting, "start", lambda *_: started.append(patience.seconds()))

    control.up(Progress())

    assert started == [5000]


def test_a_slow_start_stretches_the_timeouts_that_the_user_has_not_set():
    assert [patience.slowness(seconds) for seconds in (0, 12, 29, 82, 900)] == [1, 1, 1, 5, 10]
    stretched = Timeouts(call=7).stretched(5)
    assert (stretched.call, stretched.roll) == (7, 5 * Timeouts().roll)
