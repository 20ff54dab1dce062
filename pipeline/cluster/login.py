"""A kubeconfig's `exec` plugin. The client's own way has no deadline, and goes on without a login when it fails."""

import base64
import json
import os
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pipeline.errors import RigError
from pipeline.evidence import Json

_SECONDS = 60
# Someone may have to open a browser, or find a code.
_INTERACTIVE_SECONDS = 300
_RENEW_BEFORE = timedelta(minutes=1)
_CERTIFICATE = {"clientCertificateData": "client-certificate-data", "clientKeyData": "client-key-data"}
_EXTENSION = "client.authentication.k8s.io/exec"


class ExecLogin:
    """Runs the plugin at once, and again whenever its token is about to expire."""

    def __init__(self, plugin: Json, cluster: Json) -> None:
        self._plugin, self._cluster = plugin, cluster
        self._name = f"The kubeconfig's login plugin {Path(str(plugin.get('command'))).name}"
        self._renewing = threading.Lock()
        self._status, self._expiry = self._ask()

    def certificate(self) -> Json:
        """As a kubeconfig's user holds it; empty if the plugin gave only a token."""
        return {
            key: base64.b64encode(self._status[field].encode()).decode()
            for field, key in _CERTIFICATE.items()
            if self._status.get(field)
        }

    def headers(self) -> dict[str, str]:
        if not self._status.get("token"):
            return {}
        with self._renewing:
            if self._expiry and self._expiry - _RENEW_BEFORE < datetime.now(UTC):
                self._status, self._expiry = self._ask()
            return {"authorization": f"Bearer {self._status.get('token')}"}

    def _ask(self) -> tuple[Json, datetime | None]:
        printed = self._run()
        try:
            status: Json = json.loads(printed)["status"]
            expires = status.get("expirationTimestamp")
            if status.get("token") or all(map(status.get, _CERTIFICATE)):
                return status, datetime.fromisoformat(expires).astimezone(UTC) if expires else None
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        # What it printed is not quoted, as it may hold a credential.
        raise RigError(f"{self._name} printed no token and no certificate. Check it with kubectl.")

    def _run(self) -> bytes:
        plugin = self._plugin
        at_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
        interactive = at_terminal and plugin.get("interactiveMode") != "Never"
        seconds = _INTERACTIVE_SECONDS if at_terminal else _SECONDS
        env = {str(one.get("name")): str(one.get("value")) for one in plugin.get("env") or ()}
        try:
            # Not process.run, which would take the terminal from a plugin that must ask or show something.
            done = subprocess.run(
                [str(word) for word in (plugin.get("command"), *(plugin.get("args") or ()))],
                env={**os.environ, **env, "KUBERNETES_EXEC_INFO": self._request(interactive)},
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=None if at_terminal else subprocess.PIPE,
                timeout=seconds,
                check=False,
            )
        except OSError as error:
            hint = " ".join(str(plugin.get("installHint") or "Install it, or put it on PATH.").split())
            raise RigError(f"{self._name} cannot be run: {error.strerror}. {hint}") from error
        except subprocess.TimeoutExpired as error:
            raise RigError(f"{self._name} gave no answer in {seconds:g} s{_words(error.stderr)}.") from None
        if done.returncode:
            words = "; its own words are above" if at_terminal else _words(done.stderr)
            raise RigError(f"{self._name} failed with exit code {done.returncode}{words}.")
        return done.stdout

    def _request(self, interactive: bool) -> str:
        spec: Json = {"interactive": interactive}
        if self._plugin.get("provideClusterInfo"):
            extensions = self._cluster.get("extensions") or ()
            config = next((one.get("extension") for one in extensions if one.get("name") == _EXTENSION), None)
            spec["cluster"] = {**self._cluster, "config": config}
        request = {"apiVersion": self._plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
        return json.dumps(request, default=str)


def _words(stderr: bytes | None) -> str:
    said = " ".join((stderr or b"").decode(errors="replace").split())[-400:].rstrip(".")
    return f": {said}" if said else ""
