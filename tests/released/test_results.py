"""Results that the first release wrote still open, and its readers can read today's."""

import hashlib
import json

import jsonschema

from tests.released.user import FILES, ROOT, URL, assert_holds, stored

RUNS = {run.name: stored(run / "result.json") for run in sorted((FILES / "results").iterdir())}
RESULTS = ("--results", FILES / "results")
SCHEMA = stored("result.schema.json")


def without(keywords, schema):
    if isinstance(schema, list):
        return [without(keywords, part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {key: without(keywords, value) for key, value in schema.items() if not keywords(key, value)}


def open_to_new_fields(schema):
    return without(lambda key, value: (key, value) == ("additionalProperties", False), schema)


def test_a_result_of_each_kind_opens_whole(user):
    assert {result["kind"] for result in RUNS.values()} == set(SCHEMA["properties"]["kind"]["enum"])
    words = [word for run in RUNS for word in ("report", *RESULTS, "--run", run, "--format", "json")]
    assert_holds(user.documents(*words), list(RUNS.values()))


def test_a_result_is_shown_in_each_format(user):
    [run] = FILES.glob("results/*-validate")
    marks = {
        "table": "\nlive-read",
        "markdown": "| live",
        "csv": ",fixes,",
        "junit": "<testcase",
        "html": "<html",
    }
    done = user(*(word for form in marks for word in ("report", "--run", run, "--format", form)))
    assert done.code == 0, done
    assert [form for form, mark in marks.items() if mark not in done.out] == []


def test_the_list_and_the_comparison_keep_their_fields(user):
    earlier, later = (next(run for run in RUNS if run.endswith(kind)) for kind in ("validate", "smoke"))
    report = ("report", *RESULTS, "--format", "json")
    listing, comparison = user.documents(*report, "--list", *report, "--run", earlier, "--compare", later)
    assert listing["schema_version"] == 1
    assert_holds(
        {run["id"]: run for run in listing["runs"]},
        {name: {key: run[key] for key in ("kind", "started", "status")} for name, run in RUNS.items()},
    )
    assert all(run["summary"] for run in listing["runs"])
    assert_holds(comparison, {"schema_version": 1, "earlier": earlier, "later": later})
    control = {"name": "control", "earlier": "fail", "later": None, "change": "only in the earlier run"}
    assert_holds(comparison["trials"][0], control)
    assert_holds(comparison["differences"][0], {"name": "kind", "earlier": "validate", "later": "smoke"})


def test_every_field_of_the_schema_keeps_its_type_and_its_values():
    today = json.loads((ROOT / "results/result.schema.json").read_text())

    def compare(new, old, where):
        """Follows references, as the classes behind them may be renamed."""
        if "$ref" in old:
            new, old = (s["$defs"][part["$ref"].split("/")[-1]] for s, part in ((today, new), (SCHEMA, old)))
        assert (types(new), new.get("const")) == (types(old), old.get("const")), where
        assert set(new.get("enum", ())) >= set(old.get("enum", ())), where
        assert set(new.get("required", ())) == set(old.get("required", ())), where
        assert new.get("properties", {}).keys() >= old.get("properties", {}).keys(), where
        for name, field in old.get("properties", {}).items():
            compare(new["properties"][name], field, f"{where}.{name}")
        for key in ("items", "additionalProperties"):
            if isinstance(old.get(key), dict):
                compare(new[key], old[key], f"{where}[]")
        for choices in zip(new.get("anyOf", ()), old.get("anyOf", ()), strict=True):
            compare(*choices, where)

    def types(schema):
        named = schema.get("type", [])
        return {named} if isinstance(named, str) else set(named)

    compare(today, SCHEMA, "result")


def test_a_new_result_fits_the_released_schema_and_its_fields_mean_the_same(user):
    patches = ("--base-patch", "base.patch", "--patch", "fix.patch", "--patch", "stale.patch")
    [result] = user.documents("apply", "--src", URL, *patches, "--format", "json", code=3)
    jsonschema.validate(result, open_to_new_fields(SCHEMA))
    folder = user.folder / "results" / result["id"]
    assert json.loads((folder / "result.json").read_text()) == result
    assert (folder / "report.html").is_file()

    # The first release answered this same command. Only times, versions and wording may differ.
    [released] = (run for run in RUNS.values() if run["kind"] == "apply")
    assert result.keys() >= released.keys()
    varying = ("id", "started", "seconds", "versions", "reason", "notes", "warnings", "logs", "file")
    assert_holds(result, without(lambda key, _: key in varying, released))
    for patch in (trial["patch"] for trial in result["trials"]):
        assert hashlib.sha256((folder / patch["file"]).read_bytes()).hexdigest() == patch["sha256"]
