"""The user's own commands, pointed at the target and at nothing else."""

import re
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
    expand: bool = False,
) -> process.Finished:
    """With `expand`, the variables that we set are also filled into its arguments."""
    with as_file(kubeconfig) as path:
        told = {
            "KUBECONFIG": str(path),
            "SMOKE_NAMESPACE": namespace,
            "FISSION_NAMESPACE": target.fission_namespace,
            **no_proxy_env(kubeconfig, direct=target.lab),
            **(env or {}),
        }
        words = [_expanded(word, told) for word in argv] if expand else argv
        return process.run(words, seconds=target.timeouts.command, env=told, check=check)


def _expanded(word: str, variables: Mapping[str, str]) -> str:
    # A word with a space in it may be a script, whose shell has its own rules for `$NAME`.
    reference = r"\$\{(\w+)\}" if re.search(r"\s", word) else r"\$\{(\w+)\}|\$(\w+)"
    return re.sub(reference, lambda found: variables.get(found[found.lastindex or 0], found[0]), word)
