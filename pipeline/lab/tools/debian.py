"""Programs from the machine's own Debian or Ubuntu archive."""

import hashlib
import platform
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pipeline.errors import RigError
from pipeline.lab.tools.root import as_root, authorize
from pipeline.lab.tools.store import FETCH_SECONDS, fetched
from pipeline.process import Finished, run
from pipeline.progress import Progress


def has_apt() -> bool:
    return all(shutil.which(program) for program in ("apt-get", "dpkg-deb", "dpkg-query"))


def unpacked(packages: Sequence[str], progress: Progress, cancel: threading.Event | None = None) -> Path:
    """A folder laid out like `/` that holds these packages' files, without their dependencies.

    Needs no root and runs none of the packages' scripts, so no service is installed or started.
    """
    names = sorted(set(packages))

    def fill(root: Path) -> None:
        _require_apt(names)
        with (
            progress.step(f"Fetching {', '.join(names)}"),
            tempfile.TemporaryDirectory(dir=root) as downloads,
            ThreadPoolExecutor() as pool,
        ):

            def download(options: list[str]) -> Finished:
                argv = ["apt-get", *options, "download", *names]
                return run(argv, cwd=Path(downloads), seconds=FETCH_SECONDS, check=False, cancel=cancel)

            def unpack(archive: Path) -> None:
                run(["dpkg-deb", "-x", archive, root], seconds=300, cancel=cancel)

            _with_lists(download, f"download {', '.join(names)}", cancel)
            list(pool.map(unpack, Path(downloads).glob("*.deb")))

    # After an upgrade of the system, the old programs may lack their libraries.
    key = hashlib.sha256(" ".join([*platform.libc_ver(), *names]).encode()).hexdigest()[:12]
    return fetched(f"debian-{key}", fill)


def not_installed(packages: Sequence[str]) -> list[str]:
    _require_apt(packages)
    query = ["dpkg-query", "--show", "--showformat", "${Package} ${db:Status-Status}\n", *packages]
    lines = run(query, seconds=30, check=False).stdout.splitlines()
    return [package for package in packages if f"{package} installed" not in lines]


def ensure_installed(packages: Sequence[str], progress: Progress) -> None:
    """Install plain tools and libraries the usual way. Never for a package that holds a service."""
    if not packages or not (missing := not_installed(packages)):
        return

    def install(options: list[str]) -> Finished:
        # needrestart would restart the services that use an upgraded library.
        quietly = ["env", "DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1"]
        gently = ["--yes", "--no-remove", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=120"]
        return as_root([*quietly, "apt-get", *options, *gently, "install", *missing], seconds=FETCH_SECONDS)

    purpose = f"install {', '.join(missing)}"
    authorize(purpose, progress)
    with progress.step(f"Installing {', '.join(missing)}"):
        _with_lists(install, purpose, None)


def _require_apt(packages: Sequence[str]) -> None:
    if not has_apt():
        raise RigError(f"Cannot fetch {', '.join(packages)}: that needs apt, as on Debian and Ubuntu.")


def _with_lists(
    attempt: Callable[[list[str]], Finished], purpose: str, cancel: threading.Event | None
) -> None:
    """Try with the machine's package lists; when those are absent or stale, with fresh ones of our own."""
    if not attempt([]).code:
        return
    with tempfile.TemporaryDirectory(prefix="fission-pipeline-apt-") as lists:
        Path(lists).chmod(0o755)
        (Path(lists) / "partial").mkdir()
        settings = (
            f"Dir::State::Lists={lists}",
            "Dir::Cache::pkgcache=",
            "Dir::Cache::srcpkgcache=",
            "Acquire::Languages=none",
            "Acquire::IndexTargets::deb::DEP-11::DefaultEnabled=false",
        )
        options = [word for setting in settings for word in ("-o", setting)]
        # Unchecked: a broken third-party source fails the update, and need not concern us.
        update = run(["apt-get", *options, "update"], seconds=FETCH_SECONDS, check=False, cancel=cancel)
        done = attempt(options)
    if done.code:
        raise RigError(
            f"apt cannot {purpose}. Check the network and apt's sources; Ubuntu needs `universe`.",
            f"{update.stderr}{done.output}",
        )
