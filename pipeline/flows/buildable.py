"""What a build would refuse before it compiles anything, for `--dry` and `doctor` to refuse too."""

import contextlib
from collections.abc import Iterator

from pipeline.errors import PipelineError, RigError, Untestable
from pipeline.image.recipe import recipe_for
from pipeline.lab.tools.go import require_go
from pipeline.progress import Progress
from pipeline.settings.target import Target
from pipeline.source.components import BUNDLE, FETCHER
from pipeline.trial.sources import Sources, Submission


def require_dockerfiles(sources: Sources, tree: str, target: Target, *, fetcher: bool) -> None:
    """Raises unless the bundle's Dockerfile can be built, and with `fetcher` the fetcher's too."""
    names = [BUNDLE]
    if fetcher and sources.checkout.entry(tree, f"cmd/{FETCHER}"):
        names.append(FETCHER)
    for name in names:
        # Whether it can be used does not depend on the architecture.
        recipe = recipe_for(sources.program(name, name, tree, None).dockerfile, name, "amd64", None, {})
        if target.lab and not target.base_image and recipe.shell_step:
            raise RigError(
                f"The Dockerfile in cmd/{name} has `{recipe.shell_step[:100]}`, but the lab's base image has no "
                "shell and the lab has no network. Take that step out with a --base-patch."
            )


def require_buildable(work: Submission, target: Target, progress: Progress, *, fetcher: bool) -> None:
    """Passes if the commit or any one candidate can be built: a patch may bring what its commit lacks."""
    sources, problems = work.sources, []
    for tree in _trees(work):
        try:
            require_dockerfiles(sources, tree, target, fetcher=fetcher)
            require_go(sources.program(BUNDLE, BUNDLE, tree, None).go_mod, progress)
            return
        except PipelineError as error:
            problems.append(error)
    if problems:
        raise RigError(f"{work.commit[:9]} cannot be built. {problems[0]}", problems[0].detail)


def _trees(work: Submission) -> Iterator[str]:
    """A patch that does not apply is left out, as that is its trial's verdict."""
    with contextlib.suppress(Untestable):
        base = work.sources.base(work.commit).tree
        yield base
        for patch in work.candidates:
            if b"Dockerfile" in patch.text or b"go.mod" in patch.text:
                with contextlib.suppress(Untestable):
                    yield work.sources.checkout.apply(base, patch).tree
