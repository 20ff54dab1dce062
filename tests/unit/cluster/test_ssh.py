"""Real ssh, sshd and kubectl. An HTTPS server that wants a token stands where the API would."""

import base64
import contextlib
import json
import os
import pty
import select
import signal
import ssl
import subprocess
import sys
import termios
from pathlib import Path

import httpx
import pytest

from pipeline.cluster.ssh import open_ssh
from pipeline.errors import PipelineError, RigError, UsageError
from pipeline.lab.tools.conda import conda_tool
from pipeline.lab.tools.debian import has_apt
from pipeline.process import run
from pipeline.progress import Progress
from pipeline.settings.target import Target
from pipeline.waiting import wait_until
from tests.support.front_end import front_end
from tests.support.sshd import Sshd, free_port, listening, processes

pytestmark = pytest.mark.skipif(not has_apt(), reason="sshd is unpacked from a Debian package")

TOKEN = "api-secret-5d1c"
ROOT = Path(__file__).parents[3]

# Holds a tunnel open as a run does: after an interrupt, it still needs it.
HOLDER = """
import socket, sys, time
from pipeline.cluster.ssh import open_ssh
from pipeline.errors import Interrupted
from pipeline.progress import Progress
from pipeline.signals import interrupts_raised
from pipeline.settings.target import Target

class Warnings(Progress):
    warn = print

target = Target(lab=False, ssh=sys.argv[1], ssh_args=tuple(sys.argv[2:]))
with interrupts_raised(), open_ssh(target, Warnings()) as access:
    port = int(access.kubeconfig["clusters"][0]["cluster"]["server"].rpartition(":")[2])
    try:
        print("open", flush=True)
        time.sleep(60)
    except Interrupted:
        time.sleep(0.3)
        socket.create_connection(("127.0.0.1", port)).close()
        print("restored")
"""


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with front_end(tmp_path_factory.mktemp("api"), "", TOKEN, names="DNS:localhost") as server:
        yield server


def furnish(host, api, user=None, path="kubeconfig", **cluster):
    cluster = {
        "server": f"https://localhost:{api.port}",
        "certificate-authority": str(api.ca_file),
        **cluster,
    }
    config = {
        "current-context": "prod",
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "u", "user": user or {"token": TOKEN}}, {"name": "v", "user": {"token": "other"}}],
        "contexts": [
            {"name": "prod", "context": {"cluster": "c", "user": "u"}},
            {"name": "it's $staging", "context": {"cluster": "c", "user": "v"}},
        ],
    }
    (host.home / path).write_text(json.dumps(config))
    host.give(conda_tool("kubectl", Progress()), host.home / "kubeconfig")


@pytest.fixture
def host(tmp_path, api):
    with Sshd(tmp_path / "sshd") as server:
        furnish(server, api)
        yield server


def opened(host, *options, **settings):
    settings = {
        "ssh": host.destination,
        "ssh_args": (*host.ssh_args, "-oBatchMode=yes", *options),
        **settings,
    }
    return open_ssh(Target("prod", lab=False, **settings), Progress())


def refusal(host, *options, **settings):
    with pytest.raises(PipelineError) as caught, opened(host, *options, **settings):
        pass
    assert TOKEN not in str(caught.value) + caught.value.detail
    return caught.value


def admitted(access):
    """Whether the server is reached, proves its name, and accepts the token."""
    cluster, user = access.kubeconfig["clusters"][0]["cluster"], access.kubeconfig["users"][0]["user"]
    trust = ssl.create_default_context(
        cadata=base64.b64decode(cluster["certificate-authority-data"]).decode()
    )
    with httpx.Client(verify=trust, trust_env=False) as client, contextlib.suppress(httpx.TransportError):
        headers, name = {"Authorization": f"Bearer {user['token']}"}, cluster["tls-server-name"]
        return (
            client.get(cluster["server"], headers=headers, extensions={"sni_hostname": name}).status_code
            != 401
        )
    return False


def clients(host):
    return [line for _, _, line in processes() if line.startswith("ssh ") and host.ssh_args[1] in line]


def test_the_api_is_reached_with_the_kubeconfig_that_a_login_shell_finds(host, api):
    with opened(host) as access:
        assert admitted(access)
        assert access.kubeconfig["current-context"] == "prod"
        assert access.server == f"https://localhost:{api.port}"
        port = int(access.kubeconfig["clusters"][0]["cluster"]["server"].rpartition(":")[2])
        assert port != api.port
        assert not any(TOKEN in line for _, _, line in processes())
        assert TOKEN not in repr(access)
        assert clients(host)
    assert not clients(host)
    assert not listening(port)


def test_kubeconfig_and_context_are_those_of_the_host(host, api):
    furnish(host, api, path="my config")
    (host.home / "kubeconfig").unlink()
    with opened(host, kubeconfig=Path("~/my config"), context="it's $staging") as access:
        assert access.kubeconfig["users"] == [{"name": "it's $staging", "user": {"token": "other"}}]


