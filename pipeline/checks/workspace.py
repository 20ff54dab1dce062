"""What a check is given: the running Fission, and functions that are ready to call."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from pipeline.checks.plan import SmokePlan
from pipeline.cluster import pods as pod_state
from pipeline.cluster.kube import Kube
from pipeline.cluster.lock import ClusterLock
from pipeline.cluster.sweep import builder_selector
from pipeline.errors import BuildFault, RigError, Unproven
from pipeline.evidence import Evidence, Json
from pipeline.fission.calls import Caller, Request, describe, front_end_client, plain_client
from pipeline.fission.environment import FunctionShape, OwnEnvironment, Runtime
from pipeline.fission.function import Function, find_function
from pipeline.fission.readiness import wait_for_pool, wait_for_route
from pipeline.fission.running import Fission
from pipeline.model import CheckResult, Invoke
from pipeline.progress import Progress
from pipeline.settings.target import Target

# The error of a log line that tells of a failed specialization.
_SPECIALIZE_FAILED = re.compile(
    r'(?im)^(?=.*(?:error specializ|error creating service for function)).*"err(?:or)?": ?"((?:[^"\\\n]|\\.)*)'
)


class OtherRuntime(RigError):
    """The check needs our runtime, and the target names another."""


@dataclass(frozen=True)
class Caveat:
    """What to know before trusting the verdict."""

    text: str


@dataclass(frozen=True)
class Output:
    """Text to save with the trial, as NAME.log."""

    name: str
    text: str


# What a check may return or yield. Evidence is of a leak, for the diagnosis.
Found = CheckResult | Caveat | Output | Evidence


@dataclass(frozen=True)
class TrialSource:
    """What a check can have of the trial's code."""

    has: Callable[[str], bool]
    """Whether the tree has this path."""
    go_test: Callable[[], list[Found]]
    builder_image: Callable[[], str]
    """Its builder, with our runtime as the command `/build`."""


