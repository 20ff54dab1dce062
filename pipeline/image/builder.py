"""Compiles a Go program and puts its image in the registry. Both steps are cached."""

import contextlib
import json
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from pipeline.errors import PipelineError, RigError
from pipeline.image import cache
from pipeline.image.engine import Engine
from pipeline.image.gobuild import CompiledSource, Compiler, instrumentation
from pipeline.image.recipe import Recipe, recipe_for
from pipeline.lab.claims import claims_for
from pipeline.lab.shelf import shelf_for
from pipeline.lab.tools.go import Go, go_for
from pipeline.paths import cache_dir, resource
from pipeline.progress import Progress
from pipeline.settings.target import Target
from pipeline.waiting import TimedOut

# How an image gets into the lab's registry. Any other registry always gets a push.
#   push: Docker pushes it.
#   shelve: Docker saves it, and we write it into the registry's storage.
#   replace: we copy an earlier image there with a new binary, and Docker builds nothing. An image that counts
#     lines is always made so, where there is one to copy.
Way = Literal["push", "shelve", "replace"]


@dataclass(frozen=True)
class Program:
    """A Go program to build. `source` is a hash of all that is in `folder`."""

    name: str
    title: str
    package: str
    source: str
    folder: Callable[[], AbstractContextManager[Path]]
    go_mod: str
    dockerfile: str
    base_image: str | None = None
    own_modules: bool = False
    cover: tuple[str, ...] = ()
    """The Go files whose lines are counted."""
    touched: tuple[str, ...] = ()
    """The files that the candidate changes. Empty for the control."""
    test_tags: str = ""
    """With these, the program is the tests of its package."""


def smoke_program(name: str, base: str | None = None, at: str = "/") -> Program:
    """One of our own, from its folder in manifests/. With a `base`, it is added to that image `at` this path."""
    folder = resource(f"manifests/{name}")
    files = {file.name: file.read_text(encoding="utf-8") for file in folder.iterdir()}
    return Program(
        f"smoke-{name}",
        f"the smoke's {name}",
        ".",
        cache.key_of(files),
        lambda: contextlib.nullcontext(folder),
        files["go.mod"],
        f"FROM {base}\nCOPY smoke-{name} {at}\n" if base else files["Dockerfile"],
    )


@contextlib.contextmanager
def open_image_builder(
    target: Target, arch: Callable[[], str], progress: Progress, way: Way = "push"
) -> Iterator["ImageBuilder"]:
    with tempfile.TemporaryDirectory(dir=cache_dir("binaries"), ignore_cleanup_errors=True) as scratch:
        builder = ImageBuilder(target, arch, Path(scratch), progress, way)
        try:
            yield builder
        finally:
            builder.stop()
    cache.prune()


