"""Recording variations on a started side, each in a workspace of its own."""

import contextlib
import time
from collections.abc import Collection

from pipeline.behaviour.mask import Masker
from pipeline.behaviour.recording import STEP, TROUBLE, Moment, Recording, Sight, traces
from pipeline.checks.scenario.running import Features
from pipeline.checks.variation import gathering
from pipeline.checks.variation.format import START, Variation
from pipeline.checks.variation.made import MadeObjects
from pipeline.checks.variation.player import VariationPlayer
from pipeline.checks.workspace import Smoke, Workspace
from pipeline.cluster.audit import ApiRequest, AuditLog
from pipeline.cluster.crds import wait_served
from pipeline.cluster.kube import path_of
from pipeline.cluster.workloads import CORE
from pipeline.errors import Unproven

_START = Moment("object", "Fission's start")


def not_started(reason: str) -> Recording:
    return Recording({_START: {STEP: Sight({TROUBLE: reason})}})


class Recorder:
    def __init__(
        self, smoke: Smoke, masker: Masker, audit: AuditLog | None, restarted: Collection[str]
    ) -> None:
        """The `audit` log starts before the roll, which has started the workloads in `restarted`."""
        self._smoke, self._masker, self._audit, self._restarted = smoke, masker, audit, restarted

    def record(self, name: str, variation: Variation, other: Recording | None) -> Recording | None:
        """None when the API server was out of reach meanwhile, so that the run says nothing."""
        fission, outages = self._smoke.fission, self._smoke.lock.kube.outages
        try:
            fission.find_pods()
        except Unproven as error:
            return not_started(str(error))
        workspace = Workspace(self._smoke, fission.mark())
        features = Features(workspace, name)
        if need := features.absent(variation.needs):
            return Recording(absent=need)
        if name != START:
            self._requests()
        made = MadeObjects(workspace, _stand_ins(workspace, variation.crds))
        with contextlib.ExitStack() as stack:
            player, requests = (
                VariationPlayer(workspace, stack, self._masker, made, other, traces(variation.values)),
                list[ApiRequest](),
            )
            sights = player.sights
            for step in (step for step in variation.steps if not features.absent(step.needs)):
                player.record(step)
                if step.look and step.look.rest and (before := self._requests()) is not None:
                    time.sleep(step.look.rest)
                    resting = self._requests() or []
                    sights[Moment("api", "at rest", leftovers=True)] = gathering.requested(
                        resting, player.mask, gathering.WRITES
                    )
                    requests += before + resting
            # Before the clean-up, which makes Fission log errors of its own.
            from_start = self._restarted if name == START else None
            sights[Moment("log")] = gathering.logged(
                workspace, player.mask, player.environments, from_start=from_start
            )
            if (rest := self._requests()) is not None:
                verbs = ["watch"] if name == START else [*gathering.WRITES, "get", "list"]
                sights[Moment("api")] = gathering.requested([*requests, *rest], player.mask, verbs)
            sights |= gathering.measured(workspace, player.mask, CORE)
        workspace.close()
        self._smoke.lock.sweep()
        return (
            Recording({_START: {STEP: Sight({})}, **sights})
            if self._smoke.lock.kube.outages == outages
            else None
        )

    def _requests(self) -> list[ApiRequest] | None:
        return self._audit.news() if self._audit else None


def _stand_ins(workspace: Workspace, crds: Collection[str]) -> dict[str, tuple[str, str]]:
    """Makes a CRD that takes any object for each of these kinds. Gives the API version and the plural of each."""
    kinds, created = {}, []
    for kind, version, group in (one.split(".", 2) for one in crds):
        plural = f"{kind.lower()}s"
        kinds[kind], name = (f"{group}/{version}", plural), f"{plural}.{group}"
        if workspace.kube.get("customresourcedefinitions", None, name):
            continue
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        workspace.will_create(path_of("customresourcedefinitions", None, name))
        body = {"metadata": {"name": name}, "spec": spec}
        created.append(workspace.kube.create("customresourcedefinitions", None, body))
    wait_served(workspace.kube, created, workspace.target.timeouts.roll)
    return kinds
