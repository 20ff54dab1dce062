"""Objects of any kind, found through the API server's discovery."""

from urllib.parse import quote

from pipeline.cluster.kube import Kube
from pipeline.evidence import Json

_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"


def resources_of(kube: Kube, api_version: str) -> list[Json]:
    """What is served at a version such as `apps/v1`, without subresources."""
    offered = kube.unless_missing("GET", _root(api_version)) or {}
    return [one for one in offered.get("resources") or () if "/" not in one["name"]]


def collection_path(api_version: str, plural: str, namespace: str | None) -> str:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"{_root(api_version)}{scope}/{plural}"


def collection_of(kube: Kube, thing: Json, namespace: str) -> str | None:
    """Where this object would be created, if its kind is served. `namespace` is for one that names none."""
    version = str(thing.get("apiVersion"))
    for resource in (one for one in resources_of(kube, version) if one["kind"] == thing.get("kind")):
        scope = thing["metadata"].get("namespace") or namespace
        return collection_path(version, resource["name"], scope if resource["namespaced"] else None)
    return None


def metadata_at(kube: Kube, collection: str) -> list[Json]:
    """The collection's objects, each with nothing but its `metadata`."""
    found = kube.unless_missing("GET", collection, accept=_METADATA_ONLY) or {}
    return list(found.get("items") or ())


def object_path(collection: str, thing: Json) -> str:
    return f"{collection}/{quote(thing['metadata']['name'], safe='')}"


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
