"""A cluster that only an SSH host can reach: that host's kubeconfig, pointed at a tunnel."""

import contextlib
import json
import re
import secrets
import shlex
import socket
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from pipeline.cluster.ssh_link import Link, open_link
from pipeline.errors import RigError, UsageError
from pipeline.process import Finished
from pipeline.progress import Progress
from pipeline.settings.target import Target

_NOT_FOUND = 127
_ON_THE_HOST = "Run fission-pipeline on that host"

# Any other key names a file or a program, which would be looked for on this machine.
_CLUSTER_KEYS = ("certificate-authority-data", "insecure-skip-tls-verify", "tls-server-name")
_USER_KEYS = ("client-certificate-data", "client-key-data", "token", "username", "password")

_FIND_DOCKER = """
address=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}' 2>/dev/null)}
address=${address:-unix:///var/run/docker.sock}
printf %s "$address"
test -S "${address#unix://}" && test -w "${address#unix://}"
"""


@dataclass(frozen=True)
class SshAccess:
    """`server` is the API's address as the SSH host knows it."""

    kubeconfig: dict[str, Any] = field(repr=False)
    docker_host: str | None
    server: str = ""


@contextlib.contextmanager
def open_ssh(target: Target, progress: Progress) -> Iterator[SshAccess]:
    assert target.ssh
    # A note and no spinner, which would draw over ssh's own prompts.
    progress.note(f"Connecting to {target.ssh}.")
    with open_link(target.ssh, target.ssh_args, progress) as link:
        remote = _remote_kubeconfig(link, target)
        context, cluster = remote["current-context"], remote["clusters"][0]["cluster"]
        user = _credentials(link, remote["users"][0]["user"] if remote.get("users") else {})
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": context,
            "contexts": [{"name": context, "context": {"cluster": context, "user": context}}],
            "clusters": [{"name": context, "cluster": _tunnelled(link, cluster)}],
            "users": [{"name": context, "user": user}],
        }
        yield SshAccess(kubeconfig, _docker(link) if target.ssh_docker else None, cluster["server"])


def _ask(link: Link, script: str) -> Finished:
    """A login shell first, as PATH and KUBECONFIG are often set there. The marks cut off its banners."""
    mark = secrets.token_hex(8)
    marked = shlex.quote(f"printf '<{mark}>'; ({script}); printf '</{mark} %s>' $?")
    answer = None
    for shell in ("""'exec sh -c "$script"'""", None):
        start = f'"${{SHELL:-sh}}" -l -c {shell}' if shell else 'sh -c "$script"'
        finished = link.run(f"script={marked}; export script; {start} </dev/null\n")
        if found := re.search(rf"<{mark}>(.*)</{mark} (\d+)>", finished.stdout, re.DOTALL):
            answer = Finished(int(found[2]), found[1], finished.stderr)
            if answer.code != _NOT_FOUND:
                break
    if answer is None:
        raise RigError(
            f"{link.destination} ran no command for us; the account needs a shell.", finished.stderr
        )
    return answer


def _remote_path(path: str) -> str:
    return shlex.quote(path) if path.startswith("/") else '"$HOME"/' + shlex.quote(path.removeprefix("~/"))


def _remote_kubeconfig(link: Link, target: Target) -> dict[str, Any]:
    command = "kubectl config view --minify --flatten --raw --output=json"
    if target.kubeconfig:
        command += f" --kubeconfig={_remote_path(str(target.kubeconfig))}"
    if target.context:
        command += f" --context={shlex.quote(target.context)}"
    answer = _ask(link, command)
    if answer.code == _NOT_FOUND:
        raise RigError(f"{link.destination} has no kubectl on its PATH, even in a login shell; add it there.")
    if answer.code:
        cause = answer.stderr.strip().rpartition("\n")[2].removeprefix("error: ")
        raise UsageError(
            f"kubectl on {link.destination} has no usable kubeconfig ({cause}); "
            "set the target's kubeconfig and context as they are on that host."
        )
    # The output holds credentials, so no error shows it.
    with contextlib.suppress(ValueError, LookupError, TypeError):
        config: dict[str, Any] = json.loads(answer.stdout)
        if config["current-context"] and config["clusters"][0]["cluster"]["server"]:
            return config
    raise RigError(f"kubectl on {link.destination} printed no cluster; check `kubectl config view` there.")


def _credentials(link: Link, user: dict[str, Any]) -> dict[str, Any]:
    usable = {key: user[key] for key in _USER_KEYS if user.get(key)}
    remedy = f"{_ON_THE_HOST}, or choose a context there that has a token or a client certificate."
    if user.get("as"):
        raise UsageError(f"The kubeconfig on {link.destination} impersonates another user. {remedy}")
    if user.get("tokenFile"):
        answer = _ask(link, f"cat {_remote_path(user['tokenFile'])}")
        if answer.code:
            raise RigError(f"Cannot read the kubeconfig's tokenFile on {link.destination}.", answer.stderr)
        usable["token"] = answer.stdout.strip()
    plugin = (user.get("exec") or {}).get("command") or (user.get("auth-provider") or {}).get("name")
    if plugin and not usable:
        raise UsageError(
            f"The kubeconfig on {link.destination} logs in through the program {plugin}, "
            f"and a program that another machine names is not run on this one. {remedy}"
        )
    return usable


def _tunnelled(link: Link, cluster: dict[str, Any]) -> dict[str, Any]:
    if cluster.get("proxy-url"):
        raise UsageError(f"{link.destination} reaches the API through a proxy-url. {_ON_THE_HOST}.")
    server = urlsplit(cluster["server"] if "://" in cluster["server"] else f"https://{cluster['server']}")
    host = server.hostname or ""
    address = (
        f"{f'[{host}]' if ':' in host else host}:{server.port or (443 if server.scheme == 'https' else 80)}"
    )
    if not link.reaches(address):
        raise RigError(
            f"{link.destination} opened no tunnel to the API at {address}; "
            "check that kubectl works there, and that its sshd has AllowTcpForwarding on."
        )
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        local = f"127.0.0.1:{free.getsockname()[1]}"
    link.forward(local, address)
    kept = {key: cluster[key] for key in _CLUSTER_KEYS if cluster.get(key)}
    return {"server": f"{server.scheme}://{local}{server.path}", "tls-server-name": host, **kept}


def _docker(link: Link) -> str:
    answer = _ask(link, _FIND_DOCKER)
    if answer.code:
        raise RigError(
            f"Docker on {link.destination} has no socket that you can write to at {answer.stdout}; "
            "start it and join the docker group there, or drop ssh_docker."
        )
    link.forward(str(link.docker_socket), answer.stdout.removeprefix("unix://"))
    return f"unix://{link.docker_socket}"
