import random

import pytest

from pipeline.trial.repeats import decided, enough, hopeless


def effect(control, candidate, repeat):
    """As a run makes them: one of each, and the rest only while they could still decide."""
    theirs, ours = [control()], [candidate()]
    if theirs == ours:
        return None
    failing, passing = (theirs, ours) if theirs[0] else (ours, theirs)
    for runs, run in ((ours, candidate), (theirs, control)):
        while len(runs) < repeat and not hopeless(failing, passing, repeat):
            runs.append(run())
    return (
        ("fixes" if theirs[0] else "regresses")
        if len(failing) == repeat and decided(failing, passing)
        else None
    )


@pytest.mark.parametrize("repeat", [3, 5, 12])
@pytest.mark.parametrize("rate", [0.05, 0.3, 0.5, 0.7, 0.95])
def test_a_patch_that_does_nothing_is_seldom_given_either_effect(rate, repeat):
    draw = random.Random(rate).random
    effects = [effect(lambda: draw() < rate, lambda: draw() < rate, repeat) for _ in range(4000)]
    assert max(effects.count("fixes"), effects.count("regresses")) <= 0.02 * len(effects)


def test_a_steady_difference_is_decided_and_a_flaky_one_by_the_repeat_that_is_advised():
    assert effect(lambda: True, lambda: False, 3) == "fixes"
    assert effect(lambda: False, lambda: True, 3) == "regresses"
    assert not decided([True, False], [False, False])
    runs = enough([True, False])
    assert decided([number % 2 == 0 for number in range(runs)], [False] * runs)
