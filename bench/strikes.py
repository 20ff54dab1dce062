"""Ways to break the lab under a trial. Each acts only inside the lab, and is undone when its block ends."""

import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pipeline.cluster.sweep import SMOKE_LABEL
from pipeline.errors import RigError
from pipeline.lab import network, state
from pipeline.lab.control import Lab
from pipeline.lab.processes import all_pids, command_of, parent_of
from pipeline.lab.programs import SYSTEM_PATH
from pipeline.lab.tools.root import as_root
from pipeline.process import run

Strike = Callable[[], contextlib.AbstractContextManager[None]]
_DEEPEST = 8


@dataclass(frozen=True)
class Strikes:
    lab: Lab

    def all(self) -> dict[str, Strike]:
        return {
            "pods unreachable": self.pods_unreachable,
            "executor unreachable": self.executor_unreachable,
            "Service deleted": self.service_deleted,
            "selector broken": self.selector_broken,
            "Function deleted": self.function_deleted,
            "probes blocked": self.probes_blocked,
        }

    def pods_unreachable(self) -> contextlib.AbstractContextManager[None]:
        return _rejecting(_routers(), network.PODS)

    def executor_unreachable(self) -> contextlib.AbstractContextManager[None]:
        return _rejecting(_routers(), self._service()["spec"]["clusterIP"])

    def probes_blocked(self) -> contextlib.AbstractContextManager[None]:
        record = state.load()
        return _rejecting([record.init.pid] if record else [], network.PODS)

    @contextlib.contextmanager
    def service_deleted(self) -> Iterator[None]:
        service = self._service()
        for made_up in ("uid", "resourceVersion", "creationTimestamp"):
            del service["metadata"][made_up]
        self._kubectl("delete", "service/executor", "--namespace=fission")
        try:
            yield
        finally:
            self._kubectl("create", "--filename=-", stdin=json.dumps(service))

    @contextlib.contextmanager
    def selector_broken(self) -> Iterator[None]:
        def select(value: str | None) -> None:
            change = json.dumps({"spec": {"selector": {"struck": value}}})
            self._kubectl(
                "patch", "service/executor", "--namespace=fission", "--type=merge", f"--patch={change}"
            )

        select("yes")
        try:
            yield
        finally:
            select(None)

    @contextlib.contextmanager
    def function_deleted(self) -> Iterator[None]:
        self._kubectl("delete", "functions", "--all-namespaces", f"--selector={SMOKE_LABEL}", "--wait=false")
        yield

    def snapshot(self) -> object:
        """Every object's name, apart from what Kubernetes makes anew for a restart, and the workloads' pods."""
        kinds = (
            "namespaces,deployments,services,configmaps,secrets,environments,packages,functions,httptriggers"
        )
        found = json.loads(self._kubectl("get", kinds, "--all-namespaces", "--output=json"))["items"]
        pods = json.loads(self._kubectl("get", "pods", "--all-namespaces", "--output=json"))["items"]
        return (
            {
                (one["kind"], one["metadata"].get("namespace"), one["metadata"]["name"]): one.get("spec")
                for one in found
            },
            sorted((pod["metadata"]["namespace"], pod["spec"]["containers"][0]["image"]) for pod in pods),
        )

    def _service(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = json.loads(
            self._kubectl("get", "service/executor", "--namespace=fission", "--output=json")
        )
        return found

    def _kubectl(self, *words: str, stdin: str = "") -> str:
        lab = self.lab
        flags = f"--kubeconfig={lab.kubeconfig}", f"--cache-dir={lab.state_dir}/kube"
        argv = [str(lab.bin_dir / "kubectl"), *flags, *words]
        return run(argv, seconds=60, stdin=stdin.encode(), env={"NO_PROXY": lab.address}).stdout


@contextlib.contextmanager
def _rejecting(pids: list[int], destination: str) -> Iterator[None]:
    """In the network namespaces of these processes. One that has ended has taken its rule with it."""
    rule = ["OUTPUT", "-p", "tcp", "-d", destination, "-j", "REJECT", "--reject-with", "tcp-reset"]

    def change(how: str) -> None:
        for pid in filter(_is_in_lab, pids):
            iptables = ["env", f"PATH={SYSTEM_PATH}", *network.entering(pid), "iptables"]
            if (done := as_root([*iptables, how, *rule], seconds=30)).code and command_of(pid):
                raise RigError("iptables did not change the lab's rules.", done.output)

    change("--insert")
    try:
        yield
    finally:
        change("--delete")


def _routers() -> list[int]:
    return [pid for pid in all_pids() if any(word.startswith("--routerPort") for word in command_of(pid))]


def _is_in_lab(pid: int) -> bool:
    record = state.load()
    for _ in range(_DEEPEST):
        if record and pid == record.init.pid:
            return True
        pid = parent_of(pid) or 0
    return False
