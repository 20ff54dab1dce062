"""Small real pods and images, for tests of the lab itself."""

import io
import json
import subprocess
import sys
import tarfile

import docker

from pipeline.lab.tools.debian import unpacked
from pipeline.paths import resource
from pipeline.process import run
from pipeline.progress import Progress


def task(*words):
    argv = [sys.executable, resource("tasks.py"), *words]
    return subprocess.run(argv, capture_output=True, text=True, timeout=600, check=False)


def kubectl_argv(lab, *words):
    return [
        lab.bin_dir / "kubectl",
        f"--kubeconfig={lab.kubeconfig}",
        f"--cache-dir={lab.state_dir}/kube",
        *words,
    ]


def kubectl(lab, *words, stdin="", check=True):
    return run(kubectl_argv(lab, *words), seconds=120, stdin=stdin.encode(), check=check)


def push_shell(lab, repository, tag="1"):
    """Builds busybox onto the lab's base image, and returns it by digest. Each tag has a layer of its own."""
    busybox = next(unpacked(["busybox-static"], Progress()).glob("**/bin/busybox"))
    recipe = f"FROM {lab.base_image}\nCOPY busybox /bin/\nCOPY tag /\n"
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as archive:
        archive.add(busybox, "busybox")
        for name, text in (("Dockerfile", recipe), ("tag", tag)):
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    context.seek(0)
    name = f"{lab.registry}/{repository}"
    with docker.APIClient(lab.docker_host) as engine:
        said = list(
            engine.build(fileobj=context, custom_context=True, tag=f"{name}:{tag}", rm=True, decode=True)
        )
        said += engine.push(name, tag, stream=True, decode=True, auth_config={})
        assert not [message for message in said if "errorDetail" in message]
        return engine.inspect_image(f"{name}:{tag}")["RepoDigests"][0]


def pod(name, image, script):
    container = {"name": "main", "image": image, "command": ["/bin/busybox", "sh", "-c", script]}
    spec = {"containers": [container], "restartPolicy": "Never", "terminationGracePeriodSeconds": 1}
    return json.dumps(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": name}}, "spec": spec}
    )


def start_pod(lab, namespace, name, image, script="sleep 600"):
    kubectl(lab, "-n", namespace, "create", "-f", "-", stdin=pod(name, image, script))
    kubectl(lab, "-n", namespace, "wait", "--for=condition=Ready", f"pod/{name}", "--timeout=60s")
