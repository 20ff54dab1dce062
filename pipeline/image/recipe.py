"""The checkout's own Dockerfile, and the small context that it needs."""

import io
import json
import re
import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template

from pipeline.errors import RigError

_FROM = re.compile(r"(?im)^([ \t]*FROM[ \t]+(?:--\S+[ \t]+)*)(\S+)")
_ARG = re.compile(r"(?im)^[ \t]*ARG[ \t]+(\w+)=(\S+)")


class BuildFailed(RigError):
    """The engine ran the Dockerfile, and a step of it failed."""


@dataclass(frozen=True)
class Recipe:
    dockerfile: str
    binary_at: str
    platform: str

    @property
    def bases(self) -> list[str]:
        """The images that the engine may have to pull."""
        defaults = {name: value.strip("\"'") for name, value in _ARG.findall(self.dockerfile)}
        stages = {"scratch", *re.findall(r"(?im)^[ \t]*FROM[ \t].*[ \t]AS[ \t]+(\S+)", self.dockerfile)}
        named = (Template(image).safe_substitute(defaults) for _, image in _FROM.findall(self.dockerfile))
        return [image for image in named if image not in stages]

    @property
    def shell_step(self) -> str | None:
        """The last stage's first RUN that needs the base image to have a shell."""
        last = self.dockerfile[list(_FROM.finditer(self.dockerfile))[-1].end() :]
        step = re.search(r"(?im)^[ \t]*RUN[ \t]+[^\s\[].*", last)
        return step[0].strip() if step and not re.search(r"(?im)^[ \t]*SHELL[ \t]", last) else None


def dockerfile_paths(program: str) -> tuple[str, str]:
    """Today's name, and the one that older releases such as v1.17.0 use."""
    usual = f"cmd/{program}/Dockerfile"
    return usual, f"{usual}.fission-{program.removeprefix('fission-')}"


def with_base(dockerfile: str, image: str) -> str:
    """With `image` under its last stage."""
    for last in list(_FROM.finditer(dockerfile))[-1:]:
        return dockerfile[: last.start(2)] + image + dockerfile[last.end(2) :]
    return dockerfile


def recipe_for(
    dockerfile: str, program: str, arch: str, base_image: str | None, labels: Mapping[str, str]
) -> Recipe:
    copies = re.findall(
        rf"(?im)^\s*(?:COPY|ADD)\s+(?:--(?!from)\S+\s+)*(\S*{re.escape(program)})\s", dockerfile
    )
    stages = list(_FROM.finditer(dockerfile))
    # An image that gets its binary elsewhere would not contain the patch.
    if not copies or not stages:
        raise RigError(
            f"The Dockerfile in cmd/{program} does not copy a prebuilt {program}, so it cannot be used."
        )
    if base_image:
        dockerfile = with_base(dockerfile, base_image)
    if labels:
        # One instruction: the classic builder makes a container for each.
        dockerfile += (
            "\nLABEL " + " ".join(f"{key}={json.dumps(value)}" for key, value in labels.items()) + "\n"
        )
    platform = f"linux/{arch}"
    binary_at = re.sub(r"\$\{?TARGETPLATFORM\}?", platform, copies[-1]).removeprefix("./").lstrip("/")
    return Recipe(dockerfile, binary_at, platform)


def context(recipe: Recipe, binary: Path) -> Iterator[bytes]:
    """A tar stream with fixed times and owners, so that one binary always gives one layer."""
    text = recipe.dockerfile.encode()
    for name, mode, size, file in (
        ("Dockerfile", 0o644, len(text), io.BytesIO(text)),
        (recipe.binary_at, 0o755, binary.stat().st_size, binary.open("rb")),
    ):
        entry = tarfile.TarInfo(name)
        entry.mode, entry.size = mode, size
        with file:
            yield entry.tobuf()
            while chunk := file.read(1 << 20):
                yield chunk
        if padding := -size % tarfile.BLOCKSIZE:
            yield bytes(padding)
    yield bytes(2 * tarfile.BLOCKSIZE)
