from statistics import mean

import pytest

from bench.plain_git import PlainGit
from bench.simulation import SCENARIOS, History, build_limit, draw, search


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_a_claimed_95_percent_is_right_at_least_95_percent_of_the_time(scenario):
    histories = [draw(scenario, number) for number in range(200)]
    claims = [(history, answer) for history in histories if (answer := search(history)).confidence]
    assert len(claims) >= 170
    assert min(answer.confidence for _, answer in claims) >= 0.95
    assert mean(history.culprit in answer.suspects for history, answer in claims) >= 0.95


def test_a_steady_fault_is_always_found_within_the_limit_on_builds():
    for history in (draw(SCENARIOS[0], number) for number in range(200)):
        answer = search(history)
        assert answer.suspects == {history.culprit}
        assert answer.builds <= build_limit(history.size)


def test_git_itself_is_scored_on_a_culprit_a_range_and_a_fault_that_hides(tmp_path):
    git = PlainGit(tmp_path, 64)
    found = git.bisect(History(64, 21, rate=1))
    assert (found.suspects, found.builds) == ({21}, 6)
    assert git.bisect(History(1, 1, rate=1)).suspects == {1}
    assert git.bisect(History(64, 21, rate=1, untestable=frozenset({20, 21}))).suspects == {20, 21, 22}
    assert git.bisect(History(2, 1, rate=1, untestable=frozenset({1}))).suspects == {1, 2}
    assert git.bisect(History(64, 21, rate=0)).suspects == {64}


def test_repeats_that_share_a_start_would_claim_too_much_for_a_fault_of_start_up():
    histories = [draw(SCENARIOS[-1], number) for number in range(200)]
    answers = [(history, search(history, fresh_starts=False)) for history in histories]
    assert mean(history.culprit in answer.suspects for history, answer in answers if answer.confidence) < 0.9
