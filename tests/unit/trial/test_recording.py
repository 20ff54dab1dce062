from pipeline.trial import recording


def test_a_stages_time_leaves_out_the_waits_for_other_trials(monkeypatch):
    times, waits = iter([100, 340]), iter([5, 235])
    monkeypatch.setattr(recording, "time", type("Clock", (), {"monotonic": times.__next__}))
    with recording.StageClock(waited=waits.__next__) as clock, clock.stage("build"):
        pass
    assert clock.timeline.seconds == {"build": 10}
