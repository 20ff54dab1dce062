import threading

import pytest

from pipeline import process
from pipeline.trial.guessing import Guesses
from pipeline.waiting import Dropped, dropped_when, wait_until


def test_the_right_guess_is_waited_for_and_the_wrong_ones_program_is_ended():
    built, ended = [], []

    def build(commit):
        try:
            process.run(
                ["sleep", "0.3" if commit == "right" else "600"], seconds=900, cancel=threading.Event()
            )
            built.append(commit)
        finally:
            ended.append(commit)

    guesses = Guesses(build, 60)
    guesses.begin(["wrong", "right"])
    guesses.settle("right")
    assert built == ["right"]
    wait_until(lambda: "wrong" in ended, "the wrong guess to end", 30)
    assert built == ["right"]


def test_work_is_dropped_once_so_that_its_tidying_can_wait():
    unwanted, answers = threading.Event(), iter([False, False, True])
    unwanted.set()
    with dropped_when(unwanted):
        with pytest.raises(Dropped):
            wait_until(lambda: False, "nothing", 30)
        assert wait_until(lambda: next(answers), "the tidying", 30, 0)
