"""Runs a command's handler, and turns every way that it can end into an exit code."""

import importlib
import os
import sys
import traceback
from collections.abc import Mapping
from typing import Any

from pipeline.cli import exits
from pipeline.cli.call import Call
from pipeline.cli.command import Command, spelled
from pipeline.cli.terminal import Terminal
from pipeline.errors import Interrupted, PipelineError, UsageError
from pipeline.signals import interrupts_raised


def run_command(command: Command, options: Mapping[str, Any], *, dry: bool) -> int:
    terminal = Terminal()
    try:
        with interrupts_raised():
            _refuse_what_invoke_lets_through(command, options, dry)
            module, _, function = command.handler.partition(":")
            code: int = getattr(importlib.import_module(module), function)(Call(options, dry, terminal))
            return code
    except Interrupted as interrupt:
        terminal.note("Interrupted.")
        return exits.for_signal(interrupt.signum)
    except Exception as error:
        if os.environ.get("FISSION_PIPELINE_DEBUG"):
            traceback.print_exc()
        return _explain(error, terminal)


def _explain(error: Exception, terminal: Terminal) -> int:
    if isinstance(error, PipelineError):
        terminal.error(str(error), error.detail)
        return exits.for_error(error)
    if isinstance(error, OSError):
        terminal.error(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
    else:
        # Python's own exit code for a crash is 1, which would read as a failing patch.
        terminal.error(f"Unexpected {error!r}. This is our bug; FISSION_PIPELINE_DEBUG=1 shows where.")
    return exits.ERROR


def _refuse_what_invoke_lets_through(command: Command, options: Mapping[str, Any], dry: bool) -> None:
    if dry and not command.dry:
        raise UsageError(f"{command.name} has no --dry.")
    valued = {spelled(flag.name) for flag in command.flags if flag.kind != "switch"}
    if sys.argv[-1] in valued:
        raise UsageError(f"{sys.argv[-1]} needs a value.")
    # Most likely a shell variable that was never set, and the default would then test something else.
    if empty := [name for name, value in options.items() if value == "" and name != "body"]:
        raise UsageError(f"{spelled(empty[0])} is empty. Give it a value, or drop it.")
