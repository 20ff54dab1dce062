"""A copy of the user's objects that cannot meet the originals: under names of its own, in the smoke's namespace."""

import copy
from collections.abc import Callable, Iterator, Mapping

from pipeline.checks.specs.folder import DATA_KINDS, image_holders, key_of
from pipeline.cluster.sweep import SMOKE_LABEL
from pipeline.evidence import Json

Key = tuple[str, str, str]
# Enough to show how a pool works.
_MOST_WARM = 2


def resolved(names: Mapping[Key, str], kind: str, namespace: str, name: object) -> Key | None:
    """The object that a reference means: the one in that namespace, or else the only one of its name."""
    alike = [key for key in names if key[0] == kind and key[2] == name]
    return next((key for key in alike if key[1] == namespace), alike[0] if len(alike) == 1 else None)


def copy_of(
    thing: Json, names: Mapping[Key, str], namespace: str, label: str, image: Callable[[str], str]
) -> Json:
    """`names` has the new name of each object."""
    made, (kind, home, name) = copy.deepcopy(thing), key_of(thing)
    new, metadata = names[kind, home, name], made["metadata"]
    metadata |= {
        "name": new,
        "namespace": namespace,
        "labels": {**metadata.get("labels", {}), SMOKE_LABEL: label},
    }
    made["apiVersion"] = "v1" if kind in DATA_KINDS else "fission.io/v1"
    if kind in DATA_KINDS:
        return made
    spec = made["spec"]

    def renamed(of_kind: str, old: object, place: object = None) -> object:
        key = resolved(names, of_kind, str(place or home), old)
        return names[key] if key else old

    for of_kind, reference in _references(spec):
        reference |= {
            "name": renamed(of_kind, reference["name"], reference.get("namespace")),
            "namespace": namespace,
        }
        reference.pop("resourceversion", None)
    if reference := spec.get("functionref"):
        reference["name"] = renamed("Function", reference.get("name") or "")
        if weights := reference.get("functionweights"):
            reference["functionweights"] = {
                renamed("Function", old): weight for old, weight in weights.items()
            }
    for holder in image_holders(made):
        holder["image"] = image(holder["image"])
    # Fission finds the main container by its owner's name.
    for container in (one for one in _containers(spec) if one.get("name") == name):
        container["name"] = new
    if kind == "Environment" and spec.get("poolsize"):
        spec["poolsize"] = min(spec["poolsize"], _MOST_WARM)
    if kind == "KubernetesWatchTrigger":
        spec["namespace"] = namespace
    if kind == "Package":
        source, built = (
            any(map((spec.get(part) or {}).get, ("url", "literal"))) for part in ("source", "deployment")
        )
        made["status"] = {"buildstatus": "pending" if source and not built else "none"}
    return made


def _references(spec: Json) -> Iterator[tuple[str, Json]]:
    found = [
        ("Environment", spec.get("environment")),
        ("Package", (spec.get("package") or {}).get("packageref")),
        *((kind, one) for kind in DATA_KINDS for one in spec.get(f"{kind.lower()}s") or ()),
    ]
    return ((kind, one) for kind, one in found if isinstance(one, dict) and one.get("name"))


def _containers(spec: Json) -> Iterator[Json]:
    for part in (spec, spec.get("runtime")):
        podspec = part.get("podspec") if isinstance(part, dict) else None
        listed = podspec.get("containers") if isinstance(podspec, dict) else None
        own = part.get("container") if isinstance(part, dict) else None
        yield from (
            one for one in (own, *(listed if isinstance(listed, list) else ())) if isinstance(one, dict)
        )