class ImageBuilder:
    """Any thread may call it. One compile and one image build can run at the same time."""

    def __init__(
        self, target: Target, arch: Callable[[], str], scratch: Path, progress: Progress, way: Way
    ) -> None:
        self._shelf, self._replaces = None if way == "push" else shelf_for(target), way == "replace"
        self.claims = claims_for(target)
        self._like: dict[tuple[str, str, str | None], tuple[str, str]] = {}
        """The digest and the binary of an image that Docker has built, by program, Dockerfile and base."""
        self._target, self._arch, self._scratch, self._progress = target, arch, scratch, progress
        self._compiling, self._imaging, self._connecting = (threading.Lock() for _ in range(3))
        self._cancel = threading.Event()
        self._thread = threading.local()
        self._gos: dict[str, Go] = {}
        self._engine: Engine | None = None
        self._tidying: threading.Thread | None = None
        self.versions: dict[str, str] = {}

    @property
    def engine(self) -> Engine:
        if self._cancel.is_set():
            raise RigError("The run ended before this image was made.")
        with self._connecting:
            if not self._engine:
                self._engine = Engine(self._target.docker_host, self._target.timeouts.push)
                self.versions["docker"] = self._engine.version
            return self._engine

    def stop(self) -> None:
        self._cancel.set()
        # The compile under way ends within moments, and must not outlive its folder.
        if self._compiling.acquire(timeout=5):
            self._compiling.release()
        if self._tidying:
            self._tidying.join(2)
        if self._engine:
            self._engine.close()
        self.claims.close()

    def compiler(self, program: Program) -> Compiler:
        if program.go_mod not in self._gos:
            self._gos[program.go_mod] = go_for(program.go_mod, self._progress)
        go = self._gos[program.go_mod]
        self.versions.setdefault("go", go.version)
        return Compiler(go, self._arch(), self._target.timeouts.build, self._cancel)

    def known_binary(self, program: Program) -> str | None:
        return cache.recall(self._binary_key(program))

    def binary(self, program: Program) -> str:
        """Returns the binary's SHA-256, and compiles it unless that is cached."""
        return self.known_binary(program) or self._compile(program, need_file=False)

    def compiled_source(self, program: Program) -> CompiledSource:
        """Call it only for a program that compiles."""
        compiler = self.compiler(program)
        key = cache.key_of("compiled source", program.source, program.package, compiler.identity)
        if known := cache.recall(key):
            return CompiledSource(**json.loads(known))
        with program.folder() as folder:
            compiled = compiler.compiled_source(folder, program.package)
        cache.remember(key, json.dumps(asdict(compiled)))
        return compiled

    def known_image(self, program: Program, labels: Mapping[str, str]) -> str | None:
        """The name that nodes pull, if the image was built before and the registry still has it."""
        binary = self.known_binary(program)
        if not binary or not (digest := cache.recall(self._image_key(self._recipe(program, labels), binary))):
            return None
        # If the registry cannot be asked, the push will say why.
        with contextlib.suppress(RigError), self.claims.storing():
            if self.engine.digest_of(f"{self.repository}@{digest}"):
                self.claims.claim(digest)
                self._like.setdefault(_shape(program), (digest, binary))
                return self.pulled_as(digest)
        return None

    def image(self, program: Program, labels: Mapping[str, str]) -> str:
        if known := self.known_image(program, labels):
            return known
        recipe, engine = self._recipe(program, labels), self.engine
        binary = self._compile(program, need_file=True)
        key = self._image_key(recipe, binary)
        tag = f"{program.name}-{key[:16]}"
        with self.claims.storing():
            if replaced := self._replaced(program, labels, f"{tag}-copy"):
                self.claims.claim(replaced)
                # No later run may take it for one that Docker built, unless it counts lines and so is never kept.
                if program.cover:
                    cache.remember(key, replaced)
                return self.pulled_as(replaced)
        doing = "Building" if self._shelf else "Building and pushing"
        with self._turn(self._imaging), self._progress.step(f"{doing} the image of {program.title}"):
            # A second candidate with the same source may have had its turn first.
            if known := self.known_image(program, labels):
                return known
            try:
                with self.claims.storing():
                    engine.build(recipe, self._file(program), f"{self.repository}:{tag}")
                    self.claims.claim(digest := self._store(engine, tag))
            finally:
                self._tidying = threading.Thread(target=self._forget, args=(engine, tag), daemon=True)
                self._tidying.start()
            cache.remember(key, digest)
            self._like.setdefault(_shape(program), (digest, binary))
        return self.pulled_as(digest)

    def discard(self, program: Program) -> None:
        """Deletes the binary. Each takes 80 MB, and a run can have 500 candidates."""
        self._file(program).unlink(missing_ok=True)

    @property
    def repository(self) -> str:
        assert self._target.repository, "The Driver refuses a target without one."
        return self._target.repository

    def pulled_as(self, digest: str) -> str:
        return f"{self._target.pull_repository or self.repository}@{digest}"

    def waited(self) -> float:
        """The seconds that this thread has spent waiting for others' compiles and images."""
        return float(getattr(self._thread, "seconds", 0))

    def compiles(self) -> int:
        """The number of compiles that this thread has run."""
        return int(getattr(self._thread, "compiles", 0))

    @contextlib.contextmanager
    def _turn(self, lock: AbstractContextManager[object]) -> Iterator[None]:
        asked = time.monotonic()
        with lock:
            self._thread.seconds = self.waited() + time.monotonic() - asked
            yield

    def _replaced(self, program: Program, labels: Mapping[str, str], tag: str) -> str | None:
        like = self._like.get(_shape(program))
        # A RUN step may depend on the binary, so such a Dockerfile needs a real build.
        if (
            not ((self._replaces or program.cover) and self._shelf and like)
            or self._recipe(program, labels).runs
        ):
            return None
        return self._shelf.put_replaced(*like, self._file(program), labels, tag)

    def _store(self, engine: Engine, tag: str) -> str:
        if not self._shelf:
            return engine.push(self.repository, tag)
        with tempfile.TemporaryFile(dir=self._scratch) as saved:
            engine.save(f"{self.repository}:{tag}", saved)
            return self._shelf.put(saved, tag)

    def _forget(self, engine: Engine, tag: str) -> None:
        # Wait for any image build, which may be using this image's layers.
        with self._imaging:
            engine.forget(f"{self.repository}:{tag}")

    def _compile(self, program: Program, *, need_file: bool) -> str:
        try:
            return self._compile_once(program, need_file=need_file)
        except PipelineError as error:
            if not program.cover or isinstance(error, TimedOut):
                raise
            # Go's cover tool words its errors in its own way, so the plain build decides whose fault it is.
            plain = replace(program, cover=())
            self.binary(plain)
            self.discard(plain)
            raise RigError(
                f"{program.title} compiles, but not with its lines counted. {error}", error.detail
            ) from error

    def _compile_once(self, program: Program, *, need_file: bool) -> str:
        def done() -> str | None:
            return self.known_binary(program) if not need_file or self._file(program).exists() else None

        if binary := done():
            return binary
        compiler = self.compiler(program)
        with self._turn(self._compiling):
            if binary := done():
                return binary
            with self._progress.step(f"Compiling {program.title}"), program.folder() as folder:
                draft = self._scratch / "draft"
                draft.unlink(missing_ok=True)
                binary = compiler.build(
                    folder,
                    program.package,
                    draft,
                    own_modules=program.own_modules,
                    cover=program.cover,
                    touched=program.touched,
                    test_tags=program.test_tags,
                    tell=lambda done, total: self._progress.note(
                        f"Compiling {program.title}: package {done:,} of {total:,}."
                    ),
                )
            self._thread.compiles = self.compiles() + 1
            draft.replace(self._file(program))
            cache.remember(self._binary_key(program), binary)
        return binary

    def _file(self, program: Program) -> Path:
        return self._scratch / cache.key_of(program.title, self._binary_key(program))

    def _recipe(self, program: Program, labels: Mapping[str, str]) -> Recipe:
        return recipe_for(program.dockerfile, program.name, self._arch(), program.base_image, labels)

    def _binary_key(self, program: Program) -> str:
        cover = [*program.cover, *instrumentation(program.package)] if program.cover else []
        return cache.key_of(
            "binary", program.source, program.package, self.compiler(program).identity, *cover
        )

    def _image_key(self, recipe: Recipe, binary: str) -> str:
        return cache.key_of(
            "image", binary, recipe.dockerfile, recipe.binary_mode, recipe.platform, self.repository
        )


def _shape(program: Program) -> tuple[str, str, str | None]:
    return program.name, program.dockerfile, program.base_image