def test_a_token_file_is_read_on_the_host(host, api):
    (host.home / "token").write_text(TOKEN + "\n")
    furnish(host, api, {"tokenFile": str(host.home / "token")})
    with opened(host) as access:
        assert access.kubeconfig["users"][0]["user"] == {"token": TOKEN}


def test_a_jump_host_in_the_users_config_is_used(host):
    with opened(host, "-oRemoteCommand=tmux", "-oRequestTTY=force", ssh=host.jump_destination) as access:
        assert admitted(access)
        assert len(clients(host)) == 2
    wait_until(lambda: not clients(host), "both ssh processes to end", 10)


def test_a_dropped_tunnel_reopens_at_the_same_address(host):
    with opened(host) as access:
        host.stop()
        assert not admitted(access)
        host.start()
        assert wait_until(lambda: admitted(access), "the tunnel", 20)


def test_a_credential_plugin_is_explained_and_not_run(host, api, tmp_path):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"}
    furnish(host, api, {"exec": {**plugin, "command": "touch", "args": [str(tmp_path / "ran")]}})
    assert "the program touch" in str(refusal(host))
    assert not (tmp_path / "ran").exists()


def test_a_context_that_the_host_lacks_is_bad_usage(host):
    error = refusal(host, context="nowhere")
    assert isinstance(error, UsageError)
    assert "nowhere" in str(error)


def test_a_host_without_kubectl_is_told_apart(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/sh").symlink_to("/bin/sh")
    with Sshd(tmp_path / "sshd", f"SetEnv=PATH={tmp_path}/bin") as host:
        (host.home / ".profile").write_text(f"PATH={tmp_path}/bin\n")
        assert "has no kubectl" in str(refusal(host))


def test_an_unknown_host_key_stops_the_login(host):
    host.known_hosts.write_text("")
    error = refusal(host)
    assert isinstance(error, RigError)
    assert "Host key verification failed" in str(error)


def test_an_api_that_the_host_cannot_reach_is_named(host, api):
    port = free_port()
    furnish(host, api, server=f"https://127.0.0.1:{port}")
    assert f"no tunnel to the API at 127.0.0.1:{port}" in str(refusal(host))


def test_a_host_without_docker_is_named(host):
    assert "no-docker.sock" in str(refusal(host, ssh_docker=True))


def holder_command(host):
    return [sys.executable, "-c", HOLDER, host.destination, *host.ssh_args]


@contextlib.contextmanager
def holder(host):
    with subprocess.Popen(
        holder_command(host), cwd=ROOT, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as child:
        try:
            assert child.stdout.readline() == "open\n"
            yield child
        finally:
            child.kill()


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
def test_the_tunnel_outlasts_a_signal_to_the_whole_process_group(host, signum):
    with holder(host) as child:
        os.killpg(child.pid, signum)
        assert child.communicate(timeout=30)[0] == "restored\n"


def test_nothing_outlives_a_killed_run(host):
    with holder(host) as child:
        folder = Path(clients(host)[0].partition(" -S ")[2].split()[0]).parent
        assert folder.exists()
        child.kill()
    wait_until(lambda: not clients(host) and not folder.exists(), "ssh and its folder to go", 10)


@contextlib.contextmanager
def on_a_terminal(host):
    run(["ssh-keygen", "-p", "-a", "1", "-N", "open sesame", "-f", host.key], seconds=30)
    ours, theirs = pty.openpty()
    argv = ["setsid", "--ctty", *holder_command(host)]
    shown = bytearray()

    def answer(prompt, reply):
        def prompted():
            if select.select([ours], [], [], 0)[0]:
                shown.extend(os.read(ours, 4096))
            return prompt in shown

        wait_until(prompted, repr(prompt), 30, 0.02)
        os.write(ours, reply)

    with subprocess.Popen(argv, cwd=ROOT, stdin=theirs, stdout=theirs, stderr=theirs) as child:
        try:
            yield child, answer, theirs
        finally:
            child.kill()
            os.close(ours)
            os.close(theirs)


def test_ssh_asks_on_the_terminal_for_the_host_key_and_once_for_the_passphrase(host):
    host.known_hosts.write_text("")
    with on_a_terminal(host) as (child, answer, _):
        answer(b"continue connecting", b"yes\n")
        answer(b"passphrase", b"open sesame\n")
        answer(b"open\r\n", b"\x03")
        answer(b"restored", b"")
        assert child.wait(30) == 0


def test_ctrl_c_at_the_passphrase_leaves_the_echo_on(host):
    with on_a_terminal(host) as (child, answer, terminal):
        answer(b"passphrase", b"\x03")
        child.wait(30)
        assert termios.tcgetattr(terminal)[3] & termios.ECHO
        assert not clients(host)
