"""The result format's JSON Schema, made from the model. `python -m pipeline.report.schema` rewrites it."""

import json
from typing import Any

from pipeline.model import Result
from pipeline.paths import resource, write_atomically

SCHEMA_FILE = "results/result.schema.json"

# Scripts count on these, though the model gives them defaults. The rest may be absent, so that a file
# stays readable when the format gains a field.
_CONTRACT = {
    "Result": ("schema_version", "source", "control", "trials", "culprit", "cause"),
    "Trial": ("effect", "binary_sha256", "image", "checks", "seconds"),
    "Check": ("pods", "invokes"),
    "Invoke": ("pod",),
}


def generate() -> str:
    from pydantic import TypeAdapter

    schema = TypeAdapter(Result).json_schema()
    definitions = schema.pop("$defs")
    for record in (schema, *definitions.values()):
        fields = record["properties"]
        required = {*record.get("required", ()), *_CONTRACT.get(record["title"], ())}
        record["required"] = [name for name in fields if name in required]
        record["properties"] = {name: _tidy(field) for name, field in fields.items()}
    whole = {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "$defs": definitions}
    return json.dumps(whole, indent=2) + "\n"


def _tidy(field: dict[str, Any]) -> dict[str, Any]:
    """A list of types says the same as an `anyOf` of bare types, and validates several times faster."""
    tidy = {key: value for key, value in field.items() if key not in ("title", "default")}
    if "anyOf" in tidy and all(list(choice) == ["type"] for choice in tidy["anyOf"]):
        tidy["type"] = [choice["type"] for choice in tidy.pop("anyOf")]
    return tidy


if __name__ == "__main__":
    write_atomically(resource(SCHEMA_FILE), generate())
