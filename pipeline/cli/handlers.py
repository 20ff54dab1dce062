"""One function for each command: it calls the Driver, prints the answer, and returns the exit code."""

import contextlib
import json
import os
import shlex
from collections.abc import Callable
from dataclasses import asdict
from typing import TypeVar

from tabulate import tabulate

from pipeline.cli import exits, output
from pipeline.cli.invocation import Invocation
from pipeline.driver import Driver
from pipeline.errors import DryRun, RigError, UsageError, spelled
from pipeline.lab import control
from pipeline.lab.state import STATE
from pipeline.lab.tools.store import tools_dir
from pipeline.model import Result
from pipeline.paths import program_name, user_path
from pipeline.report.store import PAGE_FILE
from pipeline.sample import sample_patch
from pipeline.settings.load import DEFAULT_FILE
from pipeline.text import printable

T = TypeVar("T")

_PROXIES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy")
_WITH_LOGS = "logs function namespace fission_namespace src rev settings results format yes"


def _drive(invocation: Invocation, method: Callable[..., T]) -> T:
    """A run's result is shown however the run ends."""
    options, arguments = invocation.split(method)
    driver = Driver(**options)
    driver.typed = method.__name__, invocation.options
    driver.on_verdict = lambda result: output.show_interim(invocation, result)
    try:
        return method(driver, **arguments)
    finally:
        if driver.result:
            output.show(invocation, driver.result, driver.folder)


def _run(invocation: Invocation, method: Callable[..., Result]) -> Result:
    output.check_format(invocation)
    return _drive(invocation, method)


def _by_verdict(method: Callable[..., Result]) -> Callable[[Invocation], int]:
    return lambda invocation: exits.BY_VERDICT[_run(invocation, method).verdict]


validate = _by_verdict(Driver.validate)
gate = _by_verdict(Driver.gate)
upgrade = _by_verdict(Driver.upgrade)
apply = _by_verdict(Driver.apply)
build = _by_verdict(Driver.build)
roll = _by_verdict(Driver.roll)
smoke = _by_verdict(Driver.smoke)
nightly = _by_verdict(Driver.nightly)


def bisect(invocation: Invocation) -> int:
    result = _run(invocation, Driver.bisect)
    return exits.OK if result.culprit else exits.UNTESTABLE if result.suspects else exits.USAGE


def demo(invocation: Invocation) -> None:
    extra = sorted(invocation.options.keys() - {"results", "format", "yes"})
    if extra and "context" not in extra:
        raise UsageError(f"{spelled(extra[0])} is for a demo outside the lab. Pass --context too.")
    _run(invocation, Driver.demo)


def diagnose(invocation: Invocation) -> None:
    if "logs" in invocation.options and (
        extra := [name for name in invocation.options if name not in _WITH_LOGS.split()]
    ):
        raise UsageError(f"--logs touches no cluster, so {spelled(extra[0])} has no meaning. Drop one.")
    _run(invocation, Driver.diagnose)


def restore(invocation: Invocation) -> None:
    invocation.terminal.result(printable("\n".join(_drive(invocation, Driver.restore))))


def install(invocation: Invocation) -> None:
    options, arguments = invocation.split(Driver.install)
    commit = (driver := Driver(**options)).install(**arguments)
    invocation.terminal.result(f"Fission {commit[:9]} runs in namespace {driver.target.fission_namespace}.")


def checks(invocation: Invocation) -> None:
    as_json = invocation.choice("format", ("table", "json")) == "json"
    rows = [
        {"name": one.name, "about": one.about, "guards": one.guards}
        for one in _drive(invocation, Driver.checks)
    ]
    listed = ((row["name"], row["about"]) for row in rows)
    table = tabulate(listed, ("Check", "Shows"), maxcolwidths=[None, max(output.width() - 14, 30)])
    output.emit(invocation, json.dumps({"schema_version": 1, "checks": rows}, indent=2) if as_json else table)


def report(invocation: Invocation) -> int:
    flags = invocation.options
    driver = Driver(
        settings=flags.get("settings"), results=flags.get("results"), progress=invocation.terminal
    )
    if "merge" in flags:
        if flags.keys() & {"list", "run", "compare"}:
            raise UsageError(
                "--merge names all the runs that it needs. Leave out --list, --run and --compare."
            )
        output.check_format(invocation)
        driver.typed = "report", flags
        output.show(invocation, merged := driver.merge(flags["merge"]), driver.folder)
        return exits.BY_VERDICT[merged.verdict]
    if "list" in flags and flags.keys() & {"run", "compare"}:
        raise UsageError("--list shows every run. Leave out --run and --compare, or leave out --list.")
    if flags.keys() & {"list", "compare"}:
        form = invocation.choice("format", ("table", "markdown", "json", "csv"))
        shown = driver.list_runs() if "list" in flags else driver.compare(flags["compare"], flags.get("run"))
        output.show_overview(invocation, form, shown)
        return exits.OK
    output.check_format(invocation)
    output.print_result(invocation, driver.report(flags.get("run")), driver.folder)
    if driver.folder and (page := driver.folder / PAGE_FILE).is_file():
        invocation.terminal.note(f"The page: {page}")
    return exits.OK


