"""What manifests/rbac.yaml grants, as questions to the API server."""

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import yaml

from pipeline.cluster.kube import MANAGER, Kube
from pipeline.paths import resource
from pipeline.settings.target import Target

OWN_FUNCTION = f"{MANAGER}-own-function"
_FRESH_NAMESPACE = f"{MANAGER}-fresh-namespace"
_ROLL_ALL = f"{MANAGER}-roll-all"
# A run works without these roles.
OPTIONAL = {
    f"{MANAGER}-history": "candidates stay in the rollout history",
    f"{MANAGER}-admission": "the smoke's pods are not fitted to the namespace's Pod Security and LimitRanges",
}
CLUSTER_ADMIN = "cluster-admin"


@dataclass(frozen=True)
class Permission:
    """An empty `namespace` means all of them, and an empty `name` any object."""

    role: str
    verb: str
    group: str
    resource: str
    name: str
    namespace: str

    def __str__(self) -> str:
        what = " ".join(filter(None, (self.verb, self.resource, self.name)))
        return f"{what} in {self.namespace or 'the whole cluster'}"


def needed(target: Target, pod_namespace: str) -> Iterator[Permission]:
    """`pod_namespace` is where Fission runs the functions of the smoke's namespace."""
    if target.is_disposable:
        # Installing a chart grants roles, and no one may grant more than they have.
        yield Permission(CLUSTER_ADMIN, "*", "*", "*", "", "")
    workloads = {"router": target.router, "executor": target.executor}
    for document in yaml.safe_load_all(resource("manifests/rbac.yaml").read_text(encoding="utf-8")):
        role = document["metadata"]["name"]
        if not {_FRESH_NAMESPACE: target.fresh_namespace, _ROLL_ALL: target.roll == "all"}.get(role, True):
            continue
        for rule in document.get("rules", ()):
            parts = (rule["apiGroups"], rule["resources"], rule.get("resourceNames", [""]), rule["verbs"])
            for group, kind, name, verb in itertools.product(*parts):
                if document["kind"] == "Role":
                    namespace = target.fission_namespace
                elif target.makes_up_namespace:
                    namespace = ""
                else:
                    namespace = target.namespace if group == "fission.io" else pod_namespace
                yield Permission(role, verb, group, kind, workloads.get(name, name), namespace)


def lacking(kube: Kube, permissions: Sequence[Permission]) -> list[Permission]:
    """The permissions that we lack. Asking for a review changes nothing in the cluster."""

    def allowed(permission: Permission) -> bool:
        kind, _, subresource = permission.resource.partition("/")
        attributes = {key: getattr(permission, key) for key in ("verb", "group", "name", "namespace")}
        review = {
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": {**attributes, "resource": kind, "subresource": subresource}},
        }
        answer = kube.json("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review)
        return bool(answer["status"]["allowed"])

    with ThreadPoolExecutor(8) as pool:
        return [one for one, ok in zip(permissions, pool.map(allowed, permissions), strict=True) if not ok]
