"""What the API server would refuse in a rendered object, as far as the client's own types can tell with no cluster."""

from collections.abc import Iterator
from typing import Any, get_args

from kubernetes.client import models
from pydantic import BaseModel

from pipeline.evidence import Json

_BUILT_IN = (
    "v1",
    "apps/v1",
    "batch/v1",
    "policy/v1",
    "autoscaling/v2",
    "networking.k8s.io/v1",
    "rbac.authorization.k8s.io/v1",
)
# The client has other names for these kinds, and the server fills in this field.
_ODD_KINDS, _DEFAULTED = ("Event", "List"), "apiGroup"


def faults_in(thing: Json, made_up: str) -> set[str]:
    """A mapping with the key `made_up` stands in for a user's value, and is not looked into."""
    version, kind = thing.get("apiVersion"), thing.get("kind")
    if version not in _BUILT_IN or kind in _ODD_KINDS:
        return set()
    if not (model := getattr(models, f"{str(version).rpartition('/')[2].upper()}{kind}", None)):
        return {f"{version} has no kind {kind}"}
    return {f"it lacks {path}" for path in _missing(model, thing, made_up)}


def _missing(annotation: Any, value: Any, made_up: str) -> Iterator[str]:
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict) or made_up in item:
            continue
        for model in _models_in(annotation):
            for name, field in model.model_fields.items():
                if (key := field.serialization_alias or name) in item:
                    yield from (f"{key}.{path}" for path in _missing(field.annotation, item[key], made_up))
                elif field.is_required() and key != _DEFAULTED:
                    yield key


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """Through optionals and lists, but not through maps, whose keys are no fields."""
    if len(inner := get_args(annotation)) > 1 and inner[0] is str:
        return
    if not inner and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for one in inner:
        yield from _models_in(one)
