"""Calling one of the user's own functions without eating its quota."""

import contextlib
from collections.abc import Iterable, Iterator

from pipeline.checks.reuse.observe import Round
from pipeline.checks.workspace import Workspace
from pipeline.cluster.kube import name_of
from pipeline.cluster.sweep import remove
from pipeline.fission.function import Function
from pipeline.signals import interrupts_deferred
from pipeline.text import count


def earlier_pods(workspace: Workspace, function: Function) -> list[str]:
    if len(earlier := workspace.pods_of(function)) <= 1:
        return []
    names = ", ".join(map(name_of, earlier[:10])) + (", ..." if len(earlier) > 10 else "")
    had = f"{function.title} already had {count(len(earlier), 'specialized pod')}"
    return [f"{had}, which may have leaked earlier and are left alone: {names}."]


def pods_left(rounds: Iterable[Round]) -> list[str]:
    shared = {seen.function.title for seen in rounds if seen.by_others}
    return [f"The new pods of {title} are left, as they may be serving someone else." for title in shared]


@contextlib.contextmanager
def tidily(workspace: Workspace, function: Function) -> Iterator[list[Round]]:
    """Add each round to the list. Only the pods that came in those rounds are deleted, as any other may be
    serving someone else.
    """
    rounds: list[Round] = []
    try:
        yield rounds
        workspace.leaving(function)
    finally:
        if not pods_left(rounds):
            with interrupts_deferred():
                remove(workspace.kube, "pods", [pod for seen in rounds for pod in seen.new])
