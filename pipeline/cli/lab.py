"""lab.up, lab.down, lab.status and lab.env."""

import json
import os
import shlex

from pipeline.cli import exits
from pipeline.cli.call import Call
from pipeline.errors import RigError
from pipeline.lab import control
from pipeline.lab.control import Lab
from pipeline.lab.state import STATE
from pipeline.tools.store import tools_dir

_PROXIES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy")


def up(call: Call) -> int:
    if not call.dry:
        call.terminal.result(_described(control.up(call.terminal)))
    elif control.running():
        call.terminal.result("The lab is running; there is nothing to do.")
    elif reason := control.lacking():
        raise RigError(reason)
    else:
        call.terminal.result(
            f"Would fetch the programs that this machine lacks into {tools_dir()}, install iptables and "
            f"the like if absent, and start an empty lab as root in {STATE}."
        )
    return exits.OK


def down(call: Call) -> int:
    if not control.has_remains():
        call.terminal.result("The lab is not running.")
    elif call.dry:
        call.terminal.result("Would stop the lab, and delete its cluster and images.")
    else:
        control.down(call.terminal)
        call.terminal.result("The lab is stopped.")
    return exits.OK


def status(call: Call) -> int:
    as_json = call.choice("format", ("table", "json")) == "json"
    lab = control.running()
    if as_json:
        facts = {**_facts(lab), "services": control.pids(lab)} if lab else {}
        call.terminal.result(json.dumps({"schema_version": 1, "running": bool(lab), **facts}, indent=2))
    elif lab:
        call.terminal.result(_described(lab))
    else:
        call.terminal.result(f"The lab is not running. {control.lacking() or 'Start it with lab.up.'}")
    return exits.OK if lab else exits.FAIL


def env(call: Call) -> int:
    if not (lab := control.running()):
        raise RigError("The lab is not running. Start it with lab.up.")
    lines = [
        f"export KUBECONFIG={shlex.quote(str(lab.kubeconfig))}",
        f"export DOCKER_HOST={shlex.quote(lab.docker_host)}",
        f'export PATH={shlex.quote(str(lab.bin_dir))}:"$PATH"',
    ]
    if any(os.environ.get(name) for name in _PROXIES):
        lines.append(f'export NO_PROXY={lab.address},"${{NO_PROXY:-${{no_proxy:-}}}}"')
    call.terminal.result("\n".join(lines))
    return exits.OK


def _facts(lab: Lab) -> dict[str, str]:
    return {
        "kubeconfig": str(lab.kubeconfig),
        "context": lab.context,
        "docker_host": lab.docker_host,
        "registry": lab.registry,
        "state_dir": str(lab.state_dir),
    }


def _described(lab: Lab) -> str:
    rows = (f"  {name.replace('_', ' '):<12} {value}" for name, value in _facts(lab).items())
    return "\n".join(["The lab is running.", *rows])
