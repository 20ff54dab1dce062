"""The `fission-pipeline` program."""

import sys
from collections.abc import Iterable

from invoke.collection import Collection
from invoke.exceptions import Exit, ParseError
from invoke.program import Program

from pipeline import __version__
from pipeline.cli import exits
from pipeline.cli.command import Command, as_task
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
            hint = "Quote a glob, or repeat the flag for each file. " if "--patch" in sys.argv else ""
            raise Exit(f"Error: {error} {hint}See --help.", exits.USAGE) from error

    def parse_cleanup(self) -> None:
        try:
            super().parse_cleanup()
        except ParseError as error:
            raise Exit(f"Error: {error}", exits.USAGE) from error


def main(namespace: Collection | None = None, name: str = "fission-pipeline") -> None:
    _Program(
        version=__version__,
        namespace=namespace or collection(COMMANDS),
        name="fission-pipeline",
        binary=name,
        binary_names=["fission-pipeline"],
    ).run()
