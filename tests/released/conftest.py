import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.released.user import User


@pytest.fixture
def user(tmp_path):
    return User(tmp_path / "project", tmp_path / "cache")


@pytest.fixture
def server():
    """On loopback. It keeps what is posted, and answers a GET as an empty cluster would."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer({"gitVersion": "v1.34.0", "platform": "linux/amd64", "items": [], "metadata": {}})

        def do_POST(self):
            served.posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.answer({})

        def answer(self, document):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.url, served.posted = f"http://127.0.0.1:{served.server_port}", []
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


@pytest.fixture
def empty_cluster(user, server):
    """The flags that name it."""
    kubeconfig = {
        "clusters": [{"name": "empty", "cluster": {"server": server.url}}],
        "users": [{"name": "empty", "user": {"token": "not-a-real-token"}}],
        "contexts": [{"name": "empty", "context": {"cluster": "empty", "user": "empty"}}],
    }
    (user.folder / "empty.json").write_text(json.dumps(kubeconfig))
    return ("--context", "empty", "--kubeconfig", "empty.json")
