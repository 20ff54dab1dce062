"""Objects of any kind, found through the API server's discovery."""

from typing import Any
from urllib.parse import quote

from pipeline.cluster.kube import ApiError, Kube
from pipeline.evidence import Json

_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"


def resources_of(kube: Kube, api_version: str) -> list[Json]:
    """What is served at a version such as `apps/v1`, without subresources."""
    offered = unless_missing(kube, "GET", _root(api_version)).get("resources") or ()
    return [one for one in offered if "/" not in one["name"]]


def collection_path(api_version: str, plural: str, namespace: str | None) -> str:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"{_root(api_version)}{scope}/{plural}"


def metadata_at(kube: Kube, collection: str) -> list[Json]:
    """The collection's objects, each with nothing but its `metadata`."""
    return list(unless_missing(kube, "GET", collection, accept=_METADATA_ONLY).get("items") or ())


def object_path(collection: str, thing: Json) -> str:
    return f"{collection}/{quote(thing['metadata']['name'], safe='')}"


def drop_finalizers(kube: Kube, collection: str, thing: Json) -> None:
    if thing["metadata"].get("finalizers"):
        change = {"metadata": {"finalizers": None}}
        path = object_path(collection, thing)
        unless_missing(kube, "PATCH", path, change, form="application/merge-patch+json")


def unless_missing(kube: Kube, method: str, path: str, body: Json | None = None, **options: Any) -> Json:
    try:
        return kube.json(method, path, body, **options)
    except ApiError as error:
        if error.status != 404:
            raise
        return {}


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
