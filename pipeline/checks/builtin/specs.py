"""Does each route of your specs answer?"""

import contextlib

from pipeline.checks.scenario.format import CallStep, Expect, Step
from pipeline.checks.scenario.player import StepPlayer
from pipeline.checks.workspace import Workspace
from pipeline.errors import BuildFault, Unproven
from pipeline.text import count
from pipeline.verdict.run import Break, CheckRun, Observations

ORDER = 40
CALLS = None
BY_NAME = True
_APPLIED = "applying the specs"
_WORKS = Expect(status=tuple(range(200, 400)))


def run(workspace: Workspace) -> CheckRun:
    requests, breaks = workspace.smoke.plan.requests, list[Break]()
    with contextlib.ExitStack() as stack:
        player = StepPlayer(workspace, stack)
        try:
            warnings = player.specs.warnings
        except (BuildFault, Unproven) as error:
            broke = workspace.examined(Break.of(_APPLIED, error), probe=True)
            return CheckRun(
                broke=(broke,), blocked=dict.fromkeys(requests, "The specs could not be applied.")
            )
        # The user's own requests are their scenario's to judge.
        plain = {title: call for title, call in requests.items() if _is_plain(call, workspace)}
        titles = [title for title in plain if title in (workspace.smoke.suspects.get("specs") or plain)]
        for title in titles:
            step = Step.model_construct(call=plain[title], expect=_WORKS, symptom="route-fails")
            if broke_here := player.play(title, step):
                breaks.append(broke_here.about(f"specs, {title}"))
    held = {_APPLIED, *titles} - {one.step for one in breaks}
    summary = f"The specs were applied, and {count(len(held) - 1, 'route')} answered."
    return CheckRun(summary, frozenset(held), tuple(breaks), saw=Observations(warnings=tuple(warnings)))


def _is_plain(call: CallStep, workspace: Workspace) -> bool:
    return not any(step.call is call for one in workspace.smoke.plan.scenarios for step in one.steps)
