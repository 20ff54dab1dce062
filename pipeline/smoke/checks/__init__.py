"""One file per check, which the file's name names. docs/architecture.md says how to write one."""

import importlib
import pkgutil
from collections.abc import Iterable
from types import ModuleType


def names() -> list[str]:
    """Those that --check takes; `command` comes with --check-command. Imports none, as --help asks too."""
    return [
        found.name.replace("_", "-") for found in pkgutil.iter_modules(__path__) if found.name != "command"
    ]


def load(wanted: Iterable[str]) -> list[tuple[str, ModuleType]]:
    modules = [(name, importlib.import_module(f"{__name__}.{name.replace('-', '_')}")) for name in wanted]
    return sorted(modules, key=lambda named: named[1].ORDER)
