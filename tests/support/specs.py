"""A user's spec folder, and an image for it that is not our runtime."""

import hashlib
import io
import json
import subprocess
import tarfile
from pathlib import Path

import yaml

from pipeline.lab.tools.go import go_for
from pipeline.progress import Progress

# It answers with its code in capitals.
SERVER = """package main

import (
	"bytes"
	"net/http"
	"os"
)

func main() {
	http.HandleFunc("/v2/specialize", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		code, _ := os.ReadFile("/userfunc/deployarchive")
		w.Header().Set("Content-Type", "text/shout")
		w.Write(bytes.ToUpper(code))
	})
	http.ListenAndServe(":8888", nil)
}
"""


def thing(kind, name, namespace="tenant", **spec):
    return {
        "apiVersion": "fission.io/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec,
    }


def objects(image):
    own = {"name": "shout", "namespace": "tenant"}
    strategy = {"StrategyType": "execution", "ExecutionStrategy": {"ExecutorType": "poolmgr"}}
    return [
        {"kind": "ArchiveUploadSpec", "name": "code", "include": ["hello.txt"]},
        thing(
            "Environment", "shout", version=3, poolsize=1, terminationGracePeriod=0, runtime={"image": image}
        ),
        thing("Package", "shout", environment=own, deployment={"type": "url", "url": "archive://code"}),
        thing("Function", "shout", environment=own, package={"packageref": own}, InvokeStrategy=strategy),
        thing(
            "HTTPTrigger",
            "shout",
            relativeurl="/shout",
            methods=["GET"],
            functionref={"type": "name", "name": "shout"},
        ),
    ]


def write_specs(project, documents, *, for_cli=True):
    (project / "specs").mkdir(parents=True)
    (project / "hello.txt").write_text("hello")
    config = {"apiVersion": "fission.io/v1", "kind": "DeploymentConfig", "name": "shop", "uid": "1"}
    (project / "specs/all.yaml").write_text(
        yaml.safe_dump_all([config, *documents] if for_cli else documents)
    )
    return project / "specs"


def tar_of(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def write_image(file, names, program=b""):
    """As `docker save` does."""
    layer = tar_of({"server": program})
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Entrypoint": ["/server"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    listing = [{"Config": "config.json", "RepoTags": names, "Layers": ["layer.tar"]}]
    parts = {
        "layer.tar": layer,
        "config.json": json.dumps(config).encode(),
        "manifest.json": json.dumps(listing).encode(),
    }
    file.write_bytes(tar_of(parts))
    return file


def compiled_server(folder):
    Path(folder, "main.go").write_text(SERVER)
    go = go_for("module server\ngo 1.21\n", Progress())
    command = [
        "env",
        "CGO_ENABLED=0",
        *(f"{k}={v}" for k, v in go.env.items()),
        go.path,
        "build",
        "-trimpath",
    ]
    subprocess.run([*command, "-o", "server", "main.go"], cwd=folder, check=True, timeout=600)
    return Path(folder, "server").read_bytes()