def init(invocation: Invocation) -> None:
    new = _drive(invocation, Driver.init)
    where = ["--settings", str(new.file)] if new.file != DEFAULT_FILE else []
    check = shlex.join([program_name(), "doctor", *where, "--target", new.target])
    invocation.terminal.result(
        new.text if invocation.dry else printable(f"Wrote {new.file}. Read it, then run: {check}")
    )


def doctor(invocation: Invocation) -> int:
    as_json = invocation.choice("format", ("table", "json")) == "json"
    items = invocation.terminal.secrets.mask_within(_drive(invocation, Driver.doctor))
    ok = all(item.status != "problem" for item in items)
    document = {"schema_version": 1, "ok": ok, "items": [asdict(item) for item in items]}
    output.emit(invocation, json.dumps(document, indent=2) if as_json else output.doctors_table(items))
    return exits.OK if ok else exits.ERROR


def sample(invocation: Invocation) -> None:
    if "dir" not in invocation.options:
        raise UsageError("Name a new or empty folder for the sample.")
    folder, fix = str(user_path(invocation.options["dir"])), sample_patch("live-read")
    lines = [f"Would write the sample to {folder}, as a git repository."]
    with contextlib.suppress(DryRun):
        _drive(invocation, Driver.sample)
        lines = [
            f"Wrote the sample to {folder}. Its tag `good` reuses pods; `bad`, which is checked out, does not.",
            f"Its patches are in {fix.parent}. Try:",
            "  " + shlex.join([program_name(), "validate", "--src", folder, "--patch", str(fix)]),
            "  " + shlex.join([program_name(), "bisect", "--src", folder, "--good", "good", "--bad", "bad"]),
        ]
    invocation.terminal.result(printable("\n".join(lines)))


def lab_up(invocation: Invocation) -> None:
    try:
        invocation.terminal.result(_described(_drive(invocation, Driver.lab_up)))
    except DryRun as plan:
        would = (
            f"Would fetch the programs that this machine lacks into {tools_dir()}, install iptables and "
            f"the like if absent, and start an empty lab as root in {STATE}."
        )
        invocation.terminal.result(would if plan.steps else "The lab is running; there is nothing to do.")


def lab_load(invocation: Invocation) -> None:
    if "source" not in invocation.options:
        raise UsageError("Name an archive, or an image that this machine's Docker or a registry has.")
    loaded = _drive(invocation, Driver.lab_load)
    lines = (f"Loaded {name}. Inside the lab it is {own}." for name, own in loaded.items())
    invocation.terminal.result(printable("\n".join(lines)))


def lab_down(invocation: Invocation) -> None:
    try:
        invocation.terminal.result(
            "The lab is stopped." if _drive(invocation, Driver.lab_down) else "The lab is not running."
        )
    except DryRun as plan:
        invocation.terminal.result(f"Would {plan}.")


def lab_status(invocation: Invocation) -> int:
    as_json = invocation.choice("format", ("table", "json")) == "json"
    lab = _drive(invocation, Driver.lab_status)
    if as_json:
        facts = {**_facts(lab), "services": control.pids(lab)} if lab else {}
        invocation.terminal.result(json.dumps({"schema_version": 1, "running": bool(lab), **facts}, indent=2))
    elif lab:
        invocation.terminal.result(_described(lab))
    else:
        invocation.terminal.result(f"The lab is not running. {control.lacking() or 'Start it with lab.up.'}")
    return exits.OK if lab else exits.FAIL


def lab_env(invocation: Invocation) -> None:
    if not (lab := _drive(invocation, Driver.lab_status)):
        raise RigError("The lab is not running. Start it with lab.up.")
    lines = [
        f"export KUBECONFIG={shlex.quote(str(lab.kubeconfig))}",
        f"export DOCKER_HOST={shlex.quote(lab.docker_host)}",
        f'export PATH={shlex.quote(str(lab.bin_dir))}:"$PATH"',
    ]
    if any(os.environ.get(name) for name in _PROXIES):
        lines.append(f'export NO_PROXY={lab.address},"${{NO_PROXY:-${{no_proxy:-}}}}"')
    invocation.terminal.result("\n".join(lines))


def _facts(lab: control.Lab) -> dict[str, str]:
    return {
        name: str(getattr(lab, name))
        for name in ("kubeconfig", "context", "docker_host", "registry", "state_dir")
    }


def _described(lab: control.Lab) -> str:
    rows = (f"  {name.replace('_', ' '):<12} {value}" for name, value in _facts(lab).items())
    return "\n".join(["The lab is running.", *rows])
