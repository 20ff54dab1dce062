"""`--keep-failed`: bring a failure about once more, leave it in place, and say how to look at it."""

import contextlib
import shlex
from collections.abc import Sequence
from dataclasses import replace

from pipeline.cluster.lock import ClusterLock
from pipeline.cluster.sweep import SMOKE_LABEL, Smoked
from pipeline.cluster.workloads import CORE
from pipeline.errors import PipelineError
from pipeline.flows.release import way_back
from pipeline.model import Trial
from pipeline.paths import program_name
from pipeline.report.journal import Journal
from pipeline.settings.target import Target
from pipeline.trial.building import TrialBuilder
from pipeline.trial.recording import StageClock
from pipeline.trial.runner import TrialRunner
from pipeline.trial.smoking import ClusterSides, Rig
from pipeline.trial.stages import prepare
from pipeline.trial.values import Subject
from pipeline.verdict.decision import Extent, RunRequest
from pipeline.verdict.run import START

_LOCAL_PORT = 18888
_NOT_AGAIN = "It did not go wrong this time."
_ONLY_COMPARED = "Its harm shows only beside the control, so the variation was not run again."


def failing_checks(trial: Trial) -> list[str] | None:
    """Those to run again: none for a build that did not start. None when a cluster would show nothing."""
    failed = [
        one.name for one in trial.checks if one.verdict == "fail" and one.counts and one.name != "go-test"
    ]
    if trial.verdict == "fail" and failed:
        return failed[:1]
    return [] if (trial.verdict, trial.stage) == ("untestable", "roll") and trial.deployed else None


def keep_failed(
    rig: Rig, runner: TrialRunner, builder: TrialBuilder, subjects: Sequence[Subject], journal: Journal
) -> None:
    """After every verdict is in, so that what is left in place can change none of them."""
    trials = zip(subjects, journal.result.trials, strict=True)
    failures = [
        (one, trial, checks) for one, trial in trials if (checks := failing_checks(trial)) is not None
    ]
    if not failures:
        journal.note("No candidate failed in the cluster, so no failure was kept.")
        return
    subject, trial, checks = failures[0]
    lock, prepared = rig.lock, prepare(replace(builder, scope=replace(builder.scope, lines=False)), subject)
    try:
        if prepared.timeline.error:
            raise prepared.timeline.error
        assert prepared.change and prepared.change.footprint
        plan = rig.plan.for_changes([prepared.change.footprint]).only(checks)
        excused = {
            one.key: runner.control_breaks(one.key) if one.name in plan.guards else frozenset()
            for one in plan.in_order(lock.target)
        }
        request = RunRequest(
            "candidate", {START: Extent()} | {check: Extent(past) for check, past in excused.items()}
        )
        with (
            lock.holding() as made,
            contextlib.closing(ClusterSides(rig, prepared, plan, StageClock())) as sides,
        ):
            reasons = [
                one.reason
                for check, run in sides.perform(request)
                for one in run.broke
                if one.step not in excused.get(check, ())
            ]
            lines = _commands(lock, made, trial.deployed)
    except PipelineError as error:
        journal.note(f"The failure of {trial.name} could not be kept. {error}")
        return
    otherwise = _ONLY_COMPARED if checks and not plan.entries else _NOT_AGAIN
    journal.note(
        f"{trial.name} was deployed again, and is left in place. {(reasons or [otherwise])[0]}",
        f"To look at it{f', on {lock.target.ssh}' if lock.target.ssh else ''}:\n"
        + "\n".join(f"$ {line}" for line in lines),
        way_back(lock.target),
    )


def _commands(lock: ClusterLock, made: Sequence[Smoked], deployed: Sequence[str]) -> list[str]:
    kubectl, workloads = _kubectl(lock.target), lock.workloads()
    commands = [
        [*kubectl, "-n", lock.target.fission_namespace, "get", "pods"],
        *(
            [*kubectl, "-n", one.namespace, "logs", f"{one.kind}/{one.name}", "-c", one.container["name"]]
            for role, one in workloads.items()
            if role in (*CORE, *deployed)
        ),
    ]
    routes = []
    for smoked in made:
        ours = f"{SMOKE_LABEL}={smoked.name}"
        commands += [
            [*kubectl, "-n", smoked.namespace, "get", "environments,functions,httptriggers", "-l", ours],
            [*kubectl, "-n", smoked.pod_namespace, "get", "pods", "-l", f"environmentName={smoked.name}"],
        ]
        routes += [
            one["spec"]["relativeurl"] for one in lock.kube.items("httptriggers", smoked.namespace, ours)
        ]
    lines = [f'eval "$({program_name()} lab.env)"'] if lock.target.lab else []
    lines += map(shlex.join, commands)
    if routes:
        router = workloads["router"]
        ports = f"{_LOCAL_PORT}:{router.port('http', 8888)}"
        forward = [*kubectl, "-n", router.namespace, "port-forward", f"{router.kind}/{router.name}", ports]
        curl = ["curl", "-si", "--noproxy", "127.0.0.1", "--retry", "3", "--retry-connrefused"]
        lines += [
            f"{shlex.join(forward)} &",
            *(shlex.join([*curl, f"http://127.0.0.1:{_LOCAL_PORT}{route}"]) for route in routes),
        ]
    return lines


def _kubectl(target: Target) -> list[str]:
    named = (("--kubeconfig", target.kubeconfig), ("--context", target.context))
    return ["kubectl", *(str(word) for flag, value in named if value for word in (flag, value))]
