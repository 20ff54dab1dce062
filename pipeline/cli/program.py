"""The `fission-pipeline` program."""

import os
import re
import sys
from collections.abc import Iterable, Sequence

from invoke.collection import Collection
from invoke.exceptions import Exit, ParseError
from invoke.program import Program

from pipeline import __version__
from pipeline.cli import exits
from pipeline.cli.command import Command, as_task, spelled
from pipeline.cli.commands import COMMANDS


def collection(commands: Iterable[Command]) -> Collection:
    root = Collection()
    for command in commands:
        group, dot, _ = command.name.rpartition(".")
        if dot and group not in root.collections:
            root.add_collection(Collection(group))
        (root.collections[group] if dot else root).add_task(as_task(command))
    return root


class _Program(Program):
    """Invoke exits 1 on bad usage, and 1 is our code for a patch that fails."""

    def parse_core(self, argv: list[str] | None) -> None:
        try:
            super().parse_core(argv)
        except ParseError as error:
            raise Exit(f"Error: {error}", exits.USAGE) from error

    def parse_tasks(self) -> None:
        try:
            super().parse_tasks()
        except ParseError as error:
            raise Exit(f"Error: {_reworded(error)} See --help.", exits.USAGE) from error

    def parse_cleanup(self) -> None:
        if self.args.complete.value and _is_typing_a_value(self.core.remainder):
            # No candidates, so that the shell offers files.
            raise Exit
        try:
            super().parse_cleanup()
        except ParseError as error:
            raise Exit(f"Error: {error}", exits.USAGE) from error

    def print_columns(self, tuples: Sequence[tuple[str, str | None]]) -> None:
        """Invoke shows a repeatable flag as if it took no value."""
        lists = {spelled(flag.name) for command in COMMANDS for flag in command.flags if flag.kind == "list"}
        super().print_columns([(f"{name}=STRING" if name in lists else name, text) for name, text in tuples])


def _is_typing_a_value(line: str) -> bool:
    words = line.split()
    return len(words) > 2 and not words[-1].startswith("-")


def _reworded(error: ParseError) -> str:
    if flag := re.match(r"Flag <Argument: ([\w-]+).* needed value", str(error)):
        return f"{spelled(flag[1])} needs a value."
    if not (word := re.fullmatch(r"No idea what (.*) is!", str(error))):
        return str(error)
    if word[1].startswith("'-"):
        return f"{word[1]} is no flag of this task."
    return f"{word[1]} is no task, and no flag's value. A flag takes one; quote a glob, or repeat the flag."


def main(namespace: Collection | None = None, name: str = "fission-pipeline") -> None:
    program = _Program(
        version=__version__,
        namespace=namespace or collection(COMMANDS),
        name="fission-pipeline",
        binary=name,
        binary_names=["fission-pipeline"],
    )
    try:
        program.run()
    except BrokenPipeError:
        # `--help | head`. Otherwise Python fails again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
