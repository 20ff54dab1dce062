"""Reading scenarios, and the schema for editors."""

import json

import jsonschema
import pytest
import yaml

from pipeline.checks.scenario.file import MOST_BYTES, read_scenario
from pipeline.checks.scenario.format import SCHEMA_FILE, schema
from pipeline.errors import UsageError
from pipeline.paths import resource
from tests.support.cli import ROOT, Cli

EXAMPLE = """\
version: 1
steps:
  - function: {name: echo}             # on our runtime; also executor: newdeploy, code: ..., spec: {...}
  - call: {function: echo, method: POST, query: "a=1", headers: {X-A: b}, body: hi, times: 3}
    expect: {status: 200, json: {query: "a=1", body: hi}}      # the runtime echoes method, query, headers and body
  - pods: {function: echo}
    expect: {count: 1}
    within: 10s                        # polled; or holds: 3s
"""
START = "version: 1\nsteps:\n  - function: {name: echo}\n"
CALL = "call: {function: echo}"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "mine.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_scenario(tmp_path / "mine.yaml")

    return read


def test_a_short_scenario_is_read(read):
    function, call, pods = read(EXAMPLE).steps
    assert (function.kind, function.function.name, function.function.executor) == (
        "function",
        "echo",
        "poolmgr",
    )
    assert (call.call.method, call.call.query, call.call.headers, call.call.times) == (
        "POST",
        "a=1",
        {"X-A": "b"},
        3,
    )
    assert (call.expect.status, call.expect.json_) == (200, {"query": "a=1", "body": "hi"})
    assert (pods.kind, pods.expect.count, pods.within) == ("pods", 1, 10)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_it_is_the_same_however_it_was_saved(read, encoding):
    text = EXAMPLE.replace(": hi", ": héllo")
    assert read(text.replace("\n", "\r\n").encode(encoding)) == read(text)


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("cal: {function: echo}", "line 4: steps[2].cal is not a key here"),
        (f"{CALL}\n    expect:\n      staus: 200", "line 6: steps[2].expect.staus is not a key here"),
        ("update: {function: echo}", "line 4: steps[2].update.code is missing"),
        ("call: {function: Echo}", "line 4: steps[2].call.function takes a name of up to 20"),
        ("call: echo", "line 4: steps[2].call takes keys and values"),
        ("call: {function: echo, times: many}", "line 4: steps[2].call.times is wrong"),
        ("call: {function: echo, query: {a: [b]}}", "line 4: steps[2].call.query.a is wrong"),
        ('call: {function: echo, headers: {A: "b\\nC: d"}}', "line 4: steps[2].call.headers takes names and"),
        ('call: {function: echo, body: "\\ud800"}', "line 4: steps[2].call.body has half of a character"),
        (
            "call: {function: echo, body: {repeat: ab, times: 9999999}}",
            "line 4: steps[2].call.body takes a text",
        ),
        (f"{CALL}\n    {CALL}", "line 5: steps[2].call is given twice"),
        (f"{CALL}\n    pods: {{function: echo}}", "line 4: steps[2] takes exactly one of"),
        (f"{CALL}\n    within: soon", "line 5: steps[2].within takes a time"),
        (f"{CALL}\n    within: 1s\n    holds: 1s", "line 4: steps[2] takes either within or holds"),
        (f"{CALL}\n    expect: {{count: 1}}", "line 4: steps[2] is a call step, which cannot expect count"),
        (f"{CALL}\n    expect: {{status: 0}}", "line 5: steps[2].expect.status is wrong"),
        (f"{CALL}\n    expect: {{contains: }}", "line 5: steps[2].expect.contains is empty"),
        ("log: {function: echo}", "line 4: steps[2] is a log step with no expect"),
        ('log: {function: echo}\n    expect: {lacks: "${ecoh}"}', "did you mean ${echo}?"),
        ("pods: {function: echo}\n    expect: {at_least: nan}", "line 5: steps[2].expect.at_least is wrong"),
        ("call: {function: other}", "line 4: steps[2].call names the function other"),
        ("function: {name: echo}", "line 4: steps[2].function gives the name echo a second time"),
        ('run: ["a\\0"]', "line 4: steps[2].run takes a program"),
        ("run: [no-such-program]", "line 4: steps[2].run names 'no-such-program', which is no program"),
        ('run: ["sleep 1"]', "line 4: steps[2].run names 'sleep 1', which is no program"),
        ("run: [sh]\n  - run: [./absent.sh]", "line 5: steps[3].run names './absent.sh'"),
        ('run: [sh, "${late}"]\n  - function: {name: late}', "line 4: steps[2].run uses ${late} before"),
        (
            'call: {function: echo, body: "${a}"}\n    save: {a: body}',
            "line 4: steps[2].call uses ${a} before",
        ),
        ("call: {<<: echo}", "line 4: steps[2].call.<< takes keys and values"),
        (
            "call:\n      function: echo\n      <<:\n        tims: 2",
            "line 7: steps[2].call.tims is not a key",
        ),
        ("run: sleep 1", "line 4: steps[2].run takes a list"),
        ("apply: {}", "line 4: steps[2].apply takes an object"),
        (
            "apply: {apiVersion: ../v1, kind: A, metadata: {name: a}}",
            "line 4: steps[2].apply takes an object",
        ),
        ("apply: {apiVersion: v1, kind: A, metadata: {name: a, labels: b}}", "steps[2].apply takes labels"),
        ("apply: {apiVersion: v1, kind: A, metadata: {name: a, namespace: b}}", "and no namespace"),
        ("delete: {kind: Secret, name: theirs}", "line 4: steps[2].delete can change only what"),
        ("delete: {kind: Secret, name: namespace}", "line 4: steps[2].delete can change only what"),
        ("delete: {kind: Secret, name: echo, namespace: b}", "line 4: steps[2].delete can change only what"),
        ('delete: {kind: Secret, name: ""}', "line 4: steps[2].delete.name is wrong"),
        (
            f"{CALL}\n    save: {{a: body}}\n  - delete: {{kind: Secret, name: a}}",
            "line 6: steps[3].delete can",
        ),
        ("function: {name: b}\n    needs: [timer]\n  - call: {function: b}", "line 6: steps[3].call uses b"),
        ("call: {function: echo, body: ${echo}}", "line 4 is not YAML"),
        ("call: {function: echo, body: ${echo}}", "put quotes around"),
        (f"{CALL}\n\tholds: 1s", "line 5 is not YAML"),
        ('call: {function: echo, body: "\\U99999999"}', "is not YAML"),
    ],
)
def test_a_mistake_is_named_with_its_file_line_and_key(read, step, said):
    with pytest.raises(UsageError, match=r"mine\.yaml") as error:
        read(f"{START}  - {step}\n")
    assert said in str(error.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("# Nothing yet.\n", "is empty"),
        ("- a\n", "line 1: the file takes keys and values"),
        (START.replace("1", "2"), "line 1: version is wrong"),
        ("version: 1\nsteps: []\n", "line 2: steps is empty"),
        (f"{START}    needs: [timer]\n", "line 2: steps all have needs"),
        (f"{START}---\n{START}", "expected a single document"),
        (f"{START}\x01", "control character"),
    ],
)
def test_a_file_that_is_wrong_as_a_whole_says_so(read, text, said):
    with pytest.raises(UsageError, match=said):
        read(text)


