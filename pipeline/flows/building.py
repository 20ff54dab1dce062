"""The build and image stages, and running them ahead of the cluster."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from pipeline.errors import Untestable
from pipeline.flows.draft import Draft, Subject
from pipeline.flows.sources import BUNDLE, Sources
from pipeline.image.maker import Maker, Program
from pipeline.image.recipe import BuildFailed
from pipeline.target import Target

# One compiles while the other builds and pushes an image.
_WORKERS = 2


@dataclass(frozen=True)
class Builder:
    sources: Sources
    maker: Maker
    target: Target

    def bundle(self, draft: Draft) -> Program:
        return self.sources.program(
            BUNDLE, draft.subject.name, draft.tree, self.target.base_image, draft.files
        )

    def base(self, commit: str, name: str = BUNDLE) -> Program:
        title = f"{commit[:7]}'s {name}"
        return self.sources.program(name, title, self.sources.base(commit).tree, self.target.base_image)

    def compile(self, draft: Draft, program: Program) -> None:
        subject = draft.subject
        assert subject.commit
        if self.maker.known_binary(program):
            draft.cached.append("build")
        draft.binary = self.maker.binary(program)
        if subject.patch and draft.binary == self._base_binary(subject.commit):
            raise Untestable(f"It leaves the {BUNDLE} binary unchanged, so there is nothing new to test.")

    def publish(self, draft: Draft, program: Program) -> None:
        subject = draft.subject
        assert subject.commit
        labels = self.sources.labels(subject.commit, subject.patch)
        if known := self.maker.known_image(program, labels):
            draft.cached.append("image")
        try:
            draft.image = known or self.maker.image(program, labels)
        except BuildFailed as error:
            if subject.patch and f"cmd/{BUNDLE}/Dockerfile" in draft.files:
                raise Untestable(str(error), error.detail) from error
            raise

    def _base_binary(self, commit: str) -> str | None:
        try:
            return self.maker.binary(self.base(commit))
        except Untestable:
            # A candidate that makes it compile has certainly changed something.
            return None


@contextlib.contextmanager
def ahead(prepare: Callable[[Subject], Draft], subjects: Sequence[Subject]) -> Iterator[Iterator[Draft]]:
    """Prepares the subjects in the background, and hands them over in order."""
    futures = [Future[Draft]() for _ in subjects]
    waiting = queue.SimpleQueue[tuple[Subject, Future[Draft]]]()
    for job in zip(subjects, futures, strict=True):
        waiting.put(job)

    def work() -> None:
        with contextlib.suppress(queue.Empty):
            while True:
                subject, future = waiting.get_nowait()
                if future.set_running_or_notify_cancel():
                    try:
                        future.set_result(prepare(subject))
                    except Exception as error:
                        future.set_exception(error)

    # Daemons, unlike an executor's threads: Ctrl-C must not wait for a push.
    for _ in range(_WORKERS):
        threading.Thread(target=work, daemon=True).start()
    try:
        yield (future.result() for future in futures)
    finally:
        for future in futures:
            future.cancel()
