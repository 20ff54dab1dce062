"""Runs a command's handler, and turns every way that it can end into an exit code."""

import importlib
import os
import sys
import traceback
from collections.abc import Mapping
from typing import Any

from pipeline.cli import exits, output
from pipeline.cli.call import Call
from pipeline.cli.commands import Command
from pipeline.cli.terminal import Terminal
from pipeline.errors import DryRun, Interrupted, UsageError, explained, spelled
from pipeline.signals import interrupts_raised


def run_command(command: Command, options: Mapping[str, Any], *, dry: bool) -> int:
    call = Call({name: value for name, value in options.items() if value or value == ""}, dry, Terminal())
    code = _exit_code_of(command, call)
    if error := call.terminal.unwritten:
        call.terminal.error(f"The output could not be written: {error.strerror}.")
        # A signal's code is higher, and stays.
        return max(code, exits.ERROR)
    return code


def _exit_code_of(command: Command, call: Call) -> int:
    try:
        with interrupts_raised():
            _refuse_what_invoke_lets_through(command, call)
            handler = getattr(importlib.import_module(command.module), command.name.replace(".", "_"))
            return handler(call) or exits.OK
    except DryRun as plan:
        output.show_plan(call, plan.steps)
        return exits.OK
    except Interrupted as interrupt:
        call.terminal.note("Interrupted.")
        return exits.for_signal(interrupt.signum)
    except (
        Exception
    ) as failure:  # Python's own exit code for a crash is 1, which would read as a failing patch.
        if os.environ.get("FISSION_PIPELINE_DEBUG"):
            traceback.print_exc()
        error = explained(failure)
        call.terminal.error(str(error), error.detail)
        return exits.for_error(error)


def _refuse_what_invoke_lets_through(command: Command, call: Call) -> None:
    if call.dry and not command.dry:
        raise UsageError(f"{command.name} has no --dry.")
    if sys.argv[-1] in {spelled(flag.name) for flag in command.flags if flag.kind != "switch"}:
        raise UsageError(f"{sys.argv[-1]} needs a value.")
    # Most likely a shell variable that was never set, and the default would then test something else.
    if empty := [name for name, value in call.options.items() if value == "" and name != "body"]:
        raise UsageError(f"{spelled(empty[0])} is empty. Give it a value, or drop it.")
