"""One file per check. Each has `ORDER` and `run(site)`, which yields what it finds. The file names the check."""

import importlib
import pkgutil
from types import ModuleType


def names() -> list[str]:
    """Without importing any, which is slow."""
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]


def load(wanted: tuple[str, ...]) -> list[tuple[str, ModuleType]]:
    modules = [(name, importlib.import_module(f"{__name__}.{name.replace('-', '_')}")) for name in wanted]
    return sorted(modules, key=lambda named: named[1].ORDER)
