import json

from pipeline.cluster.logs import first_error


def line(level, msg, **fields):
    return json.dumps({"level": level, "msg": msg, **fields}) + "\n"


def test_the_first_error_is_quoted_as_text_on_one_line():
    log = (
        line("info", "starting")
        + line("error", "no Service:", error='services "a" not found\n\tin <default>.')
        + line("error", "a later one")
    )
    assert first_error(log) == 'no Service: services "a" not found in <default>'


def test_a_torn_line_is_passed_over():
    assert first_error(line("error", "torn")[:-5] + "\n" + line("ERROR", "whole")) == "whole"


def test_a_log_without_errors_gives_nothing():
    assert first_error(line("info", "fine", error="")) is None
