"""One upgrade of a Fission that is installed, with functions and triggers in place and calls going on."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from pipeline.checks.plan import SmokePlan
from pipeline.checks.scenario.file import read_scenario
from pipeline.checks.scenario.format import CallStep, Expect, Step
from pipeline.checks.scenario.player import StepPlayer
from pipeline.checks.scenario.running import Features
from pipeline.checks.upgrade import losses
from pipeline.checks.upgrade.loop import CallLoop
from pipeline.checks.workspace import OtherRuntime, Workspace
from pipeline.cluster import pods as pod_state
from pipeline.cluster.kube import uid_of
from pipeline.cluster.storage import STORAGE, loses_archives
from pipeline.cluster.sweep import remove_pods
from pipeline.cluster.workloads import pods_of
from pipeline.errors import BuildFault, RigError, Unproven, Untestable
from pipeline.evidence import Json
from pipeline.model import Restart, Survivor, Upgrade
from pipeline.paths import resource
from pipeline.verdict.run import Break, CheckRun, Observations, spoiled

NAME = "upgrade"
_UPGRADES = "the chart upgrades, and its workloads start"
_CALLED = {"pooled": "the pooled function", "deployed": "the deployed function"}
_STEADY_SECONDS = 40
_WORKS = Expect(status=tuple(range(200, 400)))


def _steps_of_specs(plan: SmokePlan) -> Iterator[Step]:
    """A request of a scenario's keeps what that expects of it."""
    given = [step for one in plan.scenarios for step in one.steps]
    for title, call in plan.requests.items():
        expect = next((step.expect for step in given if step.call is call), _WORKS)
        yield Step.model_construct(title=f"{title} answers", call=call, expect=expect, within=20)
    for step in given if plan.specs else ():
        if step.websocket and step.websocket.route:
            yield step.model_copy(
                update={"title": f"The WebSocket {step.websocket.route} answers", "within": 20}
            )


def _expects_success(step: Step) -> bool:
    status = step.expect.status or 200
    return (status if isinstance(status, int) else min(status)) < 400


