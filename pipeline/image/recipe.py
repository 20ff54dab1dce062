"""What is built of a checkout's Dockerfile, in words that Docker's classic builder knows, and its small context."""

import io
import json
import re
import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from e2b_dockerfile_utils import DockerfileSyntaxError

from pipeline.errors import RigError
from pipeline.image.dockerfile import BuildStage, Instruction, read_dockerfile
from pipeline.lab.state import BASE_IMAGE, BASE_USER
from pipeline.settings.target import Target

_USUAL_MODE = 0o755
_ON_LABS_BASE = re.compile(r"(root|nonroot|\d+)(:(root|nonroot|\d+))?")
_COPY_FLAGS = {"from", "chown", "chmod", "link"}


class BuildFailed(RigError):
    """The Dockerfile is wrong, or a step of it failed."""


class Unsupported(RigError):
    """The Dockerfile may be sound, but needs more than our builds have."""


@dataclass(frozen=True)
class Recipe:
    dockerfile: str
    binary_at: str
    binary_mode: int
    platform: str
    bases: tuple[str, ...]
    """The images that the engine may have to pull."""
    runs: bool
    """Whether a step runs a program, whose work may depend on the binary."""
    left_out: tuple[str, ...]
    """The instructions that the lab's base image cannot take, quoted."""
    hidden: tuple[str, ...]
    """All in the checkout's Dockerfile that the base image replaces or leaves out."""


def dockerfile_paths(program: str) -> tuple[str, str]:
    """Today's name, and the one that older releases such as v1.17.0 use."""
    usual = f"cmd/{program}/Dockerfile"
    return usual, f"{usual}.fission-{program.removeprefix('fission-')}"


def base_image_for(target: Target) -> str | None:
    """Known before the lab has started."""
    return target.base_image or (BASE_IMAGE if target.lab else None)


def left_out_note(recipe: Recipe, program: str) -> str:
    return (
        f"The Dockerfile in cmd/{program} is tried on the lab's base image, without {', '.join(recipe.left_out)}. "
        "That image has no shell and no other users, and the lab has no network."
    )


def recipe_for(
    dockerfile: str, program: str, arch: str, base_image: str | None, labels: Mapping[str, str]
) -> Recipe:
    platform, writer = f"linux/{arch}", _RecipeWriter(program, on_labs_base=base_image == BASE_IMAGE)
    try:
        read = read_dockerfile(dockerfile, platform)
        # An image that gets its binary elsewhere would not contain the patch.
        if not writer.holds_program(read.last):
            raise Unsupported(
                f"The Dockerfile in cmd/{program} does not copy a prebuilt {program}, so it cannot be used."
            )
        writer.write(read.last, base_image)
    except DockerfileSyntaxError as error:
        raise BuildFailed(f"cmd/{program}: {error}.") from error
    lines = [*read.preamble, *writer.lines]
    if labels:
        # One instruction: the classic builder makes a container for each.
        lines.append("LABEL " + " ".join(f"{key}={json.dumps(value)}" for key, value in labels.items()))
    assert writer.binary
    return Recipe(
        "\n".join(lines) + "\n",
        *writer.binary,
        platform,
        tuple(image for image in writer.bases if image != "scratch"),
        writer.runs,
        tuple(dict.fromkeys(writer.left_out)),
        tuple(writer.hidden),
    )