@pytest.mark.parametrize(
    "value", ["010", "no", "1e3", "2026-01-02", "12:30", "0x1F", "~", "${unknown}", "$(id)"]
)
def test_values_stay_text(read, value):
    _, call, apply = read(
        f"{START}  - call:\n      function: echo\n      body: {value}\n      headers:\n        X-A: {value}\n"
        "  - apply:\n      apiVersion: v1\n      kind: ConfigMap\n      metadata: {name: a}\n"
        f"      data:\n        a: {value}\n"
    ).steps
    assert [call.call.body, call.call.headers["X-A"], apply.apply["data"]["a"]] == [value] * 3


def test_the_version_may_be_quoted(read):
    assert read(START.replace("1", '"1"')) == read(START)


def test_an_object_gets_the_numbers_and_booleans_that_json_would_read(read):
    [_, step] = read(START + '  - function: {name: b, spec: {a: [1, -2.5, true, null, "1", "true"]}}').steps
    assert json.dumps(step.function.spec) == '{"a": [1, -2.5, true, null, "1", "true"]}'


def test_a_merge_key_is_merged_in_objects_and_in_steps_as_yaml_says(read):
    text = f"""{START}\
  - apply: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: &red {{colour: red, size: s}}}}
  - apply: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: b}}, data: &big {{size: xl, <<: *red}}}}
  - apply: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: c}}, data: {{<<: [*big, *red], "<<": text}}}}
  - &ask {{{CALL}, within: 5s}}
  - {{<<: *ask, within: 9s}}
"""
    *_, big, both, ask, again = read(text).steps
    assert big.apply["data"] == {"colour": "red", "size": "xl"}
    assert both.apply["data"] == {"colour": "red", "size": "xl", "<<": "text"}
    assert (again.call, again.within) == (ask.call, 9)


