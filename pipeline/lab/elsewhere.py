"""What to do on a machine that cannot run the lab."""

from pipeline.paths import program_name

# To a node, localhost is the node itself, so its containerd is told where that registry really is.
_HOSTS = "/etc/containerd/certs.d/localhost:5001"
_KIND = (
    "kind create cluster --name fission",
    "docker run -d --restart=always --name fission-registry --network kind -p 127.0.0.1:5001:5000 registry:2",
    f"docker exec fission-control-plane mkdir -p {_HOSTS}",
    f"""echo '[host."http://fission-registry:5000"]' | docker exec -i fission-control-plane tee {_HOSTS}/hosts.toml""",
)
_FLAGS = "--context kind-fission --disposable --repository localhost:5001/fission-bundle"


def with_way_out(problem: str) -> str:
    return "\n".join(
        [
            problem,
            "With Docker and kind 0.27 or later, a disposable cluster can take the lab's place:",
            *(f"  {command}" for command in (*_KIND, f"{program_name()} demo {_FLAGS}")),
            "validate and bisect take the same three flags.",
        ]
    )