@dataclass
class _RecipeWriter:
    """Writes only the stages that the last one needs, as BuildKit builds only those."""

    program: str
    on_labs_base: bool
    lines: list[str] = field(default_factory=list)
    bases: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    binary: tuple[str, int] | None = None
    """Its name and mode in the context."""
    runs: bool = False
    _names: dict[BuildStage, str] = field(default_factory=dict)

    def holds_program(self, stage: BuildStage) -> bool:
        return any(map(self._brings_program, stage.instructions))

    def write(self, stage: BuildStage, base_image: str | None) -> str:
        """Returns the stage's name."""
        if stage not in self._names:
            lines = [line for one in stage.instructions if (line := self._line(one))]
            if not (image := base_image or stage.base):
                raise Unsupported(
                    f"The Dockerfile in cmd/{self.program} names no base image. Set --base-image."
                )
            self._names[stage] = f"stage-{len(self._names)}"
            platform = f"--platform={stage.platform} " if stage.platform else ""
            self.lines += [f"FROM {platform}{image} AS {self._names[stage]}", *lines]
            self.bases.append(image)
            self.hidden += [stage.base] if base_image else []
        return self._names[stage]

    def _line(self, one: Instruction) -> str | None:
        name, words = one.parsed.name, one.parsed.args
        if self.on_labs_base and self._needs_more_than_lab(one):
            self._leave_out(one, one.quoted)
            return None
        if one.parsed.heredocs:
            raise self._unsupported(one, "Docker's classic builder knows no heredoc")
        if name in ("COPY", "ADD"):
            return self._copy(one)
        if name == "USER":
            return f"USER {self._user(one, words[0], one.quoted)}"
        if name == "RUN" and one.flags:
            raise self._unsupported(one, f"Docker's classic builder knows no --{min(one.flags)}")
        self.runs |= name == "RUN"
        return one.parsed.original

    def _needs_more_than_lab(self, one: Instruction) -> bool:
        if one.parsed.name == "RUN":
            return not (one.parsed.json and one.parsed.args and self._program_named(one.parsed.args[0]))
        if "from" in one.flags:
            return not self._brings_program(one)
        return _downloads(one)

    def _copy(self, one: Instruction) -> str:
        flags, (*sources, destination) = one.flags, one.parsed.args
        from_context = "from" not in flags and not _downloads(one)
        if odd := flags.keys() - (_COPY_FLAGS if from_context else _COPY_FLAGS - {"chmod"}):
            raise self._unsupported(one, f"Docker's classic builder knows no --{min(odd)}")
        # --link changes only how layers are cached.
        kept = [f"--chown={self._user(one, flags['chown'], 'its --chown')}"] if "chown" in flags else []
        if from_context:
            sources = [self._put_in_context(one, one.filled(source)) for source in sources]
        elif one.source:
            kept.append(f"--from={self.write(one.source, BASE_IMAGE if self.on_labs_base else None)}")
        elif "from" in flags:
            kept.append(f"--from={flags['from']}")
            self.bases.append(flags["from"])
        return " ".join([one.parsed.name, *kept, json.dumps([*sources, destination])])

    def _put_in_context(self, one: Instruction, source: str) -> str:
        mode = one.filled(one.flags.get("chmod", "+x"))
        if not re.fullmatch(r"[0-7]{3,4}|[ugoa]*\+r?x", mode):
            raise self._unsupported(one, "--chmod can be only octal, or +x")
        name = self._program_named(source)
        binary = (name, int(mode, 8) if mode.isdigit() else _USUAL_MODE) if name else None
        if not binary or self.binary not in (None, binary):
            raise self._unsupported(one, f"a build gets one file, the prebuilt {self.program}")
        self.binary = binary
        return binary[0]

    def _user(self, one: Instruction, user: str, quoted: str) -> str:
        if not self.on_labs_base or _ON_LABS_BASE.fullmatch(one.filled(user)):
            return user
        self._leave_out(one, quoted)
        return str(BASE_USER)

    def _brings_program(self, one: Instruction) -> bool:
        if one.parsed.name not in ("COPY", "ADD") or _downloads(one):
            return False
        named = any(self._program_named(one.filled(source)) for source in one.parsed.args[:-1])
        if "from" not in one.flags:
            return named
        # Another stage may pass it on in a folder, but then by steps that the lab would leave out.
        return bool(one.source and (named or not self.on_labs_base) and self.holds_program(one.source))

    def _program_named(self, path: str) -> str | None:
        """The file's name, if it is the program's, perhaps with a prefix or a platform."""
        name = PurePosixPath(path).name
        if self.program in name and fnmatchcase(self.program, name):
            return self.program
        spelled = rf"[\w.-]*{re.escape(self.program)}([-_.](linux|amd64|arm64|x86_64|aarch64))*"
        return name if re.fullmatch(spelled, name) else None

    def _leave_out(self, one: Instruction, quoted: str) -> None:
        self.left_out.append(quoted)
        self.hidden += one.inputs()

    def _unsupported(self, one: Instruction, why: str) -> Unsupported:
        return Unsupported(
            f"The Dockerfile in cmd/{self.program} has {one.quoted} on line {one.parsed.start_line}, but {why}. "
            "Change that step, or take it out with a --base-patch."
        )


def _downloads(one: Instruction) -> bool:
    return one.parsed.name == "ADD" and all(
        one.filled(source).startswith(("http://", "https://")) for source in one.parsed.args[:-1]
    )


def context(recipe: Recipe, binary: Path) -> Iterator[bytes]:
    """A tar stream with fixed times and owners, so that one binary always gives one layer."""
    text = recipe.dockerfile.encode()
    for name, mode, size, file in (
        ("Dockerfile", 0o644, len(text), io.BytesIO(text)),
        (recipe.binary_at, recipe.binary_mode, binary.stat().st_size, binary.open("rb")),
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