def test_a_program_that_an_earlier_step_may_build_need_not_exist_yet(read):
    steps = read(f"{START}  - run: [cp, /bin/true, bin/probe]\n  - run: [./bin/probe]\n").steps
    assert steps[-1].run == ["./bin/probe"]


def doubling(first, times):
    levels = "".join(f", &a{n + 1} [*a{n}, *a{n}]" for n in range(times))
    return f"{START}  - {CALL}\n    expect: {{json: [&a0 {first}{levels}]}}\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        pytest.param(doubling("x", 60), "stands for more than", id="many values"),
        pytest.param(doubling("x" * 20_000, 12), "stands for more than", id="a long text"),
        pytest.param(doubling("{repeat: abcd, times: 1000000}", 5), "stands for more than", id="repeats"),
        pytest.param("&a [*a]", "nested too deeply", id="a loop"),
        pytest.param("&a {<<: *a}", "nested too deeply", id="a loop of merges"),
        pytest.param("- " * 2000, "nested too deeply", id="depth"),
        pytest.param(START + "#" * MOST_BYTES, "over the limit of 256 KB", id="bytes"),
        pytest.param(START + f"  - {CALL}\n" * 200, "at most 200", id="steps"),
    ],
)
def test_a_scenario_past_a_limit_is_refused(read, text, said):
    with pytest.raises(UsageError, match=said):
        read(text)


def test_the_command_line_exits_2_for_a_wrong_file_before_anything_else(tmp_path):
    (tmp_path / "right.yaml").write_text(EXAMPLE)
    (tmp_path / "wrong.yaml").write_text(EXAMPLE.replace("count", "cont"))
    ended = Cli(tmp_path)("--dry", "smoke", "--check", "right.yaml", "validate", "--check", "wrong.yaml")
    assert ended.code == 2, ended
    assert "check right on" in ended.out
    assert "wrong.yaml, line 7: steps[3].expect.cont is not a key here" in " ".join(ended.err.split())


def test_the_shipped_schema_is_current_and_takes_our_scenarios_but_no_misspelt_key():
    shipped = resource(SCHEMA_FILE).read_text()
    assert shipped == schema(), "Run `python -m pipeline.checks.scenario.format`."
    validator = jsonschema.Draft202012Validator(json.loads(shipped))
    for text in (EXAMPLE, *(file.read_text() for file in resource("manifests/checks").rglob("*.yaml"))):
        validator.validate(yaml.safe_load(text))
    assert not validator.is_valid(yaml.safe_load(EXAMPLE.replace("count", "cont")))


def test_the_manuals_scenarios_are_read(read):
    blocks = (ROOT / "docs/scenarios.md").read_text().split("```yaml\n")[1:]
    assert [read(block.partition("```")[0]).steps[0].kind for block in blocks] == ["function"] * 2


def test_a_long_text_is_written_out_inside_an_object(read):
    step = "patch: {kind: Package, name: echo, merge: {spec: {literal: {repeat: ab, times: 3}, size: 3}}}"
    assert read(f"{START}  - {step}\n").steps[1].patch.merge == {"spec": {"literal": "ababab", "size": 3}}


@pytest.mark.parametrize(
    "file", sorted(resource("manifests/checks").glob("*.yaml")), ids=lambda file: file.stem
)
def test_a_users_copy_of_a_guard_reads_as_the_guard_does(file):
    assert read_scenario(file, ours=True) == read_scenario(file)


@pytest.mark.parametrize(
    "file", sorted(resource("manifests/checks").glob("*.yaml")), ids=lambda file: file.stem
)
def test_every_step_of_a_built_in_scenario_has_a_title(file):
    steps = read_scenario(file, ours=True).steps
    assert [number for number, step in enumerate(steps, 1) if not step.title] == []
