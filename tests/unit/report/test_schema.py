import json

import pytest
from jsonschema import Draft202012Validator

from pipeline.paths import resource
from pipeline.report.codec import Encoder
from pipeline.report.render import render
from pipeline.report.schema import SCHEMA_FILE, generate
from pipeline.report.store import load
from tests.released.user import assert_holds
from tests.support import results

SCHEMA = json.loads(resource(SCHEMA_FILE).read_text())


def test_the_saved_schema_is_the_one_that_the_model_gives():
    assert json.loads(generate()) == SCHEMA, "Run: python -m pipeline.report.schema"


def test_the_schema_is_strict_2020_12_and_describes_every_field():
    Draft202012Validator.check_schema(SCHEMA)
    assert SCHEMA["$schema"] == Draft202012Validator.META_SCHEMA["$id"]
    for record in (SCHEMA, *SCHEMA["$defs"].values()):
        assert record["additionalProperties"] is False
        assert [name for name, field in record["properties"].items() if not field.get("description")] == []


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ((), "schema_version kind source control trials culprit cause"),
        (("source",), "commit"),
        (("control",), "name commit verdict effect stage reason binary_sha256 image checks seconds"),
        (("control", "checks", 0), "name verdict pods invokes"),
        (("control", "checks", 0, "invokes", 0), "status seconds pod"),
    ],
)
def test_a_result_without_a_field_that_scripts_count_on_is_invalid(path, fields):
    validator = Draft202012Validator(SCHEMA)
    document = record = json.loads(render(results.validate(trials=()), "json"))
    for step in path:
        record = record[step]
    assert validator.is_valid(document)
    for field in fields.split():
        value = record.pop(field)
        assert not validator.is_valid(document), field
        record[field] = value


@pytest.mark.parametrize("example", ["validate", "bisect"])
def test_a_result_saved_on_real_fission_opens_whole(example):
    folder = resource("results/examples") / example
    assert_holds(json.loads(Encoder().encode(load(folder))), json.loads((folder / "result.json").read_text()))
