"""Reads for a wait that looks often: each is made once, and a watch then keeps its answer current."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pipeline.cluster.kube import Kube, name_of, path_of
from pipeline.errors import RigError
from pipeline.evidence import Json

# A dead connection is as silent as a quiet watch, so no answer is trusted for longer than this.
_WATCH_SECONDS = 3
_POLL_SECONDS = 0.1
_LONGEST_POLL = 2

# A kind, a namespace, and the query that selects objects there.
_Query = tuple[str, str, str, str]


@dataclass
class _Listing:
    things: Mapping[str, Json]
    polled_until: float
    watched_until: float = 0


class Mirror:
    """Answers as `Kube` does. Make it after your own writes, as a watch brings them a moment late.

    Where a watch is refused or breaks, that question is polled instead.
    """

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._answers: dict[_Query, _Listing] = {}
        self._unwatchable: set[_Query] = set()

    def get(self, kind: str, namespace: str, name: str) -> Json | None:
        def read() -> tuple[list[Json], str]:
            thing = self._kube.get(kind, namespace, name)
            return ([thing], thing["metadata"]["resourceVersion"]) if thing else ([], "")

        return self._ask((kind, namespace, "fieldSelector", f"metadata.name={name}"), read).get(name)

    def items(self, kind: str, namespace: str, labels: str = "") -> list[Json]:
        def read() -> tuple[list[Json], str]:
            found = self._kube.json("GET", path_of(kind, namespace), query={"labelSelector": labels})
            return found["items"] or [], found["metadata"]["resourceVersion"]

        things = self._ask((kind, namespace, "labelSelector", labels), read)
        return [things[name] for name in sorted(things)]

    def _ask(self, question: _Query, read: Callable[[], tuple[list[Json], str]]) -> Mapping[str, Json]:
        answer, asked = self._answers.get(question), time.monotonic()
        if answer and asked < max(answer.polled_until, answer.watched_until):
            return answer.things
        things, version = read()
        now, by_name = time.monotonic(), {name_of(thing): thing for thing in things}
        # Where a read is slow, constant reading would starve what we wait for.
        rest = min(max(_POLL_SECONDS, 2 * (now - asked)), _LONGEST_POLL)
        answer = self._answers[question] = _Listing(by_name, now + rest)
        if version and question not in self._unwatchable:
            seconds = _WATCH_SECONDS * self._kube.slowness
            answer.watched_until = now + seconds
            threading.Thread(
                target=self._follow, args=(question, answer, version, seconds), daemon=True
            ).start()
        return by_name

    def _follow(self, question: _Query, answer: _Listing, version: str, seconds: int) -> None:
        kind, namespace, selector, selected = question
        query = {selector: selected, "resourceVersion": version}
        try:
            for change, thing in self._kube.changes(path_of(kind, namespace), query, seconds):
                others = {name: one for name, one in answer.things.items() if name != name_of(thing)}
                answer.things = others if change == "DELETED" else {**others, name_of(thing): thing}
        except RigError:
            self._unwatchable.add(question)
        finally:
            answer.watched_until = 0
