"""A pod's port on our loopback, through the API server."""

import contextlib
import select
import socket
import ssl
import threading
from typing import Self

import websocket
from kubernetes.stream import ws_client

from pipeline.cluster.kube import Kube, path_of
from pipeline.errors import RigError

_DATA, _ERROR = 0, 1


class Forward:
    """Each connection to `url` gets its own stream. `problem` says why the last one broke."""

    def __init__(self, kube: Kube, namespace: str, pod: str, port: int) -> None:
        self._kube = kube
        self._path = path_of("pods", namespace, pod) + "/portforward"
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._closed = threading.Event()
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.problem = ""

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()

    def _accept(self) -> None:
        with self._listener:
            self._listener.settimeout(0.5)
            while not self._closed.is_set():
                with contextlib.suppress(OSError):
                    local, _ = self._listener.accept()
                    threading.Thread(target=self._serve, args=(local,), daemon=True).start()

    def _serve(self, local: socket.socket) -> None:
        with local:
            try:
                local.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                stream = self._open()
                try:
                    self._pump(local, stream)
                finally:
                    stream.shutdown()  # type: ignore[no-untyped-call]
            except websocket.WebSocketBadStatusException as error:
                self.problem = f"the API server answered {error.status_code} to a port-forward"
            except (websocket.WebSocketException, OSError, RigError) as error:
                self.problem = f"the port-forward broke: {error}"

    def _open(self) -> websocket.WebSocket:
        if (proxy := self._kube.proxy) and not proxy.url.startswith("http://"):
            raise OSError(f"it needs an http:// proxy, not {proxy.url}")
        url, headers = self._kube.signed(self._path, {"ports": str(self._port)})
        headers = {name.lower(): value for name, value in headers.items()}
        headers["sec-websocket-protocol"] = "v4.channel.k8s.io"
        address = ws_client.get_websocket_url(url)  # type: ignore[no-untyped-call]
        stream: websocket.WebSocket = ws_client.create_websocket(self._kube.configuration, address, headers)  # type: ignore[no-untyped-call]
        stream.settimeout(30)
        return stream

    def _pump(self, local: socket.socket, stream: websocket.WebSocket) -> None:
        # A channel's first frame only repeats the port number.
        greeted: set[int] = set()
        while not self._closed.is_set() and (remote := stream.sock):
            buffered = isinstance(remote, ssl.SSLSocket) and remote.pending()
            ready = [remote] if buffered else select.select([local, remote], [], [], 0.5)[0]
            if local in ready:
                if not (data := local.recv(65536)):
                    return
                stream.send_binary(bytes([_DATA]) + data)
            if remote not in ready:
                continue
            opcode, frame = stream.recv_data(control_frame=True)
            if opcode == websocket.ABNF.OPCODE_CLOSE:
                return
            if opcode != websocket.ABNF.OPCODE_BINARY or not frame:
                continue
            if frame[0] not in greeted:
                greeted.add(frame[0])
            elif frame[0] == _ERROR:
                self.problem = f"the pod refused the port-forward: {frame[1:].decode(errors='replace')}"
                return
            else:
                local.sendall(frame[1:])
