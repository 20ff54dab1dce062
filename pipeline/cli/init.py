"""The `init` command."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

from pipeline.cli import exits
from pipeline.cli.call import Call
from pipeline.errors import UsageError
from pipeline.paths import program_name
from pipeline.settings.load import DEFAULT_FILE, bare_target
from pipeline.target import LAB
from pipeline.text import printable


def init(call: Call) -> int:
    target, name = bare_target(call.options), (call.text("target") or "").strip()
    if target.lab:
        raise UsageError("Name the cluster with --context or --ssh. The lab needs no settings.")
    if name == LAB or not name.isprintable():
        raise UsageError(f"--target names the new target, and {name!r} cannot be used. Choose another.")
    file = call.path("settings") or DEFAULT_FILE
    if os.path.lexists(file) and not call.dry:
        raise _exists(file)

    from pipeline.cluster.survey import survey
    from pipeline.flows.init import settings_text, target_name
    from pipeline.flows.reach import reach

    with reach(target, call.terminal) as cluster:
        found = survey(cluster.kube, target.fission_namespace, search=not call.text("fission_namespace"))
        # Written down, so that a later change of the host's current context cannot move the target.
        context = cluster.kubeconfig["current-context"]
    name = name or target_name(target)
    text = settings_text(name, replace(target, context=context), found)
    if call.dry:
        call.terminal.result(text)
        return exits.OK
    _create(file, text)
    where = ["--settings", str(file)] if file != DEFAULT_FILE else []
    check = shlex.join([program_name(), "doctor", *where, "--target", name])
    call.terminal.result(printable(f"Wrote {file}. Read it, then run: {check}"))
    return exits.OK


def _exists(file: Path) -> UsageError:
    return UsageError(f"{file} exists, and is never overwritten. --dry prints the new one, to copy from.")


def _create(file: Path, text: str) -> None:
    try:
        out = file.open("x", encoding="utf-8")
    except FileExistsError:
        raise _exists(file) from None
    except OSError as error:
        raise UsageError(f"Cannot write {file}: {error.strerror}. Name another with --settings.") from None
    try:
        with out:
            out.write(text)
    except OSError:
        file.unlink()
        raise
