import contextlib
import json
from pathlib import Path

import pytest

from pipeline.cluster import login
from pipeline.cluster.kube import Kube
from pipeline.errors import RigError


@pytest.fixture
def kube_with(serve, kubeconfig_of, tmp_path):
    def make(script, scheme="http"):
        plugin = tmp_path / "cloud-login"
        if script:
            plugin.write_text(f"#!/bin/sh\ncd {tmp_path}\n{script}\n")
            plugin.chmod(0o755)
        entry = {"command": str(plugin), "apiVersion": "client.authentication.k8s.io/v1", "args": ["a"]}
        user = {"exec": entry | {"env": [{"name": "WHO", "value": "b"}]}}
        server = f"{scheme}://127.0.0.1:{serve().server_port}"
        return contextlib.closing(Kube(kubeconfig_of({"server": server}, user), tmp_path))

    return make


def prints(**status):
    return f"cat <<END\n{json.dumps({'status': status})}\nEND"


@pytest.mark.parametrize(
    ("script", "ending"),
    [
        (
            "echo hush; printf 'Token expired.\\nLog in.\\n' >&2; exit 3",
            "failed with exit code 3: Token expired. Log in.",
        ),
        ("echo hush", "printed no token and no certificate. Check it with kubectl."),
        (None, "cannot be run: No such file or directory. Install it, or put it on PATH."),
    ],
)
def test_a_failing_plugin_is_named_with_its_own_words(kube_with, caplog, script, ending):
    with pytest.raises(RigError) as failed:
        kube_with(script)
    assert (str(failed.value), caplog.text) == (f"The kubeconfig's login plugin cloud-login {ending}", "")


def test_a_plugin_that_hangs_is_given_up(kube_with, monkeypatch):
    monkeypatch.setattr(login, "_SECONDS", 0.1)
    with pytest.raises(RigError, match="gave no answer"):
        kube_with("exec sleep 60")


@pytest.mark.parametrize(("year", "runs"), [(2999, 1), (2001, 2)])
def test_the_token_is_sent_and_is_renewed_only_when_it_expires(kube_with, year, runs):
    status = prints(token="$1$WHO$(grep -c . runs)", expirationTimestamp=f"{year}-01-01T00:00:00Z")
    with kube_with(f"echo run >>runs\n{status}") as kube:
        assert kube.json("GET", "/version") == {"authorization": f"Bearer ab{runs}"}


def test_a_plugins_certificate_is_the_clients(kube_with):
    with kube_with(prints(clientCertificateData="mine", clientKeyData="key"), "https") as kube:
        files = (kube.configuration.cert_file, kube.configuration.key_file)
        assert [Path(file).read_text() for file in files] == ["mine", "key"]
