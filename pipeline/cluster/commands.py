"""The user's own commands, pointed at the target and at nothing else."""

from collections.abc import Mapping, Sequence

from pipeline import process
from pipeline.cluster.kubeconfig import as_file
from pipeline.cluster.proxy import no_proxy_env
from pipeline.evidence import Json
from pipeline.settings.target import Target


def run_with_cluster(
    argv: Sequence[str],
    kubeconfig: Json,
    target: Target,
    namespace: str,
    *,
    env: Mapping[str, str] | None = None,
    check: bool = True,
) -> process.Finished:
    with as_file(kubeconfig) as path:
        told = {
            "KUBECONFIG": str(path),
            "SMOKE_NAMESPACE": namespace,
            "FISSION_NAMESPACE": target.fission_namespace,
            **no_proxy_env(kubeconfig, direct=target.lab),
            **(env or {}),
        }
        return process.run(argv, seconds=target.timeouts.command, env=told, check=check)
