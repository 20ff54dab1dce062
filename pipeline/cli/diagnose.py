"""The diagnose command."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from pipeline.cli import exits, output
from pipeline.cli.call import Call
from pipeline.cli.command import spelled
from pipeline.diagnosis import saved
from pipeline.diagnosis.offline import explain_log, read_logs
from pipeline.errors import UsageError
from pipeline.model import Cause, Result
from pipeline.report.store import Run
from pipeline.settings.load import Settings, load_settings

# Whatever needs git, Docker or a cluster is imported where it is used: --logs works without them.

_WITH_LOGS = (
    "logs",
    "function",
    "namespace",
    "fission_namespace",
    "src",
    "rev",
    "settings",
    "results",
    "format",
    "yes",
)


def diagnose(call: Call) -> int:
    output.check_format(call)
    if len(call.texts("function")) > 1:
        raise UsageError("diagnose takes one --function. Run it once for each.")
    return _from_logs(call) if call.texts("logs") else _on_cluster(call)


def _from_logs(call: Call) -> int:
    names = call.texts("logs")
    for name, value in call.options.items():
        if value and name not in _WITH_LOGS:
            raise UsageError(f"--logs touches no cluster, so {spelled(name)} has no meaning. Drop one.")
    for name in names:
        saved.check_readable(name)
    settings = load_settings({**call.options, "function": None})
    function = next(iter(call.texts("function")), None)
    if (namespace := call.text("namespace")) and "/" not in (function or ""):
        function = f"{namespace}/{function or '*'}"
    if call.dry:
        from pipeline.cli.plan import show_plan

        return show_plan(call, [f"read {name}" for name in names])

    with _locator(call, settings) as locate:
        with call.terminal.step("Reading the logs"):
            log = read_logs(names, function)
        cause, notes = explain_log(log, function, settings.target.fission_namespace)
        given = {"logs": [Path(name).name for name in names]}
        result = Result("diagnose", status="finished", settings=given, cause=locate(cause), notes=notes)
    try:
        run = Run.create(settings.results, "diagnose")
    except UsageError as error:
        # The answer is worth more than its copy.
        call.terminal.warn(str(error))
        output.show(call, result, None)
    else:
        output.show(call, run.save(result), run)
    return exits.OK


def _on_cluster(call: Call) -> int:
    from pipeline.cli.consent import ask, open_cluster
    from pipeline.cli.plan import require_repository, settings_of, show_plan, smoke_plan
    from pipeline.cli.recording import recording

    settings = settings_of(call)
    target, plan = settings.target, smoke_plan(call, settings.target)
    pause = call.number("pause", 0.2, 0, 3600)
    require_repository(target, plan)
    if len(target.functions) > 1:
        raise UsageError(f"Target {target.name} lists several functions. Choose one with --function.")
    whom = f"function {target.functions[0]}" if target.functions else "a new function"
    where = "a new namespace" if target.fresh_namespace else f"namespace {target.namespace}"
    ways = ", through the front end and then at the router" if target.functions and target.calls.url else ""
    what = (
        f"call {whom} in {where} about {plan.invokes} times{ways}, read logs and pods, "
        "and delete the pods that these calls specialized; nothing is restarted"
    )
    with _locator(call, settings) as locate:
        if call.dry:
            return show_plan(call, [f"on {target.name}, {what}"])
        from pipeline.flows.diagnose import Inquiry
        from pipeline.flows.rig import Rig, holding
        from pipeline.image.maker import open_maker

        with (
            open_cluster(call, target) as cluster,
            open_maker(cluster.target, cluster.arch, call.terminal) as maker,
        ):
            ask(call, cluster, what)
            with (
                recording(call, settings, "diagnose", invokes=plan.invokes, pause=pause) as journal,
                holding(cluster, call.terminal) as held,
                Rig(held, maker, plan, journal.run, call.terminal).site() as site,
            ):
                inquiry = Inquiry(site, pause, functools.partial(_may_wait, call))
                try:
                    cause = inquiry.run()
                finally:
                    for name, log in inquiry.logs.items():
                        journal.run.keep("logs", name, log)
                journal.update(cause=locate(cause), notes=tuple(dict.fromkeys(site.warnings)))
    return exits.OK


def _may_wait(call: Call, seconds: int) -> bool:
    if call.switch("wait_idle"):
        return True
    if call.switch("yes") or not call.terminal.interactive:
        return False
    with contextlib.suppress(UsageError):
        call.terminal.confirm(
            f"Which pods are released may decide the cause. That is a wait of up to {seconds} s."
        )
        return True
    return False


@contextlib.contextmanager
def _locator(call: Call, settings: Settings) -> Iterator[Callable[[Cause], Cause]]:
    """Adds places to a cause. A checkout that no flag names is used only if it is there and sound."""
    asked = call.text("src") or call.text("rev")
    if not asked and not Path(settings.src).is_dir():
        yield lambda cause: cause
        return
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
