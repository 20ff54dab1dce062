"""The `sample` command."""

import shlex

from pipeline.cli import exits
from pipeline.cli.call import Call
from pipeline.errors import UsageError
from pipeline.paths import program_name
from pipeline.sample import require_vacant, sample_patch, write_sample
from pipeline.text import printable


def sample(call: Call) -> int:
    folder = call.path("dir")
    if folder is None:
        raise UsageError("Name a new or empty folder for the sample.")
    if call.dry:
        require_vacant(folder)
        call.terminal.result(printable(f"Would write the sample to {folder}, as a git repository."))
        return exits.OK
    write_sample(folder)
    fix = sample_patch("live-read")
    program = program_name()
    lines = (
        f"Wrote the sample to {folder}. Its tag `good` reuses pods; `bad`, which is checked out, does not.",
        f"Its patches are in {fix.parent}. Try:",
        "  " + shlex.join([program, "validate", "--src", str(folder), "--patch", str(fix)]),
        "  " + shlex.join([program, "bisect", "--src", str(folder), "--good", "good", "--bad", "bad"]),
    )
    call.terminal.result(printable("\n".join(lines)))
    return exits.OK
