"""The diagnose command."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path

from pipeline.cli import exits, output
from pipeline.cli.call import Call, spelled
from pipeline.diagnosis import saved
from pipeline.diagnosis.offline import explain_log, read_logs
from pipeline.errors import UsageError
from pipeline.model import Cause, Result
from pipeline.report.store import Run
from pipeline.settings.load import Settings, load_settings

_WITH_LOGS = {
    "logs",
    "function",
    "namespace",
    "fission_namespace",
    "src",
    "rev",
    "settings",
    "results",
    "format",
}

Locate = Callable[[Cause], Cause]


def diagnose(call: Call) -> int:
    output.check_format(call)
    if len(call.texts("function")) > 1:
        raise UsageError("diagnose takes one --function. Run it once for each.")
    return _from_logs(call)


def _from_logs(call: Call) -> int:
    names = call.texts("logs")
    for name, value in call.options.items():
        if value and name not in (*_WITH_LOGS, "yes"):
            raise UsageError(
                f"--logs touches no cluster, so {spelled(name)} has no meaning. Drop one of them."
            )
    for name in names:
        saved.check_readable(name)
    settings = load_settings({**call.options, "function": None})
    function = next(iter(call.texts("function")), None)
    if function and "/" not in function and (namespace := call.text("namespace")):
        function = f"{namespace}/{function}"
    if call.dry:
        call.terminal.result(f"Would read {', '.join(names)}, and save the diagnosis in {settings.results}.")
        return exits.OK

    with _locator(call, settings) as locate:
        run = None
        try:
            run = Run.create(settings.results, "diagnose")
        except UsageError as error:
            call.terminal.warn(str(error))
        with call.terminal.step("Reading the logs"):
            log = read_logs(names, function)
        cause, notes = explain_log(log, function, settings.target.fission_namespace)
        result = Result("diagnose", status="finished", cause=locate(cause), notes=notes)
    result = dataclasses.replace(result, settings={"logs": [Path(name).name for name in names]})
    output.show(call, run.save(result) if run else result, run)
    return exits.OK


@contextlib.contextmanager
def _locator(call: Call, settings: Settings) -> Iterator[Locate]:
    """Adds places to a cause. A checkout that no flag names is used only if it is there and sound."""
    asked = call.text("src") or call.text("rev")
    if not asked and not Path(settings.src).is_dir():
        yield lambda cause: cause
        return
    # Imported here, as these need git.
    from pipeline.diagnosis.places import locate
    from pipeline.source.checkout import open_checkout

    with contextlib.ExitStack() as stack:
        try:
            checkout = stack.enter_context(open_checkout(settings.src, call.terminal))
            commit = checkout.resolve(call.text("rev") or "HEAD")
            checkout.require_fission(commit)
        except UsageError as error:
            if asked:
                raise
            call.terminal.warn(f"No places in the code are shown: {error}")
            commit = ""
        yield lambda cause: locate(cause, checkout, commit) if commit else cause
