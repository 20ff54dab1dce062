"""Commands as data, turned into Invoke tasks. A handler is imported only when it runs, so help is instant."""

import inspect
from dataclasses import dataclass
from typing import Any, Literal

from invoke.context import Context
from invoke.tasks import Task


@dataclass(frozen=True)
class Flag:
    """`name` has underscores. Numbers arrive as text, as Invoke ends a bad one in a traceback."""

    name: str
    help: str
    kind: Literal["text", "list", "switch", "positional"] = "text"


@dataclass(frozen=True)
class Command:
    """`handler` is `module:function`; it takes a `Call` and returns the exit code."""

    name: str
    summary: str
    handler: str
    flags: tuple[Flag, ...] = ()
    # Invoke accepts --dry everywhere. A command that cannot honour it must refuse it.
    dry: bool = False


def spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_task(command: Command) -> Task[Any]:
    def body(invoke_context: Context, **options: Any) -> None:
        from pipeline.cli.running import run_command

        if code := run_command(command, options, dry=bool(invoke_context.config.run.dry)):
            raise SystemExit(code)

    keyword = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter("invoke_context", keyword)] + [
        inspect.Parameter(flag.name, keyword, default=False if flag.kind == "switch" else None)
        for flag in command.flags
    ]
    body.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    body.__doc__ = command.summary + (
        "\n\n--dry prints the plan, and changes nothing." if command.dry else ""
    )
    body.__name__ = command.name
    return _Task(
        body,
        name=command.name.rpartition(".")[2],
        help={flag.name: flag.help for flag in command.flags},
        iterable=[flag.name for flag in command.flags if flag.kind == "list"],
        positional=[flag.name for flag in command.flags if flag.kind == "positional"],
        auto_shortflags=False,
    )


class _Task(Task[Any]):
    # Invoke compares tasks by their code, which all of ours share.
    __eq__ = object.__eq__
    __hash__ = object.__hash__
