"""The build and image stages, and running them ahead of the cluster."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool

from pipeline.errors import Untestable
from pipeline.image.builder import ImageBuilder, Program
from pipeline.image.recipe import BuildFailed
from pipeline.target import Target
from pipeline.trial.sources import BUNDLE, Sources
from pipeline.trial.values import Artifacts, Build, Change, Prepared, Subject

# One compiles while the other builds and pushes an image.
_WORKERS = 2


@dataclass(frozen=True)
class Builder:
    sources: Sources
    images: ImageBuilder
    target: Target

    def bundle(self, change: Change) -> Program:
        return self.sources.program(BUNDLE, change.name, change.tree, self.target.base_image, change.files)

    def base(self, commit: str, name: str = BUNDLE) -> Program:
        title = f"{commit[:7]}'s {name}"
        return self.sources.program(name, title, self.sources.base(commit).tree, self.target.base_image)

    def compile(self, change: Change) -> Build:
        program = self.bundle(change)
        cached = bool(self.images.known_binary(program))
        binary = self.images.binary(program)
        if change.patch and binary == self._base_binary(change.commit):
            self.images.discard(program)
            raise Untestable(f"It leaves the {BUNDLE} binary unchanged, so there is nothing new to test.")
        return Build(change, program, binary, cached)

    def publish(self, build: Build) -> Artifacts:
        change = build.change
        labels = self.sources.labels(change.commit, change.patch)
        try:
            known = self.images.known_image(build.program, labels)
            return Artifacts(known or self.images.image(build.program, labels), cached=bool(known))
        except BuildFailed as error:
            if change.patch and f"cmd/{BUNDLE}/Dockerfile" in change.files:
                raise Untestable(str(error), error.detail) from error
            raise
        finally:
            self.images.discard(build.program)

    def _base_binary(self, commit: str) -> str | None:
        try:
            return self.images.binary(self.base(commit))
        except Untestable:
            # A candidate that makes it compile has certainly changed something.
            return None


@contextlib.contextmanager
def ahead(
    prepare: Callable[[Subject], Prepared], subjects: Sequence[Subject]
) -> Iterator[Iterator[Prepared]]:
    """Prepares the subjects in the background, and hands them over in order."""
    # Its threads are daemons, unlike those of concurrent.futures: Ctrl-C must not wait for a push.
    with ThreadPool(_WORKERS) as pool:
        yield pool.imap(prepare, subjects)
