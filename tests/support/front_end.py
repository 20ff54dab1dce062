"""An ingress as the incident had it: HTTPS with its own certificate, a bearer token, and /fn{route}."""

import contextlib
import ssl
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from pipeline.process import run


@dataclass
class FrontEnd:
    """`seen` holds the method, path and status of each request."""

    port: int
    ca_file: Path
    seen: list = field(default_factory=list)

    @property
    def url(self):
        return f"https://127.0.0.1:{self.port}/fn{{route}}"


def _certified(folder, names):
    certificate, key = folder / "front-end.crt", folder / "front-end.key"
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    subject = ["-days", "2", "-subj", "/CN=front-end", "-addext", f"subjectAltName={names}"]
    run([*request, *subject, "-keyout", key, "-out", certificate], seconds=30)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return certificate, context


class _Server(ThreadingHTTPServer):
    def handle_error(self, *_):
        """A client that hangs up is no failure of the test."""


@contextlib.contextmanager
def front_end(folder, upstream, token, names="IP:127.0.0.1"):
    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            if self.headers.get("Authorization") != f"Bearer {token}":
                status, content = 401, b"Unauthorized"
            elif not self.path.startswith("/fn/"):
                status, content = 404, b"Not found"
            else:
                try:
                    reply = client.request(
                        self.command, upstream + self.path.removeprefix("/fn"), content=body
                    )
                    status, content = reply.status_code, reply.content
                except httpx.TransportError:
                    status, content = 502, b"Bad gateway"
                # A user's function does not name its pod.
                content = b"done" if status == 200 else content
            served.seen.append((self.command, self.path, status))
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = relay

        def log_message(self, *_):
            pass

    certificate, context = _certified(folder, names)
    with _Server(("127.0.0.1", 0), Handler) as server, httpx.Client(timeout=60, trust_env=False) as client:
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        served = FrontEnd(server.server_port, certificate)
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield served
        finally:
            server.shutdown()
            thread.join()
