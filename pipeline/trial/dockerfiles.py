"""What the target's base image hides of a side's Dockerfiles."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pipeline.errors import RigError
from pipeline.image.recipe import Recipe, base_image_for, dockerfile_paths, left_out_note, recipe_for
from pipeline.settings.target import Target
from pipeline.source.checkout import Checkout
from pipeline.source.components import BUILDER, BUNDLE, FETCHER


@dataclass(frozen=True)
class DockerfileChange:
    notes: tuple[str, ...] = ()
    """On the steps that are left out."""
    hidden: tuple[str, ...] = ()
    """The Dockerfiles in which something changes that is replaced or left out."""
    alike: tuple[str, ...] = ()
    """Those of them in which nothing else does."""


def dockerfile_change(checkout: Checkout, old: str, new: str, target: Target) -> DockerfileChange:
    before = {program: recipe for _, program, recipe in _recipes(checkout, old, target)}
    notes, hidden, alike = [], [], []
    for path, program, recipe in _recipes(checkout, new, target):
        was = before.get(program)
        # Few runs build the builder, unless it has changed.
        if recipe.left_out and (program != BUILDER or was != recipe):
            notes.append(left_out_note(recipe, program))
        if was and was.hidden != recipe.hidden:
            hidden.append(path)
            if replace(was, hidden=recipe.hidden, left_out=recipe.left_out) == recipe:
                alike.append(path)
    return DockerfileChange(tuple(notes), tuple(hidden), tuple(alike))


def _recipes(checkout: Checkout, tree: str, target: Target) -> Iterator[tuple[str, str, Recipe]]:
    if not (base_image := base_image_for(target)):
        return
    for program in (BUNDLE, FETCHER, BUILDER):
        for path in dockerfile_paths(program):
            if (data := checkout.read(tree, path)) is not None:
                # The build will say what is wrong with it.
                with contextlib.suppress(RigError):
                    yield (
                        path,
                        program,
                        recipe_for(data.decode(errors="replace"), program, "amd64", base_image, {}),
                    )
                break