class Rehearsal:
    def __init__(self, workspace: Workspace, loop: CallLoop, stack: contextlib.ExitStack) -> None:
        self._workspace, self._loop, self._player = workspace, loop, StepPlayer(workspace, stack)
        self._progress, features = workspace.smoke.progress, Features(workspace, NAME)
        steps = read_scenario(resource("manifests/upgrade/rehearsal.yaml"), ours=True).steps
        steps = tuple(step for step in steps if not features.absent(step.needs))
        self._setting_up = [step for step in steps if not step.within]
        self._of_specs = list(_steps_of_specs(workspace.smoke.plan))
        self._checks = [step for step in steps if step.within] + self._of_specs
        self._warnings: list[str] = []
        self._untried: dict[str, str] = {}
        self._output = ""

    def run(self, upgrade: Callable[[], None], roll_back: Callable[[], None] | None) -> CheckRun:
        with self._progress.step("Putting functions and triggers in place"):
            try:
                trouble = self._set_up()
            except OtherRuntime:
                return spoiled(
                    "An upgrade is rehearsed with our own runtime, so it cannot use runtime_image."
                )
            if trouble:
                return spoiled(f"The old version does not work, so it cannot be upgraded. {trouble}")
            requests = self._requests()
            self._loop.repeat(requests)
            steady = self._loop.wait_steady(list(requests), _STEADY_SECONDS)
        if _CALLED["pooled"] not in steady:
            return spoiled(
                "The old version does not answer through the router's Service, so no loss can be measured."
            )
        requests, pods = {name: requests[name] for name in steady}, self._warm_pods()
        for name in self._requests().keys() - steady:
            self._untried[f"the calls to {name}"] = "They were not answered steadily before the upgrade."
        # A moment of calm, for the page to start with.
        origin = self._loop.repeat(requests) - 1
        failure = self._changed(upgrade)
        ended = self._loop.now() - origin
        with self._progress.step("Checking what survived"):
            # The new router may want a new login.
            with contextlib.suppress(BuildFault, Unproven):
                self._loop.repeat(
                    requests := {name: one for name, one in self._requests().items() if name in steady}
                )
            self._loop.wait_steady(steady, 0 if failure else _STEADY_SECONDS)
            end = self._loop.repeat({}) - origin
            calls, alive = self._loop.calls(origin), self._warm_pods()
            survivors = [
                Survivor(f"The warm pod of {name} is still there", bool(uids & alive[name]))
                for name, uids in pods.items()
            ]
            restarts = tuple(self._restarts(origin))
            breaks = [failure] if failure else self._checked()
        held = set() if failure else {_UPGRADES, losses.STEP, *(step.title for step in self._checks)}
        held -= {one.step for one in breaks}
        survivors += [Survivor(step.title, step.title in held) for step in self._checks if not failure]
        series = tuple(losses.series_of(name, calls.get(name, ()), end) for name in steady)
        seen = Upgrade(round(ended, 1), round(end, 1), series, restarts, tuple(survivors))
        if roll_back:
            with self._progress.step("Trying a rollback"):
                after = [broke] if (broke := self._changed(roll_back)) else self._checked()
            seen = replace(seen, rolls_back=not after, rollback_trouble=after[0].reason if after else None)
        later = dict.fromkeys((step.title for step in self._checks if failure), "The upgrade itself failed.")
        summary = f"In the upgrade, {losses.told(seen)}."
        saw = Observations(
            warnings=tuple(self._warnings),
            upgrade=seen,
            outputs={"upgrade": self._output} if self._output else {},
        )
        return CheckRun(summary, frozenset(held), tuple(breaks), self._untried | later, saw=saw)

    def _set_up(self) -> str | None:
        """What does not work now is not asked of the upgrade."""
        for step in self._setting_up:
            if broke := self._player.play(step.title, step):
                return f"{step.title}: {broke.reason}"
        if self._workspace.smoke.plan.specs:
            try:
                self._warnings = self._player.specs.warnings
            except (BuildFault, Unproven) as error:
                return f"The specs cannot be applied: {error}"
            if not self._of_specs:
                self._untried["the functions of the specs"] = "They were in place, but have no route to call."
        storage = self._workspace.lock.workloads().get(STORAGE)
        for step in list(self._checks):
            if step.call and step.call.function == "stored" and storage and loses_archives(storage):
                self._untried[step.title] = "The storage service has no persistent volume here."
            elif broke := self._player.play(
                step.title, step.model_copy(update={"within": 5 if step.log else None})
            ):
                self._untried[step.title] = f"That did not work before the upgrade: {broke.reason}"
        self._checks = [step for step in self._checks if step.title not in self._untried]
        return None

    def _requests(self) -> dict[str, Json]:
        workspace, functions = self._workspace, self._player.functions
        calls = {
            title: CallStep.model_construct(function=alias)
            for alias, title in _CALLED.items()
            if alias in functions
        }
        # The loop takes any error for a loss, so it leaves out a request that is meant to get one.
        calls |= {
            step.title.removesuffix(" answers"): step.call
            for step in self._of_specs
            if step.call and step in self._checks and _expects_success(step)
        }
        router, login = (
            f"{workspace.target.router}.{workspace.target.fission_namespace}",
            workspace.fission.login_headers(),
        )
        requests = {}
        for title, call in calls.items():
            path, headers = self._player.way_to(call)
            requests[title] = {
                "method": call.method,
                "url": f"http://{router}{path}",
                "headers": {**login, **headers},
                "body": call.body,
            }
        return requests

    def _changed(self, change: Callable[[], None]) -> Break | None:
        try:
            change()
            self._workspace.fission.replaced(self._workspace.lock.workloads())
        except (Untestable, Unproven, RigError) as error:
            # The control's own upgrade shows whether the cluster is at fault.
            self._output = self._output or error.detail
            return Break(_UPGRADES, " ".join(str(error).split()), "does-not-upgrade")
        return None

    def _checked(self) -> list[Break]:
        """With no pod left that has fetched the archive, or heard the trigger."""
        for function in (one for alias, one in self._player.functions.items() if alias in ("stored", "tick")):
            remove_pods(self._workspace.kube, function.pod_namespace, function.specialized)
        (anew,), breaks = (step for step in self._setting_up if step.names_given == ["fresh"]), list[Break]()
        for step in self._checks:
            is_fresh = step.call and step.call.function == "fresh"
            if broke := (is_fresh and self._player.play(step.title, anew)) or self._player.play(
                step.title, step
            ):
                reason = f"This no longer holds: {step.title}. {broke.reason[0].upper()}{broke.reason[1:]}"
                breaks.append(Break(step.title, reason, "lost-in-upgrade"))
                # Each further step would wait out its time for nothing.
                if not broke.serving:
                    rest = self._checks[self._checks.index(step) + 1 :]
                    return breaks + [Break(one.title, reason, "lost-in-upgrade") for one in rest]
        return breaks

    def _warm_pods(self) -> dict[str, set[str]]:
        kube, functions = self._workspace.kube, self._player.functions
        return {
            title: {
                uid_of(pod)
                for pod in kube.items(
                    "pods", functions[alias].pod_namespace, f"functionUid={uid_of(functions[alias].raw)}"
                )
                if not pod_state.terminating(pod)
            }
            for alias, title in _CALLED.items()
            if alias in functions
        }

    def _restarts(self, origin: float) -> Iterator[Restart]:
        """Kubernetes gives these times in whole seconds."""

        def since(stamp: str) -> float:
            return round(datetime.fromisoformat(stamp).timestamp() + 0.5 - origin, 1)

        with contextlib.suppress(RigError):
            for role, workload in sorted(self._workspace.lock.workloads().items()):
                pods = [
                    pod
                    for pod in pods_of(self._workspace.kube, workload)
                    if since(pod["metadata"]["creationTimestamp"]) > 0
                ]
                ready = [
                    since(one["lastTransitionTime"])
                    for pod in pods
                    for one in pod["status"].get("conditions", ())
                    if (one["type"], one["status"]) == ("Ready", "True")
                ]
                if pods:
                    began = min(since(pod["metadata"]["creationTimestamp"]) for pod in pods)
                    yield Restart(role, began, max(ready) if len(ready) == len(pods) else None)
