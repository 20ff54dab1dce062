import contextlib
import os
import threading
from http.server import ThreadingHTTPServer

import pytest

from tests.support.handlers import QuietHandler


class Api(QuietHandler):
    """Says which credentials it was sent, and refuses port-forwards with a status of its own."""

    def do_GET(self):
        status = 418 if "portforward" in self.path else 200
        self.answer(status, {"authorization": self.headers["Authorization"]})


@pytest.fixture
def serve(monkeypatch):
    """Starts servers on loopback, by default an API server, where no proxy variable is set."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with contextlib.ExitStack() as stack:

        def start(handler=Api, tls=None):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def kubeconfig_of():
    def make(cluster, user=None):
        return {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "c", "user": user or {"token": "t"}}],
        }

    return make
