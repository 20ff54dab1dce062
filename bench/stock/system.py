"""A disk with a fresh Debian, a user, and a clone that has made its downloads."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from pipeline.paths import resource
from pipeline.process import run
from pipeline.progress import Progress

RELEASES = {"13": "trixie", "12": "bookworm"}
_README_ASKS_FOR = ("python3", "python3-venv", "git", "sudo")
# What any installation has that boots. It includes no Go, no container program and no firewall tool.
_TO_BOOT = (
    "linux-image-cloud-amd64",
    "systemd",
    "systemd-sysv",
    "udev",
    "dbus",
    "kmod",
    "apparmor",
    "procps",
)
_DOCKER = {"trixie": ("docker.io", "docker-cli"), "bookworm": ("docker.io",)}
_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
_PROXIES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy")
# Through a pipe, as on a terminal the spinner would fill the log.
_UNIT = """\
[Unit]
After=multi-user.target docker.service
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
ExecStart=/bin/sh -c 'sh /home/user/project/bench/stock/guest.sh 2>&1 | cat'
StandardOutput=file:/dev/ttyS1
"""


@dataclass(frozen=True)
class System:
    disk: Path
    kernel: Path
    initrd: Path


def make_system(release: str, docker: bool, scratch: Path, progress: Progress) -> System:
    root, disk = scratch / "root", scratch / "disk.img"
    with progress.step(f"Installing Debian {release}"):
        _install(release, [*_README_ASKS_FOR, *_TO_BOOT, *(_DOCKER[release] if docker else ())], root)
    with progress.step("Making the first command's downloads, as its user"):
        _add_user(root)
        downloads = "cd ~/project && ./run demo --dry && .venv/bin/python -m bench.stock.downloads"
        _within(root, "runuser", "-u", "user", "--", "sh", "-c", downloads)
    units = root / "etc/systemd/system"
    (units / "checks.service").write_text(_UNIT)
    (units / "multi-user.target.wants/checks.service").symlink_to("../checks.service")
    with progress.step("Writing the disk"):
        run(["mkfs.ext4", "-q", "-d", root, disk, "16G"], seconds=1800)
    return System(disk, next(root.glob("boot/vmlinuz-*")), next(root.glob("boot/initrd.img-*")))


def _install(release: str, packages: list[str], root: Path) -> None:
    # In a mount namespace, so that none of its mounts can outlive it.
    minimal = ["--variant=minbase", "--include=ca-certificates"]
    run(["unshare", "--mount", "debootstrap", *minimal, release, root], seconds=3600)
    # Behind a proxy that inspects TLS, the downloads need to trust what this machine does.
    shutil.copyfile(os.environ.get("SSL_CERT_FILE", _CERTIFICATES), root / "etc/ssl/outside.crt")
    (root / "etc/hostname").write_text("stock\n")
    (root / "etc/hosts").write_text(f"127.0.0.1 localhost stock {os.uname().nodename}\n")
    no_services = root / "usr/sbin/policy-rc.d"
    no_services.write_text("#!/bin/sh\nexit 101\n")
    no_services.chmod(0o755)
    _within(root, "apt-get", "update")
    gently = ("--yes", "--no-install-recommends", "-o", "DPkg::Options::=--force-unsafe-io")
    _within(root, "apt-get", "install", *gently, *packages)
    no_services.unlink()


def _add_user(root: Path) -> None:
    _within(root, "useradd", "--create-home", "--shell", "/bin/bash", "user")
    (root / "etc/sudoers.d/user").write_text("user ALL=(ALL:ALL) NOPASSWD: ALL\n")
    run(["git", "clone", "--no-local", resource(".").resolve(), root / "home/user/project"], seconds=300)
    _within(root, "chown", "-R", "user:", "/home/user")


def _within(root: Path, *argv: str) -> None:
    env = {
        "PATH": "/usr/sbin:/usr/bin",
        "DEBIAN_FRONTEND": "noninteractive",
        **dict.fromkeys(("SSL_CERT_FILE", "PIP_CERT"), "/etc/ssl/outside.crt"),
        **{name: os.environ[name] for name in _PROXIES if name in os.environ},
    }
    apart = ["unshare", "--mount", "--pid", "--fork", "--kill-child", f"--mount-proc={root / 'proc'}"]
    run([*apart, "chroot", root, *argv], env=env, inherit=False, seconds=3600)