@dataclass(frozen=True)
class CheckContext:
    lock: ClusterLock
    fission: Fission
    namespace: str
    plan: SmokePlan
    runtime: Callable[[], Runtime]
    own_environment: Callable[[], OwnEnvironment]
    """Made at the first use, and shared by the smoke's checks."""
    source: TrialSource | None
    """None when what is deployed is smoked as it runs."""
    progress: Progress
    since: dict[str, str]
    """Where this smoke's part of the logs begins."""
    before_removal: Callable[[list[Json]], None] | None = None
    """Told of a function's pods before they are deleted, so that their lines can be counted."""
    control: Mapping[str, CheckResult] | None = None
    """For a candidate, what is known of the control's checks, by name."""

    @property
    def kube(self) -> Kube:
        return self.lock.kube

    @property
    def target(self) -> Target:
        return self.lock.target

    @contextlib.contextmanager
    def own_function(
        self, idle: int = 600, *, any_runtime: bool = False, shape: FunctionShape | None = None
    ) -> Iterator[tuple[Function, Caller]]:
        """A new function, which a check may change or break."""
        if not any_runtime and self.runtime().code is not None:
            raise OtherRuntime("This check reads our own runtime's replies, so it cannot use runtime_image.")
        shape = shape or FunctionShape()
        environment = (
            self._builders_environment
            if "source" in shape.package.get("spec", ())
            else self.own_environment()
        )
        with environment.function(idle, shape) as function, self.calling(function) as caller:
            yield function, caller
            self.leaving(function)

    @functools.cached_property
    def _builders_environment(self) -> OwnEnvironment:
        if not self.source:
            raise RigError("A source build needs the checkout's builder, and this run has no checkout.")
        where = self.namespace, self.fission.pod_namespace(self.namespace)
        return OwnEnvironment(self.lock, self.runtime(), *where, self.source.builder_image())

    def builder_pods(self) -> list[Json]:
        """Those that built the checks' source packages. Each has a fetcher too."""
        made: OwnEnvironment | None = vars(self).get("_builders_environment")
        home = self.fission.pod_namespace(self.namespace)
        return self.kube.items("pods", home, builder_selector(made.name)) if made else []

    def lacks(self, needs: Iterable[str]) -> str | None:
        """The first that is not known to be there. A need is a path of the checkout, or a workload's name."""
        for need in needs:
            if "/" in need and not (self.source and self.source.has(need)):
                return need
            if "/" not in need and not self.kube.get("deployments", self.target.fission_namespace, need):
                return need
        return None

    def leaving(self, function: Function) -> None:
        if self.before_removal:
            self.before_removal(self.pods_of(function))

    def existing_function(self, name: str) -> Function:
        return find_function(self.kube, self.namespace, name, self.fission.pod_namespace(self.namespace))

    @contextlib.contextmanager
    def calling(self, function: Function, *, at_router: bool = False) -> Iterator[Caller]:
        """Waits until `function` can be called. The user's go through their front end, when one is set."""
        target = self.target
        calls, seconds = target.calls, target.timeouts.call
        front_end = None if function.ours or at_router else calls.url
        with contextlib.ExitStack() as stack:
            client = stack.enter_context(plain_client(seconds))
            headers = {"Authorization": f"Bearer {self.plan.token}"} if self.plan.token else {}
            wait_for_route(self.fission, client, function, headers)
            if function.executor == "poolmgr":
                wait_for_pool(self.kube, function, target.timeouts.pod, self.progress)
            if front_end:
                client = stack.enter_context(front_end_client(calls, seconds))
            elif host := function.trigger["spec"].get("host"):
                headers["Host"] = host
            url = (front_end or self.fission.router_forward.url + "{route}").replace(
                "{route}", function.route
            )
            request = Request(url, headers=headers)
            if not function.ours:
                request = Request(
                    url,
                    calls.method or function.method,
                    calls.body,
                    {**headers, **calls.headers},
                    calls.expect_status,
                    calls.expect_body,
                )
            codes = self.own_environment().codes if function.names_pods else None
            yield Caller(client, request, self.fission.redact, codes)

    def pods_of(self, function: Function) -> list[Json]:
        """Its specialized pods that are not on their way out."""
        pods = self.kube.items("pods", function.pod_namespace, function.specialized)
        return [p for p in pods if not pod_state.terminating(p) and p["status"].get("phase") != "Failed"]

    def require_answered(self, function: Function, invoke: Invoke) -> None:
        if not invoke.answered:
            raise self.blame_for_failed_call(function, invoke)

    def blame_for_failed_call(self, function: Function, invoke: Invoke) -> BuildFault | RigError:
        """The build's fault only when nothing else can be: our own runtime, on a sound network, with room."""
        failed = f"A call to {function.title} failed: {describe(invoke)}"
        if invoke.status in (401, 403):
            return RigError(f"{failed}. Check the token.")
        if not function.names_pods:
            hint = (
                "Check the URL." if invoke.status == 404 else "The function or the way to it may be at fault."
            )
            return RigError(f"{failed}. {hint}")
        if invoke.status is None and self.fission.router_forward.problem:
            return RigError(f"{failed}; {self.fission.router_forward.problem}.")
        asked = self.fission.metrics("executor").total(
            "http_requests_total", path="/v2/getServiceForFunction"
        )
        # Once the executor has been reached, an address that the router cannot dial may be the build's doing.
        in_router = pod_state.dns_failed if asked else pod_state.surroundings_failed
        logs = {role: "".join(self.fission.logs(role, self.since)) for role in ("executor", "router")}
        if "specializing" in logs["executor"] and (said := _SPECIALIZE_FAILED.search(logs["executor"])):
            failed += f". The executor could not have the fetcher specialize a pod: {said[1][:160].removesuffix('.')}"
        for role, trouble in (("executor", pod_state.surroundings_failed), ("router", in_router)):
            if cause := trouble(logs[role]):
                return Unproven(f"{failed}, and the {role}'s log says `{cause}`.", symptom="calls-fail")
        if self.kube.items("deployments", function.pod_namespace, function.pool):
            warm = self.kube.items("pods", function.pod_namespace, function.pool)
            if invoke.status is None and not any(map(pod_state.ready, warm)):
                return Unproven(f"{failed}, with no warm pod ready to take it.", symptom="calls-fail")
        elif not self.fission.serves(function.namespace):
            return RigError(f"{failed}. Does this Fission serve namespace {function.namespace}?")
        return BuildFault(f"{failed}.", "calls-fail")
