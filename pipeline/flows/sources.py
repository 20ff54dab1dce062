"""The trees of a run: each commit with the base patches, and each candidate on top."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pipeline.errors import Untestable
from pipeline.flows.draft import Draft
from pipeline.image.maker import Program
from pipeline.source.checkout import AlreadyApplied, Checkout
from pipeline.source.patches import Patch

BUNDLE = "fission-bundle"

_NOT_ROLLED = {
    "the chart or the CRDs": r"(charts|crds)/",
    "the fetcher": r"cmd/fetcher/|pkg/fetcher/[^/]+$",
    "a component other than router and executor": (
        r"pkg/(builder|buildermgr|canaryconfigmgr|kubewatcher|mqtrigger|storagesvc|timer|webhook)/(?!client/)"
    ),
}


@dataclass(frozen=True)
class Base:
    tree: str
    files: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass
class Sources:
    checkout: Checkout
    base_patches: Sequence[Patch]
    _bases: dict[str, Base] = field(default_factory=dict)

    def base(self, commit: str) -> Base:
        if commit not in self._bases:
            tree, files, notes = self.checkout.tree(commit), list[str](), list[str]()
            for patch in self.base_patches:
                try:
                    applied = self.checkout.apply(tree, patch)
                except AlreadyApplied:
                    notes.append(f"The base patch {patch.name} is in {commit[:7]} already.")
                    continue
                except Untestable as error:
                    raise Untestable(f"Base patch: {error}", error.detail) from error
                tree = applied.tree
                files += applied.files
                notes += applied.notes
            self._bases[commit] = Base(tree, tuple(files), tuple(notes))
        return self._bases[commit]

    def apply(self, draft: Draft) -> None:
        subject = draft.subject
        assert subject.commit
        base = self.base(subject.commit)
        if not subject.patch:
            draft.tree, draft.files = base.tree, base.files
            draft.warnings += base.notes
            return
        applied = self.checkout.apply(base.tree, subject.patch)
        draft.tree, draft.files = applied.tree, applied.files
        draft.warnings += applied.notes
        for what, pattern in _NOT_ROLLED.items():
            if touched := [f for f in applied.files if re.match(pattern, f) and not f.endswith("_test.go")]:
                draft.warnings.append(
                    f"It changes {what} ({touched[0]}), which is not rolled, so not tested."
                )

    def program(
        self, name: str, title: str, tree: str, base_image: str | None, changed: Sequence[str] = ()
    ) -> Program:
        def text(path: str) -> str:
            if (data := self.checkout.read(tree, path)) is None:
                raise Untestable(f"The tree has no {path}.")
            return data.decode("utf-8-sig", errors="replace")

        return Program(
            name,
            title,
            f"./cmd/{name}",
            tree,
            lambda: self.checkout.worktree(tree),
            text("go.mod"),
            text(f"cmd/{name}/Dockerfile"),
            base_image,
            own_modules=bool({"go.mod", "go.sum"} & set(changed)),
        )

    def labels(self, commit: str, patch: Patch | None) -> dict[str, str]:
        patches = [*self.base_patches, *([patch] if patch else [])]
        return {
            "org.opencontainers.image.revision": commit,
            "fission-pipeline.patches": ",".join(one.sha256 for one in patches),
        }
