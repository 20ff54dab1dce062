"""Warming the smoke's pool during the roll's last seconds, which only wait for a readiness probe."""

from dataclasses import dataclass

import httpx

from pipeline.checks.plan import SmokePlan
from pipeline.cluster.forward import Forward
from pipeline.cluster.kube import name_of
from pipeline.cluster.lock import ClusterLock
from pipeline.cluster.workloads import Workload
from pipeline.evidence import Json
from pipeline.fission.calls import plain_client
from pipeline.fission.environment import OwnEnvironment, Runtime
from pipeline.settings.target import Target


def can_start_early(target: Target, plan: SmokePlan) -> bool:
    """Elsewhere the old executor lives until the new one is ready, and a late namespace must stay late."""
    return (
        target.is_disposable
        and not (target.fresh_namespace or target.prepare)
        and plan.needs_own_function(target)
    )


@dataclass
class HeadStart:
    lock: ClusterLock
    runtime: Runtime
    environment: OwnEnvironment | None = None

    def offer(self, workload: Workload, pods: list[Json]) -> None:
        """Not before the executor has started: a build may treat what it finds at its start differently."""
        if (
            workload.role == "executor"
            and not self.environment
            and all(self._serves(workload, p) for p in pods)
        ):
            namespace = self.lock.target.namespace
            self.environment = OwnEnvironment(
                self.lock, self.runtime, namespace, workload.pod_namespace(namespace)
            )

    def _serves(self, executor: Workload, pod: Json) -> bool:
        path = executor.container.get("readinessProbe", {}).get("httpGet", {}).get("path")
        if not path or not pod["spec"].get("nodeName"):
            return False
        forward = Forward(self.lock.kube, executor.namespace, name_of(pod), executor.port("http", 8888))
        with forward, plain_client(1) as client:
            try:
                return client.get(forward.url + path).is_success
            except httpx.HTTPError:
                return False
