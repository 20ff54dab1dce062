"""The child process that installs one conda-forge package: SPEC PREFIX CACHE."""

import asyncio
import os
import sys
import traceback
from pathlib import Path

from rattler import Client, Gateway, VirtualPackage, install, solve
from rattler.networking.middleware import RetryMiddleware


async def fetch(spec: str, prefix: Path, cache: Path) -> None:
    # The client trusts the system's certificates, or those that SSL_CERT_FILE names.
    client = Client([RetryMiddleware()])
    records = await solve(
        ["conda-forge"],
        [spec],
        gateway=Gateway(cache_dir=cache / "index", client=client),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, cache_dir=cache / "packages", client=client, show_progress=False)


if __name__ == "__main__":
    code = 0
    try:
        asyncio.run(fetch(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
    except Exception as error:
        sys.stderr.writelines(traceback.format_exception_only(error))
        sys.stderr.flush()
        code = 1
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(code)
