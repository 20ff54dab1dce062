"""Which settings go together."""

from pipeline.errors import UsageError
from pipeline.settings.layers import Layer, Rank

FRESH = ("fresh_namespace", "namespace_labels", "namespace_annotations")

_RIVALS = (
    (("functions",), FRESH, "a new namespace holds none of your functions"),
    (("namespace",), FRESH, "a new namespace gets a name of its own"),
    (("functions",), ("runtime_image", "runtime_code"), "your function has its own runtime"),
    (("calls.token_env",), ("calls.token_file",), "there is one token"),
    (("calls.ca_file",), ("calls.insecure",), "a certificate is either checked or not"),
    (("ssh_docker",), ("docker_host",), "images are built on one engine"),
)

# A file may hold these ready for a later flag; as flags, they would silently do nothing.
_FLAG_NEEDS = (
    (
        ("url", "method", "body", "headers", "token_env", "token_file", "expect_status", "expect_body"),
        "functions",
        "--function",
    ),
    (("ca_file", "insecure"), "calls.url", "--url"),
    (("token_key",), "calls.token_file", "--token-file"),
)
_NEEDS = (("ssh_args", "ssh"), ("ssh_docker", "ssh"), ("runtime_code", "runtime_image"))

_CLUSTER = ("context", "ssh", "kubeconfig")


def reconciled(given: Layer) -> Layer:
    """Of two conflicting settings, the one from the stronger source wins. From one source, both are refused."""
    layer = {key: entry for key, entry in given.items() if entry.value not in (False, {}, ())}
    for ours, theirs, why in _RIVALS:
        for one, other in ((one, other) for one in ours for other in theirs):
            if one in layer and other in layer:
                if layer[one].rank == layer[other].rank:
                    raise UsageError(
                        f"{layer[one].origin} cannot go with {layer[other].origin}, since {why}; drop one."
                    )
                del layer[min(one, other, key=lambda key: layer[key].rank)]
    _refuse_orphans(layer)
    return layer


def _refuse_orphans(layer: Layer) -> None:
    for names, needed, flag in _FLAG_NEEDS:
        for entry in (layer.get(f"calls.{name}") for name in names):
            if entry and entry.rank == Rank.FLAG and needed not in layer:
                raise UsageError(f"{entry.origin} does nothing without {flag}; add that, or drop it.")
    for key, needed in _NEEDS:
        if key in layer and needed not in layer:
            raise UsageError(f"{layer[key].origin} does nothing without {needed}; set that, or drop it.")
    if (disposable := layer.get("disposable")) and disposable.rank == Rank.ENVIRONMENT:
        # Left in a shell, it would give up whichever cluster is named next.
        raise UsageError(
            f"{disposable.origin} is not read; set disposable in the target, or pass --disposable."
        )
    headers = layer.get("calls.headers")
    token = layer.get("calls.token_env") or layer.get("calls.token_file")
    if headers and token and "authorization" in map(str.lower, headers.value):
        raise UsageError(f"{headers.origin} and {token.origin} both set Authorization; drop one.")


def check_cluster(layer: Layer, name: str, *, lab: bool) -> None:
    """The ambient kube context is never used unasked, and the lab is never another cluster."""
    named = [layer[key] for key in _CLUSTER if key in layer]
    if lab and named:
        remedy = "give that target another name" if named[0].rank == Rank.FILE else "add --context"
        raise UsageError(f"{named[0].origin} names a cluster, but the target is the lab; {remedy}.")
    if (debug := layer.get("debug")) and debug.rank == Rank.FLAG and not (lab or "disposable" in layer):
        raise UsageError(
            f"--debug installs Fission anew, and {name} is not disposable. Set debugEnv=true in its Helm values."
        )
    if not lab and not named:
        raise UsageError(f"The target {name} names no cluster; give it a context, a kubeconfig or ssh.")
