import random

import pytest

from pipeline.checks.timing import compare

# What a busy machine adds to a call, in seconds.
NOISES = {
    "stalls": lambda rng: rng.choice([0, rng.uniform(0, 0.5)]),
    "a long queue": lambda rng: rng.expovariate(1 / 0.1),
    "a queue at each of four hops": lambda rng: rng.gammavariate(4, 0.025),
    "a heavy tail": lambda rng: rng.lognormvariate(-2.5, 0.6),
}


def answers(control=lambda _: 0, ours=lambda _: 0):
    def calls(rng, added):
        return [round(0.004 + rng.expovariate(1 / 0.004) + added(rng), 3) for _ in range(50)]

    return {compare(calls(rng, control), calls(rng, ours))[0] for rng in map(random.Random, range(40))}


def test_50_ms_added_to_each_call_is_caught_and_5_ms_is_not():
    assert answers(ours=lambda _: 0.05) == {"slower"}
    assert answers(ours=lambda _: 0.005) == answers() == answers(control=lambda _: 0.05) == {"same"}


def test_50_ms_is_caught_through_some_noise_on_both_sides():
    assert answers(lambda rng: rng.expovariate(100), lambda rng: 0.05 + rng.expovariate(100)) == {"slower"}


@pytest.mark.parametrize("noise", NOISES)
def test_a_busy_control_never_makes_the_same_code_slower(noise):
    assert "slower" not in answers(control=NOISES[noise])


def test_slower_code_is_caught_though_some_calls_are_quick_or_the_delay_varies():
    assert answers(ours=lambda rng: 0.15 * (rng.random() < 0.9)) == {"slower"}
    assert answers(ours=lambda rng: rng.uniform(0.03, 0.3)) == {"slower"}


def test_a_busy_control_does_not_make_slower_code_the_same():
    assert "same" not in answers(NOISES["a long queue"], lambda _: 0.05)


def test_the_reason_gives_both_medians_and_the_difference():
    assert compare([0.01] * 50, [0.06] * 50)[1].endswith(
        "60 ms against the control's 10 ms, a difference of +50 ms."
    )
