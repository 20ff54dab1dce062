"""The build and image stages."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from pipeline.errors import PipelineError, Untestable
from pipeline.image import cache
from pipeline.image.builder import ImageBuilder, Program
from pipeline.image.gobuild import CompiledSource, blame
from pipeline.image.recipe import BuildFailed, dockerfile_paths
from pipeline.patch.patches import Patch
from pipeline.settings.target import Target
from pipeline.source.components import BUILDER, BUNDLE, CHART, CLI, CRDS, FETCHER, Layout, title
from pipeline.source.lines import Edits, edits_between
from pipeline.trial.outlook import with_outlook
from pipeline.trial.rendering import Renderer
from pipeline.trial.sources import Sources
from pipeline.trial.values import Artifacts, Build, Change, Scope, Subject


class NothingNew(Untestable):
    """Nothing that this run would deploy differs from the control."""

    def __init__(self, message: str, unbuilt: tuple[str, ...]) -> None:
        """`unbuilt` are the changed files that went into none of the programs that were compared."""
        super().__init__(message)
        self.unbuilt = unbuilt


@dataclass(frozen=True)
class TrialBuilder:
    sources: Sources
    images: ImageBuilder
    target: Target
    scope: Scope = field(default_factory=Scope)
    always: tuple[str, ...] = ()
    """Programs to deploy even where they are not changed."""

    def apply(self, subject: Subject) -> Change:
        return self.with_outlook(self.sources.apply(subject))

    def with_outlook(self, change: Change) -> Change:
        return with_outlook(change, self.sources.base(change.commit).tree, self.renderer, self.scope)

    @property
    def renderer(self) -> Renderer:
        return self.sources.renderer(self.target)

    def program(self, change: Change, name: str = BUNDLE) -> Program:
        title = change.name if name == BUNDLE else f"{change.name}'s {name}"
        program = self.sources.program(name, title, change.tree, self.target.base_image, change.files)
        return replace(program, touched=change.files) if change.patch else program

    def base(self, commit: str, name: str = BUNDLE) -> Program:
        title = f"{commit[:7]}'s {name}"
        return self.sources.program(name, title, self.sources.base(commit).tree, self.target.base_image)

    def base_image(self, commit: str, name: str = BUNDLE) -> str:
        return self._image(self.base(commit, name), commit, None)[0]

    def image_of(self, build: Build, name: str) -> str:
        change = build.change
        if name in build.changed:
            return self._image(build.programs[name], change.commit, change.patch)[0]
        return self.base_image(change.commit, name)

    def compile(self, change: Change) -> Build:
        """Only what the change reaches is compiled. The rest is the control's."""
        names = [BUNDLE, FETCHER, *self.always] if self.scope.fetcher else [BUNDLE, *self.always]
        compiles = self.images.compiles()
        if not change.footprint:
            programs, changed, edits = {name: self.program(change, name) for name in names}, {}, None
        else:
            edits = self._edits(change)
            changed = self._changed(change, edits)
            programs = {
                name: replace(self.base(change.commit, name), touched=change.files) for name in names
            } | changed
        try:
            binaries = {name: self.images.binary(program) for name, program in programs.items()}
            compiled = [self.images.compiled_source(self.program(change, n)) for n in self._reached(change)]
            not_compiled = self._not_compiled(change, compiled)
            if change.footprint and self.scope.demands.gate:
                self.require_every_program_compiles(change)
            self._require_something_new(change, changed, not_compiled)
        except PipelineError:
            self._discard(programs)
            raise
        return Build(
            change,
            programs,
            frozenset(changed),
            edits.all if edits else None,
            binaries[BUNDLE],
            cached=self.images.compiles() == compiles,
            not_compiled=not_compiled,
            nested_packages={name: home for one in compiled for name, home in one.nested_packages.items()},
        )

    def publish(self, build: Build) -> Artifacts:
        change, made = build.change, {}
        try:
            for name, program in build.programs.items():
                made[name] = self._image(
                    program, change.commit, change.patch if name in build.changed else None
                )
        except BuildFailed as error:
            if change.patch and set(dockerfile_paths(name)) & set(change.files):
                raise Untestable(str(error), error.detail) from error
            raise
        finally:
            self._discard(build.programs)
        return Artifacts(
            {name: image for name, (image, _) in made.items()}, all(known for _, known in made.values())
        )

    def require_new_code(self, build: Build) -> None:
        """Raises NothingNew if the plain binaries equal the control's. Instrumented ones always differ."""
        plain = {name: self.program(build.change, name) for name in build.changed}
        try:
            changed = {name: one for name, one in plain.items() if self._differs(build.change, one)}
            self._require_something_new(build.change, changed, build.not_compiled)
        finally:
            self._discard(plain)

    def is_tried_elsewhere(self, change: Change, changed: Collection[str]) -> bool:
        """Whether there is something to try though no workload gets the change."""
        footprint = change.footprint
        return not footprint or bool(
            self.scope.tests(footprint)
            or footprint.optional
            or change.outlook.chart.rendered
            or CLI in changed
        )

    def require_every_program_compiles(self, change: Change) -> None:
        """Also those that no trial runs, unless the control's do not compile either."""
        assert change.footprint
        if all(
            path.startswith(("charts/", "crds/")) or "Dockerfile" in path for path in change.footprint.owners
        ):
            return
        program = self.program(change)

        def problem(tree: str) -> PipelineError | None:
            with self.sources.checkout.worktree(tree) as folder:
                done = self.images.compiler(program).run(
                    folder, "list", "-export", "-trimpath", "./cmd/...", env={}
                )
            return blame(replace(done, stdout=""), own_modules=program.own_modules) if done.code else None

        if (error := problem(change.tree)) and not isinstance(
            problem(self.sources.base(change.commit).tree), Untestable
        ):
            raise error

    def _edits(self, change: Change) -> Edits | None:
        base = self.sources.base(change.commit).tree
        return edits_between(self.sources.checkout, base, change.tree) if self.scope.lines else None

    def _reached(self, change: Change) -> list[str]:
        """The programs that this run may deploy and that a candidate reaches."""
        if not (footprint := change.footprint):
            return []
        scope = self.scope
        deployable = {
            BUNDLE: True,
            FETCHER: scope.fetcher,
            BUILDER: scope.install,
            CLI: scope.runs_cli(footprint),
        }
        return [name for name in deployable if deployable[name] and footprint.reaches(name)]

    def _not_compiled(self, change: Change, compiled: Iterable[CompiledSource]) -> tuple[str, ...]:
        if not change.footprint:
            return ()
        changed = {path for path in change.footprint.owners if path.endswith(".go")}
        left_out = changed.difference(*(one.files for one in compiled))
        return tuple(sorted(left_out & self.sources.checkout.store.entries(change.tree).keys()))

    def _changed(self, change: Change, edits: Edits | None) -> dict[str, Program]:
        edited = sorted({edit.line.path for edit in edits.all}) if edits else []
        changed = {}
        for name in self._reached(change):
            program = self.program(change, name)
            cover = tuple(path for path in edited if change.layout.holds(name, path))
            # When lines are counted, compile the plain binary only if it may equal the control's.
            if (cover and edits and not edits.same_shape) or self._differs(change, program):
                changed[name] = replace(program, cover=cover)
            if cover or name not in changed:
                self.images.discard(program)
        return changed

    def _differs(self, change: Change, program: Program) -> bool:
        binary = self.images.binary(program)
        try:
            base = self.base(change.commit, program.name)
            return binary != self.images.binary(base) or program.dockerfile != base.dockerfile
        except Untestable:
            # The control does not compile and the candidate does, so they differ.
            return True

    def _require_something_new(
        self, change: Change, changed: Mapping[str, Program], not_compiled: Iterable[str]
    ) -> None:
        if not change.footprint:
            return
        parts, installs = change.footprint.parts, self.scope.install
        if changed or self.is_tried_elsewhere(change, changed) or (installs and parts & {CHART, CRDS}):
            return
        compared = {*self._reached(change), *change.layout.bundle_parts}
        beyond = parts & ({CHART, CRDS, BUILDER} if self.scope.fetcher else {CHART, CRDS, BUILDER, FETCHER})
        why = "" if self.scope.install or not beyond else f" {not_deployed_here(beyond)}"
        raise NothingNew(
            f"It leaves the {BUNDLE} binary unchanged, so there is nothing new to test.{why}",
            (*change.footprint.outside(compared), *not_compiled),
        )

    def _image(self, program: Program, commit: str, patch: Patch | None) -> tuple[str, bool]:
        """Returns the image, and whether the registry had it already."""
        # An unchanged fetcher gets no labels, so that it keeps its image from one commit to the next.
        labels = self.sources.labels(commit, patch) if program.name == BUNDLE or patch else {}
        known = self.images.known_image(program, labels)
        image = known or self.images.image(program, labels)
        if program.name == BUNDLE and not patch:
            cache.remember(
                cache.key_of("parts", image), json.dumps(dict(self.sources.layout(program.source).digests))
            )
        return image, bool(known)

    def _discard(self, programs: Mapping[str, Program]) -> None:
        for program in programs.values():
            self.images.discard(program)


def same_code(image: str, layout: Layout, parts: Iterable[str]) -> bool:
    """Whether we built `image` from an unpatched commit that has the same code as `layout` in these parts."""
    try:
        digests = json.loads(cache.recall(cache.key_of("parts", image)) or "{}")
    except ValueError:
        return False
    return all(digests.get(part) == layout.digests[part] for part in parts)


def not_deployed_here(parts: Collection[str]) -> str:
    names = ", ".join(sorted(map(title, parts)))
    only_installed = set(parts) & {CHART, CRDS, BUILDER}
    remedy = (
        "A disposable target, such as the lab, deploys all of it"
        if only_installed
        else "--roll all deploys that"
    )
    return f"Not deployed here, so not tested: its change to {names}. {remedy}."
