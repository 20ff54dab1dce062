"""Rendering the chart of any tree with a target's values, and with more on top."""

import contextlib
import json
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.cluster.helm import NO_ANALYTICS, ChartInput, Helm, HelmRefused, Manifests, namespaces_to_make
from pipeline.errors import UsageError
from pipeline.evidence import Json
from pipeline.fission.environment import merged
from pipeline.image.cache import key_of
from pipeline.lab.state import REGISTRY
from pipeline.lab.tools.conda import conda_tool
from pipeline.paths import resource
from pipeline.progress import Progress
from pipeline.settings.chart_values import require_heeded
from pipeline.settings.target import Target
from pipeline.source.checkout import Checkout
from pipeline.source.components import BUNDLE, CHART_FOLDER, FETCHER
from pipeline.source.templates import MADE_UP, Assignments, Templates, is_random, nested, steadied

VALUES_FILE = f"{CHART_FOLDER}/values.yaml"
# They stand in for images that may not be built yet.
ANY_BUNDLE, ANY_FETCHER = (f"{REGISTRY}/{name}:unbuilt" for name in (BUNDLE, FETCHER))


def values_files(target: Target, *, debug: bool) -> tuple[Path, ...]:
    files = (resource("manifests/values.yaml"), *target.values)
    return (*files, resource("manifests/debug.yaml")) if debug else files


@dataclass(frozen=True)
class Renderer:
    checkout: Checkout
    target: Target
    progress: Progress
    _known: dict[str, Manifests | HelmRefused] = field(default_factory=dict)
    _templates: dict[str, Templates] = field(default_factory=dict)
    _values: dict[tuple[bytes, ...], Json] = field(default_factory=dict)

    @property
    def _helm(self) -> Helm:
        return Helm(
            conda_tool("helm", self.progress), self.target.fission_namespace, self.target.timeouts.roll
        )

    @property
    def files(self) -> tuple[Path, ...]:
        return values_files(self.target, debug=self.target.debug)

    def render(
        self,
        tree: str,
        more: Assignments | None = None,
        *,
        files: tuple[Path, ...] | None = None,
        edits: Mapping[str, str] | None = None,
    ) -> Manifests:
        """Raises HelmRefused. `files` replace the target's values, and `edits` some files of the tree."""
        files = self.files if files is None else files
        key = key_of(self.checkout.entry(tree, CHART_FOLDER), more or {}, [*map(str, files)], edits)
        if key not in self._known:
            try:
                self._known[key] = self._rendered(tree, more or {}, files, edits or {})
            except HelmRefused as error:
                self._known[key] = error
        if isinstance(found := self._known[key], HelmRefused):
            raise found
        return found

    def comparable(
        self,
        tree: str,
        more: Assignments | None = None,
        *,
        files: tuple[Path, ...] | None = None,
        edits: Mapping[str, str] | None = None,
    ) -> Manifests | None:
        """With constants for keys and passwords, so that two can be compared. None if Helm refuses."""
        texts = {path: text for path, text in self.templates(tree).texts.items() if is_random(text)}
        steady = {path: steadied(text) for path, text in {**texts, **(edits or {})}.items()}
        with contextlib.suppress(HelmRefused):
            return self.render(tree, more, files=files, edits=steady)
        return None

    def templates(self, tree: str) -> Templates:
        if tree not in self._templates:
            with self.checkout.worktree(tree) as folder:
                texts = {
                    str(file.relative_to(folder)): file.read_text(encoding="utf-8", errors="replace")
                    for file in sorted((folder / CHART_FOLDER).glob("**/templates/**/*"))
                    if file.is_file()
                }
            self._templates[tree] = Templates(
                texts, merged(self.defaults(tree), self.overrides()) | NO_ANALYTICS
            )
        return self._templates[tree]

    def defaults(self, tree: str) -> Json:
        """Empty for what Helm will refuse when it renders."""
        with tempfile.NamedTemporaryFile() as file, contextlib.suppress(HelmRefused):
            Path(file.name).write_bytes(self.checkout.read(tree, VALUES_FILE) or b"")
            return self._read(Path(file.name))
        return {}

    def overrides(self) -> Json:
        return self._read(*self.files)

    def require_sound_values(self, tree: str) -> list[str]:
        """Raises UsageError if Helm would refuse or ignore the user's values. Returns warnings."""
        if not self.target.values:
            return []
        defaults = self.defaults(tree)

        def chart_reads(key: str) -> bool:
            # A checkout with no chart gives nothing to judge by.
            return not defaults or key in defaults or bool(self.templates(tree).using(key))

        try:
            read = {file: self._read(file) for file in self.target.values}
        except HelmRefused as error:
            raise UsageError(f"Helm cannot read the values: {error}") from error
        warnings = [one for file in read for one in require_heeded(file, read[file], chart_reads)]
        try:
            self.render(tree)
        except HelmRefused as error:
            if self.comparable(tree, files=self.files[:1]) is not None:
                names = ", ".join(map(str, self.target.values))
                raise UsageError(f"The chart does not render with {names}: {error}") from error
        return warnings

    def namespaces(self, tree: str) -> list[str]:
        """Those that an install makes for the user's values."""
        return namespaces_to_make(self.comparable(tree) or {}, self.overrides())

    def _read(self, *files: Path) -> Json:
        if (key := tuple(file.read_bytes() for file in files)) not in self._values:
            self._values[key] = self._helm.values(files)
        return self._values[key]

    def _rendered(
        self, tree: str, more: Assignments, files: tuple[Path, ...], edits: Mapping[str, str]
    ) -> Manifests:
        with (
            self.checkout.worktree(tree) as folder,
            tempfile.NamedTemporaryFile("w", suffix=".json") as extra,
        ):
            # As in an install, unless this is a look at those very templates, which sends nothing.
            json.dump(nested({**(NO_ANALYTICS if files else {}), **more}), extra)
            extra.flush()
            if MADE_UP in more.values() and not os.path.lexists(file := folder / CHART_FOLDER / MADE_UP):
                file.write_text(MADE_UP, encoding="utf-8")
            for path, content in edits.items():
                (folder / path).unlink()
                (folder / path).write_text(content, encoding="utf-8")
            return self._helm.render(ChartInput(folder, (*files, Path(extra.name)), ANY_BUNDLE, ANY_FETCHER))
