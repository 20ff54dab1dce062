import threading

import pytest

from pipeline.errors import RigError
from pipeline.side_by_side import side_by_side
from pipeline.waiting import Dropped, wait_until


def test_jobs_overlap_and_their_answers_keep_their_order():
    meeting = threading.Barrier(3, timeout=30)
    assert side_by_side([lambda n=n: (meeting.wait(), n)[1] for n in range(3)], 3) == [0, 1, 2]


def test_an_error_halts_the_others_for_good():
    begun, seen = threading.Event(), []

    def endless():
        begun.set()
        for _ in range(2):
            try:
                wait_until(lambda: False, "nothing", 30, 0.01)
            except Dropped:
                seen.append("halted")

    def failing():
        begun.wait(30)
        raise RigError("It broke.")

    with pytest.raises(RigError, match="It broke"):
        side_by_side([endless, failing], 2)
    wait_until(lambda: seen == ["halted", "halted"], "the other job to be halted twice", 30)
