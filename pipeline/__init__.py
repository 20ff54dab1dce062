"""Does this patch fix Fission, and which commit broke it?"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipeline.driver import Driver

__all__ = ["Driver", "__version__"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """Driver is loaded at its first use, so that listing the tasks need not import Kubernetes."""
    if name != "Driver":
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
    return importlib.import_module("pipeline.driver").Driver
