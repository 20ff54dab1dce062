"""Calling one of the user's own functions without eating its quota."""

import contextlib
from collections.abc import Iterator

from pipeline.cluster.kube import name_of, uid_of
from pipeline.cluster.sweep import remove_pods
from pipeline.signals import interrupts_deferred
from pipeline.smoke.function import Function
from pipeline.smoke.observe import Round
from pipeline.smoke.site import Site
from pipeline.text import count


@contextlib.contextmanager
def tidily(site: Site, function: Function) -> Iterator[list[Round]]:
    """Deletes the pods that our calls specialized. Add each round to the list, so that others' calls are known."""
    if len(earlier := site.pods_of(function)) > 1:
        names = ", ".join(map(name_of, earlier[:10])) + (", ..." if len(earlier) > 10 else "")
        site.warnings.append(
            f"{function.title} already had {count(len(earlier), 'specialized pod')}, which may have leaked "
            f"earlier and are left alone: {names}."
        )
    spare = frozenset(map(uid_of, site.kube.items("pods", function.pod_namespace, function.specialized)))
    rounds: list[Round] = []
    try:
        yield rounds
    finally:
        if any(seen.by_others for seen in rounds):
            site.warnings.append(
                f"The new pods of {function.title} are left, as they may be serving someone else."
            )
        else:
            with interrupts_deferred():
                remove_pods(site.kube, function.pod_namespace, function.specialized, spare)
