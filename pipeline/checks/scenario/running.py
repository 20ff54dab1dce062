"""Which of a scenario's steps run on this side, and how far the run goes."""

import contextlib
from collections.abc import Iterable
from dataclasses import replace
from multiprocessing.pool import AsyncResult

from pipeline.checks.scenario.format import Scenario, Step
from pipeline.checks.scenario.player import StepPlayer
from pipeline.checks.workspace import Workspace
from pipeline.side_by_side import in_background
from pipeline.text import count
from pipeline.verdict.decision import Extent
from pipeline.verdict.run import WHOLE, Break, CheckRun, Observations
from pipeline.waiting import wait_until

_TRIGGER_ROUTE = "route-for-triggers"
_LONGEST = 3600


def run_scenario(name: str, scenario: Scenario, workspace: Workspace, extent: Extent) -> CheckRun:
    features = Features(workspace, name)
    if need := features.absent(scenario.needs):
        why = f"{name} was left out: it needs {need}, which this Fission is not known to have."
        return CheckRun(absent={WHOLE: why}, saw=Observations(warnings=(why,)))
    held, breaks, blocked, absent = set[str](), list[Break](), dict[str, str](), dict[str, str]()
    unmade, halted, finished = dict[str, str](), None, True
    behind: list[tuple[str, Step, AsyncResult[Break | None]]] = []

    with contextlib.ExitStack() as stack, contextlib.ExitStack() as background:
        player = StepPlayer(workspace, stack)
        for number, step in enumerate(scenario.steps, 1):
            label, needs, broke = f"step {number}", (*scenario.needs, *step.needs), None
            cause = halted or next((unmade[one] for one in step.names_used if one in unmade), None)
            if need := features.absent(step.needs):
                absent[label] = f"This Fission is not known to have {need}."
            elif cause or (need := features.added(needs)):
                blocked[label] = cause or f"The control does not have {need}."
            elif need := features.dropped(needs):
                broke = Break(
                    label, f"It needs {need}, which the control has and this build lacks.", "missing"
                )
                halted = f"They need {need}." if need in scenario.needs else None
            elif step.background:
                behind.append(
                    (label, step, background.enter_context(in_background(player.ahead(label, step))))
                )
            else:
                broke = player.play(label, step)
                held |= set() if broke else {label}
            if broke:
                breaks.append(_placed(broke, name, step, workspace))
                halted = halted if broke.serving else f"Fission answered no call after {label}."
            if broke or label in blocked:
                unmade |= dict.fromkeys(
                    step.names_given, cause or f"They depend on {label}, which did not hold."
                )
            # A step in the background is judged by all that follows it.
            is_last = label == extent.last and not step.background
            if is_last or (broke and not extent.last and label not in extent.past):
                finished = number == len(scenario.steps)
                break
        ended = [(label, step, _awaited(running)) for label, step, running in behind if finished]
    held |= {label for label, _, broke in ended if not broke}
    breaks += [_placed(broke, name, step, workspace) for _, step, broke in ended if broke]
    left_out = f"; {len(absent)} more need what this Fission lacks" if absent else ""
    summary = f"{name}: {count(len(held), 'step')} held{left_out}."
    return CheckRun(summary, frozenset(held), tuple(breaks), blocked, absent=absent, finished=finished)


def _awaited(running: "AsyncResult[Break | None]") -> Break | None:
    wait_until(running.ready, "a step in the background", _LONGEST)
    return running.get()


def _placed(broke: Break, name: str, step: Step, workspace: Workspace) -> Break:
    place = step.title or f"{broke.step} ({step.kind})"
    return replace(broke, reason=workspace.fission.redact(f"{name}, {place}: {broke.reason}"))


class Features:
    """A need with a slash is asked of the checkout, and any other names a workload.

    Each method gives the first need of its kind.
    """

    def __init__(self, workspace: Workspace, check: str) -> None:
        self._workspace, self._source = workspace, workspace.smoke.source
        # With no checkout to ask, a scenario that the user named is taken at their word.
        self._trusted = not self._source and check not in workspace.smoke.plan.extras
        self._known: dict[str, bool] = {}

    def absent(self, needs: Iterable[str]) -> str | None:
        """Neither side has it."""
        source = self._source
        return next(
            (one for one in needs if not self._here(one) and not (source and source.other_has(one))), None
        )

    def added(self, needs: Iterable[str]) -> str | None:
        """This is the control, and only the candidate has it."""
        return next((one for one in needs if not self._here(one) and not self._is_candidate), None)

    def dropped(self, needs: Iterable[str]) -> str | None:
        """This is the candidate, and it has lost a workload. A file may only have moved, so its steps still run."""
        return next((one for one in needs if "/" not in one and not self._here(one)), None)

    @property
    def _is_candidate(self) -> bool:
        return bool(self._source and self._source.is_candidate)

    def _here(self, need: str) -> bool:
        if need == _TRIGGER_ROUTE:
            return self._workspace.fission.admits_triggers
        if need not in self._known:
            workspace, source = self._workspace, self._source
            self._known[need] = self._trusted or bool(
                source and source.has(need)
                if "/" in need
                else workspace.kube.get("deployments", workspace.target.fission_namespace, need)
            )
        return self._known[need]
