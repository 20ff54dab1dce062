"""Small Kubernetes objects, for tests of policy."""

from pipeline.fission.function import Function


def pod(name, **status):
    return {
        "metadata": {"name": name, "uid": f"uid-{name}", "namespace": "tenant"},
        "spec": {},
        "status": status,
    }


def function(*, ours=True, environment=None, **spec):
    raw = {"metadata": {"name": "88", "namespace": "tenant", "uid": "f", "generation": 1}, "spec": spec}
    trigger = {"spec": {"relativeurl": "/88"}}
    return Function(raw, {"spec": environment or {}}, trigger, "tenant", ours=ours, names_pods=ours)
