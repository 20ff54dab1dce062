"""The result format's JSON Schema, made from the model. `python -m pipeline.report.schema` rewrites it."""

import functools
import json

from pydantic import TypeAdapter

from pipeline.model import Result
from pipeline.paths import resource, write_atomically

SCHEMA_FILE = "results/result.schema.json"

# Scripts count on these, though the model gives them defaults. The rest may be absent, so that a file
# stays readable when the format gains a field.
_CONTRACT = {
    "Result": ("schema_version", "source", "control", "trials", "culprit", "cause"),
    "Trial": ("effect", "binary_sha256", "image", "checks", "seconds"),
    "CheckResult": ("pods", "invokes"),
    "Invoke": ("pod",),
}


@functools.cache
def adapter() -> TypeAdapter[Result]:
    return TypeAdapter(Result)


def generate() -> str:
    # A list of types says the same as an `anyOf` of bare types, and validates several times faster.
    schema = adapter().json_schema(union_format="primitive_type_array")
    definitions = schema.pop("$defs")
    for record in (schema, *definitions.values()):
        fields = record["properties"]
        required = {*record.get("required", ()), *_CONTRACT.get(record["title"], ())}
        record["required"] = [name for name in fields if name in required]
        for field in fields.values():
            field.pop("title", None)
            field.pop("default", None)
    whole = {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "$defs": definitions}
    return json.dumps(whole, indent=2) + "\n"


if __name__ == "__main__":
    write_atomically(resource(SCHEMA_FILE), generate())
