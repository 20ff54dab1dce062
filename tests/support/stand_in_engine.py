"""Plays Docker and its registry for a bare cluster, where no image is ever pulled."""

import contextlib
import hashlib
import json
import platform
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import unquote

_ARCH = "amd64" if platform.machine() == "x86_64" else "arm64"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        engine, path = self.server, unquote(self.path)
        if path.endswith("/version"):
            self._reply({"Version": "28.0.0", "ApiVersion": "1.48", "Arch": _ARCH})
        elif digest := next((one for one in engine.pushed if one in path), None):
            self._reply({"Descriptor": {"digest": digest}})
        else:
            self._reply({"message": "manifest unknown"}, 404)

    def do_POST(self):
        engine = self.server
        self._skip_body()
        if "/push" in self.path:
            engine.pushed.append(f"sha256:{hashlib.sha256(self.path.encode()).hexdigest()}")
            self._reply({"aux": {"Digest": engine.pushed[-1]}})
        else:
            engine.building.set()
            engine.may_build.wait(60)
            self._reply({"stream": "Successfully built"})

    def do_DELETE(self):
        self._reply([])

    def _skip_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            return
        while size := int(self.rfile.readline() or b"0", 16):
            self.rfile.read(size + 2)
        self.rfile.readline()

    def _reply(self, message, status=200):
        data = json.dumps(message).encode()
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(data), data))

    def handle(self):
        # Tests kill the client.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class StandInEngine(socketserver.ThreadingUnixStreamServer):
    """A build sets `building`, and lasts until `may_build` is set. `pushed` holds the registry's digests."""

    daemon_threads = True

    def __init__(self, path):
        super().__init__(path, _Handler)
        self.pushed, self.building, self.may_build = [], threading.Event(), threading.Event()
        self.may_build.set()


@contextlib.contextmanager
def stand_in_engine(docker_host):
    with StandInEngine(path := docker_host.removeprefix("unix://")) as engine:
        threading.Thread(target=engine.serve_forever, daemon=True).start()
        try:
            yield engine
        finally:
            engine.shutdown()
            Path(path).unlink()
