"""OpenSSH's own sshd on loopback, for one account whose home is a test's folder."""

import contextlib
import os
import signal
import socket
import subprocess
from pathlib import Path

from pipeline.lab.tools.debian import unpacked
from pipeline.process import run
from pipeline.progress import Progress
from pipeline.waiting import wait_until

USER = "operator"

# As root, sshd insists on /run/sshd. It gets a /run of its own, so the machine's stays as it is.
PRIVATE_RUN = 'mount -t tmpfs -o mode=755 tmpfs /run && mkdir /run/sshd && exec "$@"'


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def processes():
    """Each live process as (pid, parent, command line)."""
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            state, parent = (folder / "stat").read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                words = (folder / "cmdline").read_bytes().decode(errors="replace").replace("\0", " ")
                yield int(folder.name), int(parent), words


class Sshd:
    """Connection it as `destination` with `ssh_args`; `jump_destination` goes through it to itself."""

    destination = "cluster-host"
    jump_destination = "behind-jump"

    def __init__(self, folder, *options):
        self.folder, self.home, self.port = folder, folder / "home", free_port()
        self.key, self.known_hosts = folder / "key", folder / "known_hosts"
        self.ssh_args = ("-F", str(folder / "ssh_config"))
        self._options = options
        self._process = None
        self.home.mkdir(parents=True)
        for key in (self.key, folder / "host_key"):
            run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], seconds=30)
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {(folder / 'host_key.pub').read_text()}")
        (folder / "ssh_config").write_text(
            f"Host {self.jump_destination}\nProxyJump {self.destination}\n"
            f"Host *\nHostName 127.0.0.1\nPort {self.port}\nUser {USER}\nIdentityFile {self.key}\n"
            f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {self.known_hosts}\n"
            # The default exchange costs a fifth of a second on each login.
            "KexAlgorithms curve25519-sha256\n"
        )
        (folder / "passwd").write_text(
            f"{USER}:*:{os.getuid()}:{os.getgid()}::{self.home}:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n"
        )
        (folder / "group").write_text(f"{USER}:*:{os.getgid()}:\n")

    def give(self, kubectl, kubeconfig, docker_host=None):
        """As on many real hosts, these are found only in a login shell, which also prints a banner."""
        (self.home / "bin").mkdir(exist_ok=True)
        (self.home / "bin/kubectl").unlink(missing_ok=True)
        (self.home / "bin/kubectl").symlink_to(kubectl)
        docker = docker_host or f"unix://{self.home}/no-docker.sock"
        (self.home / ".profile").write_text(
            f"echo 'Welcome {{to}} the cluster host'\nPATH=$HOME/bin:$PATH\n"
            f"export KUBECONFIG='{kubeconfig}' DOCKER_HOST='{docker}'\n"
        )

    def start(self):
        root = unpacked(["openssh-server", "libwrap0", "libnss-wrapper"], Progress())
        wrapper = next(root.rglob("libnss_wrapper.so"))
        options = [
            *self._options,
            f"ListenAddress=127.0.0.1:{self.port}",
            f"HostKey={self.folder}/host_key",
            f"AuthorizedKeysFile={self.key}.pub",
            "AuthenticationMethods=publickey",
            "StrictModes=no",
            "PidFile=none",
        ]
        # From OpenSSH 9.8 on, the server is several programs.
        for name in ("Session", "Auth"):
            options += [f"Sshd{name}Path={path}" for path in root.rglob(f"sshd-{name.lower()}")]
        accounts = [f"NSS_WRAPPER_{name.upper()}={self.folder}/{name}" for name in ("passwd", "group")]
        argv = ["env", f"LD_PRELOAD={wrapper}", f"LD_LIBRARY_PATH={wrapper.parent}", *accounts]
        argv += [root / "usr/sbin/sshd", "-De", "-f", os.devnull, *(f"-o{option}" for option in options)]
        if os.getuid() == 0:
            argv = ["unshare", "--mount", "sh", "-c", PRIVATE_RUN, "sh", *argv]
        with (self.folder / "sshd.log").open("ab") as log:
            self._process = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stderr=log, start_new_session=True
            )
        wait_until(lambda: listening(self.port) or self._process.poll() is not None, "sshd", 20, 0.02)
        assert self._process.poll() is None, (self.folder / "sshd.log").read_text()

    def logins(self):
        """The processes that serve connections: this server's descendants."""
        everyone, found = list(processes()), [self._process.pid]
        for pid in found:
            found += [child for child, parent, _ in everyone if parent == pid]
        return found[1:]

    def drop_connections(self):
        for pid in self.logins():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def stop(self):
        if self._process.poll() is None:
            # Held still, so that no new login slips in between.
            self._process.send_signal(signal.SIGSTOP)
            self.drop_connections()
            self._process.kill()
            self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
