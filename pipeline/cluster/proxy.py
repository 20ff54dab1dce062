"""Which proxy, if any, leads to an API server. The rules are kubectl's."""

import base64
import contextlib
import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from kubernetes.client.rest import should_bypass_proxies

from pipeline.errors import RigError
from pipeline.evidence import Json

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


@dataclass(frozen=True)
class Proxy:
    """`url` has a port and no password, so it is fit to show."""

    url: str
    headers: dict[str, str] = field(repr=False)


def proxy_for(cluster: Json) -> Proxy | None:
    """`cluster` is a kubeconfig's entry. Its proxy-url outranks every variable."""
    if named := cluster.get("proxy-url"):
        return _parsed(str(named), "The kubeconfig's proxy-url")
    server = str(cluster.get("server", ""))
    variable = "HTTP_PROXY" if server.startswith("http://") else "HTTPS_PROXY"
    if not (named := _variable(variable)) or on_loopback(server):
        return None
    return None if should_bypass_proxies(server, _variable("NO_PROXY")) else _parsed(named, variable)


def no_proxy_env(kubeconfig: Json, *, direct: bool) -> dict[str, str]:
    """For a child: no proxy can reach our port-forwards, or a `direct` server such as the lab's."""
    servers = [urlsplit(entry["cluster"]["server"]).hostname for entry in kubeconfig["clusters"] if direct]
    theirs = _variable("NO_PROXY")
    # Many programs understand `*` only when it stands alone.
    hosts = theirs if theirs == "*" else ",".join(filter(None, (*servers, "127.0.0.1", theirs)))
    return dict.fromkeys(("NO_PROXY", "no_proxy"), hosts)


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def on_loopback(server: str) -> bool:
    host = urlsplit(server).hostname or ""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _parsed(text: str, origin: str) -> Proxy:
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        port = url.port or _PORTS[url.scheme]
    except (ValueError, KeyError):
        port = 0
    if not port or not url.hostname:
        # Not quoted, as it may hold a password.
        raise RigError(f"{origin} is not a proxy's address, such as http://host:3128.")
    host = f"[{url.hostname}]" if ":" in url.hostname else url.hostname
    login = base64.b64encode(f"{unquote(url.username or '')}:{unquote(url.password or '')}".encode())
    headers = {"proxy-authorization": f"Basic {login.decode()}"} if url.username else {}
    return Proxy(f"{url.scheme}://{host}:{port}", headers)
