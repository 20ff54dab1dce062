"""A second registry on the lab's loopback or this machine's, which wants a password for every push and pull."""

import base64
import contextlib
import json
import subprocess
from dataclasses import dataclass

from pipeline.lab.tools.conda import conda_tool
from pipeline.lab.tools.debian import unpacked
from pipeline.progress import Progress
from pipeline.waiting import wait_until
from tests.support.sshd import free_port

USER, PASSWORD = "pusher", "push-password-7c2e"
# The registry reads bcrypt alone, which Python's own library cannot write.
PASSWORD_HASH = "$2b$04$abcdefghijklmnopqrstuuEUvWu5j9EAcMk.R0GGO6a5ivCfMH54K"


@dataclass(frozen=True)
class PrivateRegistry:
    """`address` is its name for the lab's Docker engine and node."""

    address: str

    def docker_config(self, password=PASSWORD):
        """The text of a config.json, as `docker login` writes it."""
        auth = base64.b64encode(f"{USER}:{password}".encode()).decode()
        return json.dumps({"auths": {self.address: {"auth": auth}}})

    def push(self, archive, name, config):
        """For one that is `outside`. `config` is the folder of a config.json."""
        login = f"--authfile={config}/config.json"
        argv = [
            conda_tool("skopeo", Progress()),
            "--insecure-policy",
            "copy",
            login,
            "--dest-tls-verify=false",
        ]
        subprocess.run([*argv, f"docker-archive:{archive}", f"docker://{name}"], check=True, timeout=120)


@contextlib.contextmanager
def private_registry(lab, folder, *, outside=False):
    folder.mkdir(parents=True, exist_ok=True)
    port, log = free_port(), folder / "registry.log"
    (folder / "htpasswd").write_text(f"{USER}:{PASSWORD_HASH}\n")
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "images")}},
        "http": {"addr": f"127.0.0.1:{port}"},
        "auth": {"htpasswd": {"realm": "private", "path": str(folder / "htpasswd")}},
    }
    (folder / "registry.yml").write_text(json.dumps(config))
    program = unpacked(["docker-registry"], Progress()) / "usr/bin/docker-registry"
    with log.open("wb") as output:
        argv = [*(() if outside else lab.enter), program, "serve", folder / "registry.yml"]
        server = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        wait_until(lambda: "listening on" in log.read_text() or server.poll() is not None, "the registry", 30)
        assert server.poll() is None, log.read_text()
        yield PrivateRegistry(f"localhost:{port}")
    finally:
        server.terminate()
        server.wait(30)
