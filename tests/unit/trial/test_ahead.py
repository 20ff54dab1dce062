import threading

import pytest

from pipeline.trial.ahead import ahead


@pytest.mark.parametrize("lead", [False, True])
def test_subjects_compile_in_order_whichever_is_ready_first(lead):
    compiled, second_waits = [], threading.Event()

    def prepare(subject, turn):
        if subject == "slow to apply":
            assert second_waits.wait(30)
        second_waits.set()
        if subject != "does not apply":
            with turn:
                compiled.append(subject)
        return subject

    subjects = ["slow to apply", "quick", "does not apply", "last"]
    with ahead(prepare, subjects, lead=lead) as built:
        assert list(built) == subjects
    assert compiled == ["slow to apply", "quick", "last"]
