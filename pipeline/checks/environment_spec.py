"""The file that `--environment-spec` names."""

from pathlib import Path

import jsonschema

from pipeline.checks.scenario.file import read_object
from pipeline.errors import UsageError
from pipeline.evidence import Json

# Only what we read ourselves. The API server judges the rest, as a fork may have fields of its own.
_CONTAINERS = {
    "type": ["array", "null"],
    "items": {"type": "object", "properties": {"name": {"type": "string"}}},
}
_PODSPEC = {"type": ["object", "null"], "properties": {"containers": _CONTAINERS}}
_PART = {"type": "object", "properties": {"podspec": _PODSPEC}}
_SPEC = {"properties": {"runtime": _PART, "builder": _PART}}


def read_spec(file: Path) -> Json:
    spec = read_object(file)
    if spec.keys() & {"apiVersion", "kind", "spec"}:
        raise UsageError(f"{file} holds a whole object. Give only what is under the Environment's `spec`.")
    for error in jsonschema.Draft202012Validator(_SPEC).iter_errors(spec):
        raise UsageError(f"{file}, at {error.json_path.removeprefix('$.')}: {error.message[:200]}.")
    return spec
