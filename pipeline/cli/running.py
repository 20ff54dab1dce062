"""Runs a command's handler, and turns every way that it can end into an exit code."""

import importlib
import os
import sys
import traceback
from collections.abc import Mapping
from typing import Any

from pipeline.cli import exits, output
from pipeline.cli.commands import Command
from pipeline.cli.invocation import Invocation
from pipeline.cli.terminal import Terminal
from pipeline.errors import DryRun, Interrupted, UsageError, explained, spelled
from pipeline.signals import interrupts_raised


def run_command(command: Command, options: Mapping[str, Any], *, dry: bool) -> int:
    invocation = Invocation(
        {name: value for name, value in options.items() if value or value == ""}, dry, Terminal()
    )
    code = _exit_code_of(command, invocation)
    if error := invocation.terminal.unwritten:
        invocation.terminal.error(f"The output could not be written: {error.strerror}.")
        # A signal's code is higher, and stays.
        return max(code, exits.ERROR)
    return code


def _exit_code_of(command: Command, invocation: Invocation) -> int:
    try:
        with interrupts_raised():
            _refuse_what_invoke_lets_through(command, invocation)
            handler = getattr(importlib.import_module(command.module), command.name.replace(".", "_"))
            return handler(invocation) or exits.OK
    except DryRun as plan:
        output.show_plan(invocation, plan)
        return exits.OK
    except Interrupted as interrupt:
        invocation.terminal.note("Interrupted.")
        return exits.for_signal(interrupt.signum)
    except (
        Exception
    ) as failure:  # Python's own exit code for a crash is 1, which would read as a failing patch.
        if os.environ.get("FISSION_PIPELINE_DEBUG"):
            traceback.print_exc()
        error = explained(failure)
        invocation.terminal.error(str(error), error.detail)
        return exits.for_error(error)


def _refuse_what_invoke_lets_through(command: Command, invocation: Invocation) -> None:
    if invocation.dry and not command.dry:
        raise UsageError(f"{command.name} has no --dry.")
    if sys.argv[-1] in {spelled(flag.name) for flag in command.flags if flag.kind != "switch"}:
        raise UsageError(f"{sys.argv[-1]} needs a value.")
    # Most likely a shell variable that was never set, and the default would then test something else.
    if empty := [name for name, value in invocation.options.items() if value == "" and name != "body"]:
        raise UsageError(f"{spelled(empty[0])} is empty. Give it a value, or drop it.")
