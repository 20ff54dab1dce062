"""Finding out whether each pod that left the pool has served a call, and is free again."""

import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

from pipeline.checks.workspace import Workspace
from pipeline.cluster.kube import name_of
from pipeline.cluster.pods import terminating
from pipeline.errors import NoAnswer
from pipeline.fission.calls import Caller
from pipeline.fission.function import Function
from pipeline.model import Invoke

# By then even a late release has arrived. A call is held for as long.
_SETTLE = 1.5


def out_of_pool(workspace: Workspace, function: Function) -> set[str]:
    """Every pod of its Environment that is no longer warm, whatever its other labels."""
    selector = function.pool.replace("managed=", "managed!=") + ",executorType!=newdeploy"
    return {
        name_of(pod)
        for pod in workspace.kube.items("pods", function.pod_namespace, selector)
        if not terminating(pod)
    }


def answered(workspace: Workspace, function: Function, invoke: Invoke) -> Invoke:
    workspace.require_answered(function, invoke)
    if not invoke.pod:
        raise NoAnswer(f"A reply of {function.title} did not come from our runtime.")
    return invoke


def stuck(workspace: Workspace, function: Function, caller: Caller, pods: Collection[str]) -> int:
    """A call can beat the release of the one before, and take a second pod. Then both are free afterwards,
    and as many calls at once as there are pods take no new one.
    """
    time.sleep(_SETTLE)
    with ThreadPoolExecutor(len(pods)) as pool:
        replies = pool.map(caller.call, [f"?ms={_SETTLE * 1000:.0f}"] * len(pods))
        return len({answered(workspace, function, reply.invoke).pod for reply in replies} - set(pods))
