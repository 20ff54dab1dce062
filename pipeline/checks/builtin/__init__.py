"""One file per check, which the file's name names. docs/architecture.md says how to write one."""

import importlib
import pkgutil
from collections.abc import Iterable
from types import ModuleType

# What the pool manager's guards are for, and the executor's code that they are not for.
POOL_MANAGER = ("executor", "pkg/executor/client/")
OTHER_EXECUTORS = ("pkg/executor/executortype/newdeploy/", "pkg/executor/executortype/container/")


def names() -> list[str]:
    """Those that --check takes; `command` and `specs` have flags. Imports none, as --help asks too."""
    return [
        found.name.replace("_", "-")
        for found in pkgutil.iter_modules(__path__)
        if found.name not in ("command", "specs")
    ]


def load(wanted: Iterable[str]) -> list[tuple[str, ModuleType]]:
    modules = [(name, importlib.import_module(f"{__name__}.{name.replace('-', '_')}")) for name in wanted]
    return sorted(modules, key=lambda named: named[1].ORDER)
