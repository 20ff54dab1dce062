import pytest

from pipeline.checks.upgrade.losses import STEP, compare, series_of
from pipeline.model import Invoke, Upgrade
from pipeline.verdict.run import CheckRun, Observations


def run(down):
    """A call each second for a minute, of which the first `down` after the tenth are lost."""
    calls = [Invoke(502 if 10 <= at < 10 + down else 200, 0, at=at) for at in range(60)]
    upgrade = Upgrade(30, 59, (series_of("a function", calls, 59),), (), ())
    return CheckRun("", frozenset({STEP}), saw=Observations(upgrade=upgrade))


def test_a_gap_runs_from_one_answer_to_the_next_or_to_the_end():
    assert [(one.saw.upgrade.lost, one.saw.upgrade.longest_gap) for one in map(run, (0, 7, 50))] == [
        (0, 1),
        (7, 8),
        (50, 50),
    ]


@pytest.mark.parametrize(
    ("ours", "theirs", "answer"),
    [(3, [], "held"), (9, [], "undecided"), (9, [4], "held"), (30, [4], "broke"), (30, [4, 14], "held")],
)
def test_only_clearly_more_than_the_worst_upgrade_to_itself_is_too_much(ours, theirs, answer):
    found = compare(run(ours), [run(one) for one in theirs])
    assert [name for name in ("held", "undecided", "broke") if getattr(found, name)] == [answer]
    assert found.saw.upgrade.baseline_lost == max(theirs, default=None)
