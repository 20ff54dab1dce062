"""A bare cluster: the lab's etcd and API server on loopback, with no node and no controller."""

import contextlib
import secrets
import shutil
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

import httpx
import yaml

from pipeline.lab.programs import gather
from pipeline.paths import resource
from pipeline.progress import Progress
from pipeline.waiting import wait_until
from tests.support.sshd import free_port

CONTEXT = "bare"


@dataclass(frozen=True)
class BareServer:
    """It has the attributes of a lab that `Cluster` and `write_target` read."""

    state_dir: Path
    bin_dir: Path
    address: str
    api: httpx.Client
    context = CONTEXT
    registry = "registry.invalid"
    base_image = "registry.invalid/static:1"

    @property
    def kubeconfig(self):
        return self.state_dir / "kubeconfig"

    @property
    def docker_host(self):
        return f"unix://{self.state_dir}/docker.sock"


@contextlib.contextmanager
def bare_server(folder):
    path, token = gather(Progress()).path, secrets.token_hex(16)
    client, peer, address = (f"127.0.0.1:{free_port()}" for _ in range(3))
    key, certificate = folder / "accounts.key", folder / "apiserver.crt"
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    make_key = ["openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", key]
    subprocess.run(make_key, env={"PATH": path}, check=True, timeout=30)
    with contextlib.ExitStack() as stack:
        log, servers = stack.enter_context((folder / "servers.log").open("ab")), []

        def start(*argv):
            server = subprocess.Popen(argv, env={"PATH": path}, stdout=log, stderr=log)
            servers.append(stack.enter_context(server))
            stack.callback(server.kill)

        def wait_for(probe, what):
            def answered():
                assert all(one.poll() is None for one in servers), Path(log.name).read_text()[-3000:]
                with contextlib.suppress(httpx.TransportError, OSError):
                    return probe()

            return wait_until(answered, what, 120)

        start(
            "etcd",
            f"--data-dir={folder}/etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls=http://{client}",
            f"--advertise-client-urls=http://{client}",
            f"--listen-peer-urls=http://{peer}",
        )
        start(
            "kube-apiserver",
            f"--etcd-servers=http://{client}",
            f"--cert-dir={folder}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={address.partition(':')[2]}",
            # It refuses to publish a loopback address as an endpoint.
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            f"--token-auth-file={folder}/tokens.csv",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            # No controller makes the account that this would ask of every pod.
            "--disable-admission-plugins=ServiceAccount",
        )
        # The key is written after the certificate.
        wait_for((folder / "apiserver.key").exists, "the API server's certificate")
        api = httpx.Client(
            base_url=f"https://{address}",
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=certificate),
            trust_env=False,
            timeout=30,
        )
        stack.enter_context(api)
        wait_for(lambda: api.get("/readyz").is_success, "the API server")
        api.post("/api/v1/namespaces", json={"metadata": {"name": "fission"}}).raise_for_status()
        for file in resource("sample/tree/crds/v1").glob("*.yaml"):
            definition = yaml.safe_load(file.read_text())
            api.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json=definition)
            served = f"/apis/fission.io/v1/{definition['spec']['names']['plural']}"
            wait_for(lambda served=served: api.get(served).is_success, served)
        bare = BareServer(folder, Path(shutil.which("kubectl", path=path)).parent, address, api)
        cluster = {"server": f"https://{address}", "certificate-authority": str(certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": CONTEXT,
            "clusters": [{"name": CONTEXT, "cluster": cluster}],
            "users": [{"name": CONTEXT, "user": {"token": token}}],
            "contexts": [{"name": CONTEXT, "context": {"cluster": CONTEXT, "user": CONTEXT}}],
        }
        bare.kubeconfig.write_text(yaml.safe_dump(config))
        yield bare
