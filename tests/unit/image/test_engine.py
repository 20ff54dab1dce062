"""The real SDK and real helper programs, against a small server that speaks Docker's API."""

import base64
import contextlib
import json
import os
import socket
import threading
from http.server import ThreadingHTTPServer

import pytest

from pipeline.errors import RigError
from pipeline.image import logins
from pipeline.image.engine import Engine
from pipeline.image.recipe import recipe_for
from tests.support.handlers import QuietHandler

DIGEST = "sha256:" + "a" * 64
DENIED = (
    "errors:\ndenied: requested access to the resource is denied\nunauthorized: authentication required\n"
)
HELPERS = {
    "good": """echo '{"Username": "me", "Secret": "hush"}'""",
    "stale": "echo 'Your session has expired.'; exit 1",
    "stuck": "exec sleep 60",
}


class Docker(QuietHandler):
    def do_GET(self):
        if self.path.endswith("/version"):
            self.answer(200, {"Version": "28.0.0", "ApiVersion": "1.43", "Arch": "amd64"})
        else:
            self.answer(403, {"message": self.server.refusal})

    def do_POST(self):
        while self.headers["Transfer-Encoding"] and (size := int(self.rfile.readline(), 16)):
            self.rfile.read(size + 2)
        self.rfile.read(2 if self.headers["Transfer-Encoding"] else int(self.headers["Content-Length"] or 0))
        header = self.headers["X-Registry-Config"] or self.headers["X-Registry-Auth"]
        self.server.logins.append(json.loads(base64.urlsafe_b64decode(header)))
        self.answer(200, {"error": "unauthorized"} if "private" in self.path else {"aux": {"Digest": DIGEST}})


@pytest.fixture
def docker(tmp_path, monkeypatch):
    """Gives an engine and its server, for a config.json with these keys."""
    for name, script in HELPERS.items():
        helper = tmp_path / f"docker-credential-{name}"
        helper.write_text(f"#!/bin/sh\necho {name} >>{tmp_path}/asked\n{script}\n")
        helper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    # An engine on this machine is reached whatever these say.
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, "socks5://127.0.0.1:1")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Docker) as server, contextlib.ExitStack() as stack:
        server.logins, server.refusal = [], DENIED
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)

        def open_engine(**config):
            (tmp_path / "config.json").write_text(json.dumps({"auths": {}, **config}))
            engine = Engine(f"tcp://127.0.0.1:{server.server_port}", 30)
            return stack.enter_context(contextlib.closing(engine)), server

        yield open_engine


def test_an_engine_that_is_not_there_is_said_in_plain_words():
    with socket.socket() as deaf, pytest.raises(RigError, match=r"could not connect: Connection refused\.$"):
        deaf.bind(("127.0.0.1", 0))
        Engine(f"tcp://127.0.0.1:{deaf.getsockname()[1]}", 30)


def build(engine, folder, start):
    (folder / "app").write_text("binary")
    engine.build(recipe_for(f"{start}\nCOPY app /\n", "app", "amd64", None, {}), folder / "app", "app:1")


@pytest.mark.parametrize(
    "start", ["FROM base.test/static", "ARG BASE=base.test/static\nFROM ${BASE} AS last"]
)
def test_a_build_asks_only_for_the_registry_of_its_base_image(docker, tmp_path, start):
    engine, server = docker(credsStore="stale", credHelpers={"base.test": "good", "other.test": "stale"})
    build(engine, tmp_path, start)
    assert (tmp_path / "asked").read_text() == "good\n"
    assert server.logins == [
        {"base.test": {"ServerAddress": "base.test", "Username": "me", "Password": "hush"}}
    ]


@pytest.mark.parametrize("helper", ["stale", "stuck", "absent"])
def test_a_broken_helper_stops_nothing_that_needs_no_login(docker, tmp_path, monkeypatch, helper):
    monkeypatch.setattr(logins, "_HELPER_SECONDS", 0.2)
    engine, _ = docker(credsStore=helper)
    build(engine, tmp_path, "FROM scratch")
    build(engine, tmp_path, "FROM localhost:5000/static")
    assert engine.push("localhost:5000/app", "1") == DIGEST


def test_a_broken_helper_is_asked_once_and_is_quoted_when_a_login_was_needed(docker, tmp_path):
    engine, _ = docker(credsStore="stale")
    for refused in (
        lambda: engine.push("private.test/app", "1"),
        lambda: engine.digest_of("private.test/app:1"),
    ):
        with pytest.raises(RigError, match="docker-credential-stale failed: Your session has expired"):
            refused()
    assert (tmp_path / "asked").read_text() == "stale\n"


def test_a_login_in_the_file_itself_is_sent(docker):
    engine, server = docker(auths={"own.test": {"auth": base64.b64encode(b"me:hush").decode()}})
    engine.push("own.test/app", "1")
    assert server.logins[0]["password"] == "hush"


@pytest.mark.parametrize("image", ["me/new:v1", "docker.io/me/new:v1"])
def test_a_repository_that_docker_hub_does_not_have_yet_has_no_release(docker, image):
    engine, _ = docker(credsStore="good")
    assert engine.digest_of(image) is None


@pytest.mark.parametrize(
    ("image", "config", "refusal"),
    [
        ("me/new:v1", {}, DENIED),
        ("me/new:v1", {"credsStore": "good"}, "unauthorized: incorrect username or password"),
        ("other.test/me/new:v1", {"credsStore": "good"}, DENIED),
    ],
)
def test_any_other_refusal_does_not_show_that_a_tag_is_free(docker, image, config, refusal):
    engine, server = docker(**config)
    server.refusal = refusal
    with pytest.raises(RigError, match="could not look up"):
        engine.digest_of(image)
