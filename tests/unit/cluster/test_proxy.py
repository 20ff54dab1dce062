import base64
import contextlib
import select
import socket
import ssl

import pytest

from pipeline.cluster.commands import run_with_cluster
from pipeline.cluster.connection import Connection
from pipeline.cluster.forward import Forward
from pipeline.cluster.install import Installer
from pipeline.cluster.proxy import proxy_for
from pipeline.errors import RigError
from pipeline.process import run
from pipeline.settings.target import Target
from tests.support.handlers import QuietHandler

HOST = "api.cluster.test"
LOGIN = "Basic " + base64.b64encode(b"me:p@ss").decode()


class Tunnel(QuietHandler):
    def do_CONNECT(self):
        self.server.logins.append(self.headers["Proxy-Authorization"])
        self.send_response(200 if self.server.logins[-1] == LOGIN else 407)
        self.end_headers()
        if self.server.logins[-1] != LOGIN:
            return
        port = int(self.path.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as far, contextlib.suppress(OSError):
            other = {far: self.connection, self.connection: far}
            while (ready := select.select(list(other), [], [], 30)[0]) and (data := ready[0].recv(65536)):
                other[ready[0]].sendall(data)


@pytest.fixture
def network(serve, tmp_path, monkeypatch):
    """An API server's entry, a proxy's address, and the logins that the proxy has seen."""
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    making = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={HOST}"
    run(
        [*making.split(), "-addext", f"subjectAltName=DNS:{HOST}", "-keyout", key, "-out", certificate],
        seconds=60,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    api, proxy = serve(tls=tls), serve(Tunnel)
    proxy.logins = []
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *more, **how: resolve("127.0.0.1", *more, **how))
    cluster = {"server": f"https://{HOST}:{api.server_port}", "certificate-authority": str(certificate)}
    return cluster, f"127.0.0.1:{proxy.server_port}", proxy.logins


@pytest.mark.parametrize(
    ("variables", "named", "lab", "proxied"),
    [
        ({"HTTPS_PROXY": "http://{}"}, False, False, True),
        ({"https_proxy": "{}"}, False, False, True),
        ({"HTTPS_PROXY": "http://{}"}, False, True, False),
        ({"HTTP_PROXY": "http://{}"}, False, False, False),
        ({"HTTPS_PROXY": "http://{}", "NO_PROXY": "other, .cluster.test"}, False, False, False),
        ({"NO_PROXY": "*"}, True, False, True),
    ],
    ids=["variable", "no scheme", "the lab", "for http only", "NO_PROXY", "proxy-url"],
)
def test_calls_and_port_forwards_take_the_same_way(
    network, kubeconfig_of, monkeypatch, variables, named, lab, proxied
):
    cluster, proxy, logins = network
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(f"me:p%40ss@{proxy}"))
    if named:
        cluster["proxy-url"] = f"http://me:p%40ss@{proxy}"

    with contextlib.ExitStack() as stack:
        kube = Connection(Target(lab=lab), kubeconfig_of(cluster), "", stack).kube
        assert kube.json("GET", "/version") == {"authorization": "Bearer t"}
        forward = stack.enter_context(Forward(kube, "default", "pod", 80))
        with socket.create_connection(("127.0.0.1", int(forward.url.rpartition(":")[2])), 30) as caller:
            caller.recv(1)

    assert "answered 418" in forward.problem
    assert logins == [LOGIN, LOGIN] * proxied


def test_a_proxy_that_refuses_is_named_without_its_password(network, kubeconfig_of, monkeypatch):
    cluster, proxy, _ = network
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:hush@{proxy}")
    with (
        contextlib.ExitStack() as stack,
        pytest.raises(RigError, match=f"the proxy http://{proxy}: .*407") as failed,
    ):
        Connection(Target(lab=False), kubeconfig_of(cluster), "", stack).kube.json("GET", "/version")
    assert "hush" not in str(failed.value)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.2", "[::1]", "10.1.2.3"])
def test_loopback_and_the_networks_of_no_proxy_are_reached_directly(monkeypatch, host):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", "10.0.0.0/8")
    assert proxy_for({"server": f"https://{host}:6443"}) is None


@pytest.mark.parametrize(("lab", "hosts"), [(True, f"{HOST},127.0.0.1,theirs"), (False, "127.0.0.1,theirs")])
def test_helm_and_the_users_commands_bypass_the_proxy_for_the_lab(
    kubeconfig_of, monkeypatch, tmp_path, lab, hosts
):
    monkeypatch.setenv("NO_PROXY", "theirs")
    script, kubeconfig = tmp_path / "helm", kubeconfig_of({"server": f"https://{HOST}:6443"})
    script.write_text('#!/bin/sh\nprintf %s "$NO_PROXY"\n')
    script.chmod(0o755)

    assert Installer(None, kubeconfig, Target(lab=lab), script)._helm("list") == hosts
    assert run_with_cluster([script], kubeconfig, Target(lab=lab), "default").stdout == hosts
