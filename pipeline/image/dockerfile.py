"""A Dockerfile as stages, with the variables that each instruction sees. A port of BuildKit's parser reads it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from e2b_dockerfile_utils import DockerfileInstruction, DockerfileSyntaxError, ShellLex, parse_dockerfile_ast

_LEAST_ARGUMENTS = {"ONBUILD": 0, "COPY": 2, "ADD": 2}


@dataclass(frozen=True)
class Instruction:
    parsed: DockerfileInstruction
    variables: Mapping[str, str]
    escape: str
    source: "BuildStage | None" = None
    """The earlier stage that its `--from` names."""

    def filled(self, word: str) -> str:
        try:
            return ShellLex(self.escape, env=self.variables, skip_unset_env=False).process_word(word)
        except ValueError as error:
            raise DockerfileSyntaxError(str(error), self.parsed.start_line) from None

    @property
    def flags(self) -> dict[str, str]:
        pairs = (flag.removeprefix("--").partition("=") for flag in self.parsed.flags)
        return {name: value for name, _, value in pairs}

    @property
    def quoted(self) -> str:
        return f"`{' '.join(self.parsed.original.split())[:100]}`"

    def inputs(self) -> Iterator[str]:
        """All in the file that decides what it does."""
        text = "\n".join([self.parsed.original, *(one.content for one in self.parsed.heredocs)])
        yield from (text, *(value for name, value in self.variables.items() if name in text))
        if self.source:
            yield self.source.base
            yield from (text for one in self.source.instructions for text in one.inputs())


@dataclass(eq=False)
class BuildStage:
    """One that starts from an earlier stage has that stage's base, and its instructions first."""

    base: str
    platform: str
    instructions: list[Instruction] = field(default_factory=list)
    arguments: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Dockerfile:
    preamble: tuple[str, ...]
    """The lines that must come before the first stage."""
    last: BuildStage


def platform_arguments(platform: str) -> dict[str, str]:
    """What BuildKit sets by itself, and the classic builder does not."""
    system, _, arch = platform.partition("/")
    parts = {"PLATFORM": platform, "OS": system, "ARCH": arch}
    return {side + name: value for side in ("TARGET", "BUILD") for name, value in parts.items()}


def read_dockerfile(text: str, platform: str) -> Dockerfile:
    """Raises DockerfileSyntaxError."""
    tree = parse_dockerfile_ast(text)
    preamble, outer = ["# escape=`"] if tree.escape_token == "`" else [], platform_arguments(platform)
    named: dict[str, BuildStage] = {}
    stages: list[BuildStage] = []
    for parsed in tree.instructions:
        if len(parsed.args) < _LEAST_ARGUMENTS.get(parsed.name, 0 if parsed.json else 1):
            raise DockerfileSyntaxError(f"{parsed.name} lacks an argument", parsed.start_line)
        outside = Instruction(parsed, outer, tree.escape_token)
        if parsed.name == "FROM":
            stages.append(stage := _stage(outside, named))
            named |= dict.fromkeys([str(len(stages) - 1), *map(str.lower, parsed.args[2:])], stage)
        elif stages:
            _add(stages[-1], outside, named)
        elif parsed.name == "ARG":
            outer = outer | _arguments(outside, outer)
            preamble.append(parsed.original)
        else:
            raise DockerfileSyntaxError(f"{parsed.name} comes before any FROM", parsed.start_line)
    if not stages:
        raise DockerfileSyntaxError("there is no FROM")
    return Dockerfile(tuple(preamble), stages[-1])


def _stage(start: Instruction, named: Mapping[str, BuildStage]) -> BuildStage:
    image, *rest = start.parsed.args
    if rest and (len(rest) != 2 or rest[0].upper() != "AS"):
        raise DockerfileSyntaxError("FROM takes an image, and then only AS NAME", start.parsed.start_line)
    if parent := named.get(start.filled(image).lower()):
        return replace(parent, instructions=[*parent.instructions])
    return BuildStage(start.filled(image), start.filled(start.flags.get("platform", "")))


def _add(stage: BuildStage, outside: Instruction, named: Mapping[str, BuildStage]) -> None:
    source = named.get(outside.flags.get("from", "").lower())
    if source is stage:
        raise DockerfileSyntaxError("a stage cannot copy from itself", outside.parsed.start_line)
    one = replace(outside, variables=stage.arguments | stage.environment, source=source)
    stage.instructions.append(one)
    # New mappings, as a stage shares these with the one that it starts from.
    if one.parsed.name == "ARG":
        stage.arguments = stage.arguments | _arguments(one, outside.variables)
    elif one.parsed.name == "ENV":
        words = one.parsed.args
        stage.environment = stage.environment | dict(
            zip(words[::3], map(one.filled, words[1::3]), strict=True)
        )


def _arguments(declaration: Instruction, outer: Mapping[str, str]) -> dict[str, str]:
    """One with no default has the value from before the first stage."""
    pairs = (word.partition("=") for word in declaration.parsed.args)
    return {
        name: declaration.filled(default) if has_default else outer[name]
        for name, has_default, default in pairs
        if has_default or name in outer
    }
