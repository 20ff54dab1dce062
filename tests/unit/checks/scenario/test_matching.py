import json

import pytest

from pipeline.checks.scenario.file import read_scenario
from pipeline.checks.scenario.matching import StepOutput, mismatch

CALL, GET, LOG = "call: {component: a}", "get: {kind: Pod, name: a}", "log: {component: a}"
METRIC, RUN = "metric: {component: a, name: b}", "run: [sh]"


def reply(document):
    return StepOutput(200, {}, json.dumps(document))


def pods(*phases):
    found = [{"metadata": {"name": f"p{n}"}, "phase": phase} for n, phase in enumerate(phases)]
    return StepOutput(objects=found, amount=len(found))


@pytest.mark.parametrize(
    ("step", "expect", "fits", "differs", "said"),
    [
        (CALL, "", StepOutput(204), StepOutput(502, text="down\n"), 'status 2xx, and saw 502 ("down")'),
        (CALL, "status: 404", StepOutput(404), StepOutput(200), "status 404, and saw 200"),
        (
            CALL,
            "headers: {A: 1}",
            StepOutput(200, {"A": "1"}),
            StepOutput(200, {}),
            'header A to be "1", and saw nothing',
        ),
        (
            CALL,
            "headers: {A: null}",
            StepOutput(200, {}),
            StepOutput(200, {"A": "null"}),
            'header A to be nothing, and saw "null"',
        ),
        (
            CALL,
            'headers: {A: "null"}',
            StepOutput(200, {"A": "null"}),
            StepOutput(200, {}),
            'header A to be "null", and saw nothing',
        ),
        (CALL, 'body: ""', StepOutput(200), StepOutput(200, text="x"), 'the body to be "", and saw "x"'),
        (
            CALL,
            "body: a",
            StepOutput(200, text="a"),
            StepOutput(200, text="b" * 9999),
            "... (9999 characters)",
        ),
        (CALL, "body: a b", StepOutput(200, text="a b"), StepOutput(200, text="a\xa0b"), r'saw "a\u00a0b"'),
        (
            CALL,
            "contains: b",
            StepOutput(200, text="abc"),
            StepOutput(200, text="ac"),
            '"b" in it, and saw none',
        ),
        (
            CALL,
            "lacks: b",
            StepOutput(200, text="ac"),
            StepOutput(200, text="abc\nd"),
            'no "b" in it, and saw "bc"',
        ),
        (
            CALL,
            "json: {a: {b: 1}}",
            reply({"a": {"b": 1, "c": 2}}),
            reply({}),
            "json.a.b to be 1, and saw nothing",
        ),
        (CALL, "json: {a: 1.10}", reply({"a": "1.10"}), reply({"a": "1.1"}), 'to be "1.10"'),
        (CALL, "json: {a: 010}", reply({"a": "010"}), reply({"a": 10}), 'to be "010", and saw 10'),
        (CALL, 'json: {a: "1"}', reply({"a": "1"}), reply({"a": 1}), 'to be "1", and saw 1'),
        (CALL, "json: {a: true}", reply({"a": True}), reply({"a": 1}), "to be true, and saw 1"),
        (CALL, "json: {a: null}", reply({}), reply({"a": 0}), "to be nothing, and saw 0"),
        (CALL, "json: {a: null}", reply({}), StepOutput(200, text="<html>"), 'JSON, and saw "<html>"'),
        (CALL, "json: {a: {}}", reply({"a": {"b": 1}}), reply({}), "json.a to be {}, and saw nothing"),
        (CALL, "json: {a: []}", reply({"a": []}), reply({"a": [1]}), "json.a to be [], and saw [1]"),
        (CALL, "json: [{a: 1}]", reply([{}, {"a": 1, "b": 2}]), reply([{"a": 2}]), 'to hold {"a": 1}'),
        (CALL, "json: {a: {repeat: xy, times: 2}}", reply({"a": "xyxy"}), reply({"a": "xy"}), 'be "xyxy"'),
        (GET, "", pods("Up"), pods(), "at least 1, and saw 0"),
        (GET, "count: 0", pods(), pods("Up"), "expected 0, and saw 1"),
        (GET, "object: {phase: Up}", pods("Up"), pods(), "at least 1, and saw 0"),
        (GET, "object: {phase: Up}", pods("Up", "Up"), pods("Up", "Down"), 'p1.phase to be "Up"'),
        (
            METRIC,
            "value: 1234567",
            StepOutput(amount=1234567),
            StepOutput(amount=1234568),
            "1234567, and saw 1234568",
        ),
        (METRIC, "at_most: 2", StepOutput(amount=2), StepOutput(amount=3), "at most 2, and saw 3"),
        (
            LOG,
            "contains: a, at_least: 2",
            StepOutput(text="a\na", amount=2),
            StepOutput(text="a", amount=1),
            "at least 2",
        ),
        (
            LOG,
            "contains: a, count: 0",
            StepOutput(text="b", amount=0),
            StepOutput(text="a", amount=1),
            "0, and saw 1",
        ),
        (
            RUN,
            "",
            StepOutput(exit=0),
            StepOutput(exit=3, text="a\nlast\n"),
            'exit code 0, and saw 3 ("last")',
        ),
        (RUN, "exit: 3", StepOutput(exit=3), StepOutput(exit=0), "exit code 3, and saw 0"),
    ],
)
def test_each_expectation_holds_or_says_what_was_seen(tmp_path, step, expect, fits, differs, said):
    (tmp_path / "a.yaml").write_text(f"version: 1\nsteps:\n  - {step}\n    expect: {{{expect}}}\n")
    [read] = read_scenario(tmp_path / "a.yaml").steps
    assert mismatch(read.expect, fits) is None
    assert said in mismatch(read.expect, differs)
