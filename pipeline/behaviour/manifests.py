"""How two renderings of a chart differ, object by object."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pipeline.behaviour.compare import change, differences
from pipeline.behaviour.harm import Difference
from pipeline.behaviour.mask import Masker
from pipeline.behaviour.soundness import faults_in
from pipeline.evidence import Json
from pipeline.model import BehaviourChange, Harm
from pipeline.source.templates import MADE_UP

CHART = "chart"
# The objects of a rendering by kind and name. A sound chart has one of each.
Rendering = Mapping[str, list[Json]]


def rendering_of(objects: Iterable[Json], masker: Masker) -> Rendering:
    found = defaultdict[str, list[Json]](list)
    for one in (one for one in objects if isinstance(one["metadata"], dict)):
        metadata = one["metadata"]
        name = "/".join(
            str(metadata[key]) for key in ("namespace", "name", "generateName") if metadata.get(key)
        )
        found[f"{one.get('kind')} {name}"].append(masker.tree(_without_prose(one), {}))
    return found


def changes_between(
    before: Rendering, after: Rendering, values: str, ignoring: Iterable[str] = ()
) -> Iterator[tuple[str, BehaviourChange]]:
    """Each with its object. `values` says how both were rendered, and `ignoring` has the objects that lost a value."""
    for name in dict.fromkeys([*before, *after]):
        old, new = before.get(name, []), after.get(name, [])
        subject = f"{name}, {values}" if values else name
        if len(new) != len(old) and max(len(old), len(new)) > 1:
            clash: Harm | None = "refused" if len(new) > len(old) and "name" in new[0]["metadata"] else None
            found = Difference(("count",), len(old), len(new))
            yield name, change("chart", CHART, subject, found, clash)
            continue
        known = {fault for one in old for fault in faults_in(one, MADE_UP)}
        if faults := {fault for one in new for fault in faults_in(one, MADE_UP)} - known:
            found = Difference(("validity",), "valid" if old else None, "; ".join(sorted(faults)))
            yield name, change("chart", CHART, subject, found, "refused")
        for found in differences([_only(old)], [_only(new)]):
            yield name, change("chart", CHART, subject, found, "lost" if name in ignoring else None)


def _only(objects: list[Json]) -> Any:
    return objects[0] if len(objects) == 1 else objects or None


def _without_prose(value: Any, in_schema: bool = False) -> Any:
    """A schema's descriptions are comments."""
    if isinstance(value, dict):
        return {
            key: _without_prose(item, in_schema or key == "openAPIV3Schema")
            for key, item in value.items()
            if not (in_schema and key == "description" and isinstance(item, str))
        }
    return [_without_prose(item, in_schema) for item in value] if isinstance(value, list) else value
